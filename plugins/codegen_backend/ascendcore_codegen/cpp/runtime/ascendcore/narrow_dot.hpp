// Products of i8 and of bf16. Some CPUs multiply these in groups, faster and with the same bits.
#pragma once

#include "dot.hpp"
#include "narrow.hpp"

namespace ac {

template <class Narrow> constexpr int group_size = 1;
#if defined(__OPTIMIZE__) && defined(__AVX512VNNI__)
template <> inline constexpr int group_size<i8> = 4;
#elif defined(__OPTIMIZE__) && (defined(__AVX512BW__) || (defined(__AVX2__) && !defined(__AVX512F__)))
template <> inline constexpr int group_size<i8> = 2;
#endif
#if defined(__OPTIMIZE__) && defined(__AVX512BF16__) && !defined(__AMX_BF16__)  // CPUs with AMX gain nothing by pairs
template <> inline constexpr int group_size<bf16> = 2;
#endif

AC_INLINE i32 widen(i8 x) { return x; }

// The group whose members are `step` apart. Of two, the CPU takes the upper half first.
AC_INLINE Group group_at(const bf16* first, i64 step) { return u32(first[0]) << 16 | u32(first[step]); }
AC_INLINE Group group_at(const i8* first, i64 step) {
  if constexpr (group_size<i8> == 2) return u32(first[0]) << 16 | u16(first[step]);
  const u8* const bytes = reinterpret_cast<const u8*>(first);
  return (bytes[0] | bytes[step] << 8 | bytes[2 * step] << 16 | bytes[3 * step] << 24) ^ 0x80808080;  // each plus 128
}

// The same of neighbours, which one load can fetch.
template <class Narrow> AC_INLINE Group group_at(const Narrow* first) {
  if constexpr (sizeof(Narrow) * group_size<Narrow> < sizeof(Group)) return group_at(first, 1);
  Group group;
  __builtin_memcpy(&group, first, sizeof group);
  return group_size<Narrow> == 2 ? group << 16 | group >> 16 : group;
}

// The instruction for bf16 flushes subnormal numbers to zero. No sum is subnormal if each factor is zero, or is finite
// and at least 2^-56.
AC_INLINE bool are_ordinary(const Group* groups, i64 count) {
  constexpr u16 smallest = (127 - 56) << 7, infinite = 255 << 7;
  u16 below_least = greatest<u16>, most = 0;
  for (i64 k = 0; k < 2 * count; ++k) {
    const u16 size = reinterpret_cast<const u16*>(groups)[k] & 0x7fff;
    below_least = lesser<u16>(below_least, size - 1), most = greater(most, size);
  }
  return below_least >= smallest - 1 && most < infinite;
}

// A matrix whose rows are contiguous.
template <class Narrow, i64 Rows, i64 Columns> struct Matrix {
  const Narrow* first;
  i64 stride;

  template <class Wide> __attribute__((noinline)) void widen_into(Wide* to) const {
    for (i64 row = 0; row < Rows; ++row)
      AC_INDEPENDENT for (i64 k = 0; k < Columns; ++k) to[row * Columns + k] = widen(first[row * stride + k]);
  }

  // Groups the neighbours along `Axis`.
  template <int Axis> __attribute__((noinline)) void group_into(Group* to) const {
    constexpr i64 size = group_size<Narrow>;
    constexpr i64 height = Axis ? Rows : Rows / size, width = Axis ? Columns / size : Columns;
    const Matrix from = *this;
    for (i64 row = 0; row < height; ++row) {
      const Narrow* const line = from.first + row * (Rows / height) * from.stride;
      AC_INDEPENDENT for (i64 k = 0; k < width; ++k)
        to[row * width + k] = Axis ? group_at(line + k * size) : group_at(line + k, from.stride);
    }
  }
};

// Takes back the 128 that was added to each element of the right factor.
template <i64 M, i64 N, i64 K> __attribute__((noinline)) void remove_bias(const Group* lhs, i32* out) {
  for (i64 row = 0; row < M; ++row) {
    i32 total = 0;
    for (i64 k = 0; k < K; ++k) total += reinterpret_cast<const i8*>(lhs)[row * K + k];
    for (i64 k = 0; k < N; ++k) out[row * N + k] -= 128 * total;
  }
}

// As `Product`. `room` holds (M + N) * K sums.
template <class Narrow, i64 M, i64 N, i64 K, class T>
AC_INLINE void multiply_narrow(Matrix<Narrow, M, K> lhs, Matrix<Narrow, K, N> rhs, const T* acc, T* out, T* room,
                               Lookahead* next_factors) {
  constexpr i64 size = group_size<Narrow>, depth = K / size;
  if constexpr (size > 1 && K % size == 0 && N * sizeof(T) % vector_bytes == 0) {
    Group *const right = reinterpret_cast<Group*>(room), *const left = right + depth * N;
    lhs.template group_into<1>(left), rhs.template group_into<0>(right);
    if (!is_float<T> || are_ordinary(right, (M + N) * depth)) {
      Product<T, Group>{left, depth, 1, right, N, acc, out, M, N, depth, next_factors}.template run<M, N>();
      if constexpr (size == 4) remove_bias<M, N, K>(left, out);
      return;
    }
  }
  T *const right = room, *const left = right + K * N;
  lhs.widen_into(left), rhs.widen_into(right);
  Product<T>{left, K, 1, right, N, acc, out, M, N, K, next_factors}.template run<M, N>();
}

}  // namespace ac
