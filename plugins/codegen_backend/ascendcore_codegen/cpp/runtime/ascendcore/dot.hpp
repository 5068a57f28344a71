// Matrix products, blocked so that the sums stay in vector registers.
#pragma once

#include "math.hpp"

// Only here may a product and a sum be fused.
#if defined(__clang__)
#define AC_MAY_FUSE
#define AC_FUSE_HERE _Pragma("clang fp contract(fast)")
#else
#define AC_MAY_FUSE __attribute__((optimize("fp-contract=fast")))
#define AC_FUSE_HERE
#endif

namespace ac {

#if defined(__AVX512F__) || defined(__aarch64__)  // these have 32 vector registers
constexpr int block_vectors = 4;
#else
constexpr int block_vectors = 2;
#endif
constexpr int block_rows = 6;

// For a build that is not optimised. Each sum has the same order and rounding as in `Dot::block`.
template <class T>
void multiply_plainly(i64 rows, i64 columns, i64 depth, const T* lhs, i64 lhs_row_stride, i64 lhs_column_stride,
                      const T* rhs, i64 rhs_row_stride, const T* acc, T* out) {
  for (i64 at = 0; at < rows * columns; ++at) {
    const T *left = lhs + at / columns * lhs_row_stride, *right = rhs + at % columns;
    T sum = 0;
    for (i64 k = 0; k < depth; ++k) sum = multiply_add(left[k * lhs_column_stride], right[k * rhs_row_stride], sum);
    out[at] = acc ? sum + acc[at] : sum;
  }
}

// out = acc + lhs @ rhs, for `rhs` with contiguous rows, and `acc` and `out` contiguous. `acc` may be null, or `out`.
template <class T, i64 M, i64 N, i64 K> struct Dot {
  const T* lhs;
  i64 lhs_row_stride, lhs_column_stride;
  const T* rhs;
  i64 rhs_row_stride;
  const T* acc;
  T* out;

  // Covers the columns from `Done` on, with ever narrower blocks.
  template <i64 Done = 0, int Lanes = vector_bytes / sizeof(T)> AC_INLINE void run() const {
#if defined(__OPTIMIZE__)
    constexpr i64 vectors = (N - Done) / Lanes;
    if constexpr (vectors > 0) {
      constexpr int width = vectors < block_vectors ? vectors : block_vectors;
      constexpr i64 end = Done + vectors / width * width * Lanes;
      for (i64 column = Done; column < end; column += width * Lanes) {
        if constexpr (M >= block_rows)
          for (i64 row = 0; row + block_rows <= M; row += block_rows) block<block_rows, width, Lanes>(row, column);
        if constexpr (M % block_rows > 0) block<M % block_rows, width, Lanes>(M - M % block_rows, column);
      }
      run<end, Lanes>();
    } else if constexpr (Done < N) {
      run<Done, Lanes / 2>();
    }
#else
    multiply_plainly(M, N, K, lhs, lhs_row_stride, lhs_column_stride, rhs, rhs_row_stride, acc, out);
#endif
  }

  template <int Rows, int Width, int Lanes>
  AC_MAY_FUSE __attribute__((noinline)) void block(i64 row, i64 column) const {
    AC_FUSE_HERE
    typedef T Vector __attribute__((vector_size(Lanes * sizeof(T)), aligned(sizeof(T))));
    const T* const left = lhs + row * lhs_row_stride;
    const T* const right = rhs + column;
    Vector sums[Rows][Width] = {};
    if (row + Rows < M)  // the next block's rows are often far apart, in memory that no cache holds yet
      for (i64 r = Rows; r < 2 * Rows; ++r)
        for (i64 k = 0; k < lesser<i64>(K, 64); k += 64 / sizeof(T))
          __builtin_prefetch(left + r * lhs_row_stride + k * lhs_column_stride);
    for (i64 k = 0; k < K; ++k) {
      const Vector* const line = reinterpret_cast<const Vector*>(right + k * rhs_row_stride);
      AC_UNROLLED for (int r = 0; r < Rows; ++r) {
        const T factor = left[r * lhs_row_stride + k * lhs_column_stride];
        AC_UNROLLED for (int v = 0; v < Width; ++v) sums[r][v] += factor * line[v];
      }
    }
    const T* const start = acc;
    T* const target = out;
    AC_UNROLLED for (int r = 0; r < Rows; ++r) {
      AC_UNROLLED for (int v = 0; v < Width; ++v) {
        const i64 at = (row + r) * N + column + v * Lanes;
        if (start) sums[r][v] += *reinterpret_cast<const Vector*>(start + at);
        *reinterpret_cast<Vector*>(target + at) = sums[r][v];
      }
    }
  }
};

}  // namespace ac
