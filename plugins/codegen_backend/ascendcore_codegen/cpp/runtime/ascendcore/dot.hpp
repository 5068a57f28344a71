// Matrix products, blocked so that the sums stay in vector registers.
#pragma once

#include "lookahead.hpp"
#include "math.hpp"

// Only here may a product and a sum be fused. Under -Og, g++ fuses nothing unless the level is raised too.
#if defined(__clang__)
#define AC_MAY_FUSE
#define AC_FUSE_HERE _Pragma("clang fp contract(fast)")
#else
#define AC_MAY_FUSE __attribute__((optimize("O3", "fp-contract=fast")))
#define AC_FUSE_HERE
#endif

namespace ac {

#if defined(__AVX512F__) || defined(__aarch64__)  // these have 32 vector registers
constexpr int block_vectors = 4;
#else
constexpr int block_vectors = 2;
#endif
constexpr int block_rows = 6;

// The narrow factors of neighbouring steps along the depth: two of bf16, or two or four of i8.
using Group = u32;

// Adds the products of each group's members. With four, those of `rhs` are unsigned.
template <class T, class Sums, class Groups> AC_INLINE Sums add_groups(Sums sums, Groups lhs, Groups rhs) {
  if constexpr (is_float<T>) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(lhs), "v"(rhs));
  } else {
#if defined(__AVX512VNNI__)
    asm("vpdpbusd %1, %2, %0" : "+v"(sums) : "v"(lhs), "v"(rhs));
#else
    Sums products;
    asm("vpmaddwd %2, %1, %0" : "=v"(products) : "v"(lhs), "v"(rhs));
    sums += products;
#endif
  }
  return sums;
}

// out = acc + lhs @ rhs, for `rhs` with contiguous rows, and `acc` and `out` contiguous. `acc` may be null, or `out`.
template <class T, class Factor = T> struct Product {
  const Factor* lhs;
  i64 lhs_row_stride, lhs_column_stride;
  const Factor* rhs;
  i64 rhs_row_stride;
  const T* acc;
  T* out;
  i64 rows, columns, depth;
  Lookahead* next_factors = nullptr;  // if given, they are prefetched meanwhile

#if !defined(__OPTIMIZE__)
  // Each sum has the same order and rounding as in `block`.
  template <i64 M, i64 N> void run() const {
    for (i64 at = 0; at < M * N; ++at) {
      const T *left = lhs + at / N * lhs_row_stride, *right = rhs + at % N;
      T sum = 0;
      for (i64 k = 0; k < depth; ++k) sum = multiply_add(left[k * lhs_column_stride], right[k * rhs_row_stride], sum);
      out[at] = acc ? sum + acc[at] : sum;
    }
  }
#else
  template <i64 M, i64 N> AC_INLINE void run() const { without_padding().template cover<M, N>(); }

 private:
  // A masked load pads its tile with zeros. Their products are zero too, unless the other factor is not finite.
  __attribute__((noinline)) Product without_padding() const {
    Product live = *this;
    if (lhs_column_stride != 1) return live;
    while (live.rows && is_zero(lhs + (live.rows - 1) * lhs_row_stride, depth)) --live.rows;
    while (live.depth && is_zero(rhs + (live.depth - 1) * rhs_row_stride, columns)) --live.depth;
    if (live.depth < depth && !is_finite(lhs + live.depth, lhs_row_stride, live.rows, depth - live.depth))
      live.depth = depth;
    if (live.rows < rows && !is_finite(rhs, rhs_row_stride, live.depth, columns)) live.rows = rows;
    return live;
  }

  static AC_INLINE bool is_zero(const Factor* line, i64 count) {
    if (line[0] != 0) return false;
    Bits<T> others = 0;
    for (i64 k = 0; k < count; ++k) others |= line[k] != 0;
    return !others;
  }

  static bool is_finite(const Factor* matrix, i64 stride, i64 height, i64 width) {
    Bits<T> others = 0;
    for (i64 row = 0; row < height; ++row)
      for (i64 k = row * stride; k < row * stride + width; ++k) others |= matrix[k] - matrix[k] != 0;
    return !others;
  }

  // Covers the columns from `Done` on, with ever narrower blocks.
  template <i64 M, i64 N, i64 Done = 0, int Lanes = vector_bytes / sizeof(T)> AC_INLINE void cover() const {
    constexpr i64 vectors = (N - Done) / Lanes;
    if constexpr (vectors > 0) {
      constexpr int width = vectors < block_vectors ? vectors : block_vectors;
      constexpr i64 end = Done + vectors / width * width * Lanes;
      for (i64 column = Done; column < end; column += width * Lanes) {
        if constexpr (M >= block_rows)
          for (i64 row = 0; row + block_rows <= M; row += block_rows) block<block_rows, width, Lanes>(row, column);
        if constexpr (M % block_rows > 0) block<M % block_rows, width, Lanes>(M - M % block_rows, column);
      }
      cover<M, N, end, Lanes>();
    } else if constexpr (Done < N) {
      cover<M, N, Done, Lanes / 2>();
    }
  }

  AC_INLINE Column column_to_prefetch(i64 steps) const {
    for (int k = 0; next_factors && k < lookaheads; ++k)
      if (!next_factors[k].is_done()) return next_factors[k].take_column(steps);
    return {u64(this), 0};  // a branch in the loop would cost more than a prefetch for nothing
  }

  // It does not depend on the product's shape, so the products of a kernel share it.
  template <int Rows, int Width, int Lanes>
  AC_MAY_FUSE __attribute__((noinline)) void block(i64 row, i64 column) const {
    AC_FUSE_HERE
    typedef T Vector __attribute__((vector_size(Lanes * sizeof(T)), aligned(sizeof(T))));
    typedef Factor Factors __attribute__((vector_size(Lanes * sizeof(T)), aligned(sizeof(T))));
    const Factor* const left = lhs + row * lhs_row_stride;
    const Factor* const right = rhs + column;
    const i64 steps = row < rows ? depth : 0, row_stride = lhs_row_stride, column_stride = lhs_column_stride;
    const i64 line_stride = rhs_row_stride;  // or g++ reads the member, and multiplies, at every step
    Vector sums[Rows][Width] = {};
    const Column ahead = column_to_prefetch(steps);
    for (i64 k = 0; k < steps; ++k) {
      ahead.prefetch(k);
      const Factors* const line = reinterpret_cast<const Factors*>(right + k * line_stride);
      AC_UNROLLED for (int r = 0; r < Rows; ++r) {
        const Factor factor = left[r * row_stride + k * column_stride];
        AC_UNROLLED for (int v = 0; v < Width; ++v) {
          if constexpr (__is_same(T, Factor)) sums[r][v] += factor * line[v];
          else sums[r][v] = add_groups<T>(sums[r][v], Factors{} + factor, line[v]);
        }
      }
    }
    const i64 pitch = columns, corner = row * pitch + column;
    // Lines are passed as elements, since clang++ takes a reference to a vector to be aligned.
    const auto each_sum = [&](auto* line, auto use) AC_INLINED {
      AC_UNROLLED for (int r = 0; r < Rows; ++r, line += pitch) {
        asm("" : "+r"(line));  // g++ would work out every address beforehand, and spill them
        AC_UNROLLED for (int v = 0; v < Width; ++v) use(sums[r][v], line + v * Lanes);
      }
    };
    T* const target = out + corner;
    if (acc) each_sum(acc + corner, [](Vector& sum, const T* start) AC_INLINED { sum += *(Vector*)start; });
    each_sum(target, [](Vector& sum, T* place) AC_INLINED { *(Vector*)place = sum; });
  }
#endif
};

}  // namespace ac
