// Products of i8 and of bf16. Some CPUs multiply these in pairs, at twice the speed and with the same bits.
#pragma once

#include "dot.hpp"
#include "narrow.hpp"

namespace ac {

template <class Narrow> constexpr bool has_pairs = false;
#if defined(__OPTIMIZE__) && (defined(__AVX512BW__) || (defined(__AVX2__) && !defined(__AVX512F__)))
template <> inline constexpr bool has_pairs<i8> = true;
#endif
#if defined(__OPTIMIZE__) && defined(__AVX512BF16__) && !defined(__AMX_BF16__)  // CPUs with AMX gain nothing by pairs
template <> inline constexpr bool has_pairs<bf16> = true;
#endif

AC_INLINE i32 widen(i8 x) { return x; }
AC_INLINE u16 half_of_pair(i8 x) { return i16(x); }
AC_INLINE u16 half_of_pair(bf16 x) { return u16(x); }

// A matrix whose rows are contiguous.
template <class Narrow, i64 Rows, i64 Columns> struct Matrix {
  const Narrow* first;
  i64 stride;

  template <class Wide> __attribute__((noinline)) void widen_into(Wide* to) const {
    for (i64 row = 0; row < Rows; ++row)
      AC_INDEPENDENT for (i64 k = 0; k < Columns; ++k) to[row * Columns + k] = widen(first[row * stride + k]);
  }

  // Pairs each element with its neighbour along `Axis`. The instruction for bf16 flushes subnormal numbers to zero,
  // so this is false unless every element is zero, or is finite and at least 2^-56: then no sum is subnormal.
  template <int Axis> __attribute__((noinline)) bool pair_into(Pair* to) const {
    constexpr i64 height = Rows / (2 - Axis), width = Columns / (1 + Axis);
    constexpr u32 smallest = (127 - 56) << 7, infinite = 255 << 7;
    u32 unfit = 0;
    const auto is_unfit = [](u32 size) AC_INLINED { return u32(size != 0) & (size - smallest >= infinite - smallest); };
    for (i64 row = 0; row < height; ++row) {
      const Narrow *earlier = first + row * (2 - Axis) * stride, *later = earlier + (Axis ? 1 : stride);
      AC_INDEPENDENT for (i64 k = 0; k < width; ++k) {
        const u32 upper = half_of_pair(earlier[k * (1 + Axis)]), lower = half_of_pair(later[k * (1 + Axis)]);
        to[row * width + k] = upper << 16 | lower;
        if constexpr (__is_same(Narrow, bf16)) unfit |= is_unfit(upper & 0x7fff) | is_unfit(lower & 0x7fff);
      }
    }
    return !unfit;
  }
};

// As `Product`. `room` holds (M + N) * K sums.
template <class Narrow, i64 M, i64 N, i64 K, class T>
AC_INLINE void multiply_narrow(Matrix<Narrow, M, K> lhs, Matrix<Narrow, K, N> rhs, const T* acc, T* out, T* room) {
  T *const left = room + K * N, *const right = room;
  if constexpr (has_pairs<Narrow> && K % 2 == 0 && N * sizeof(T) % vector_bytes == 0) {
    Pair *const left_pairs = reinterpret_cast<Pair*>(left), *const right_pairs = reinterpret_cast<Pair*>(right);
    if ((lhs.template pair_into<1>(left_pairs) && rhs.template pair_into<0>(right_pairs)) || !is_float<T>)
      return Product<T, Pair>{left_pairs, K / 2, 1, right_pairs, N, acc, out, M, N, K / 2}.template run<M, N>();
  }
  lhs.widen_into(left), rhs.widen_into(right);
  Product<T>{left, K, 1, right, N, acc, out, M, N, K}.template run<M, N>();
}

}  // namespace ac
