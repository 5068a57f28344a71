// Functions of floats. Those that are written out here vectorise; the rest are the C library's.
#pragma once

#include "scalars.hpp"

namespace ac {

template <class T> AC_INLINE T multiply_add(T a, T b, T c) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  if constexpr (is_float<T>) return sizeof(T) == 4 ? T(__builtin_fmaf(a, b, c)) : T(__builtin_fma(a, b, c));
#endif
  return a * b + c;
}

// Hides a value from the optimiser, which would fold or rewrite a call of the C library and so round it otherwise.
template <class T> AC_INLINE T opaque(T x) {
  asm("" : "+m"(x));
  return x;
}

// Coefficients go from the constant one up.
template <class T> AC_INLINE T polynomial(T, T last) { return last; }
template <class T, class... Rest> AC_INLINE T polynomial(T x, T first, Rest... rest) {
  return multiply_add(polynomial(x, rest...), x, first);
}

constexpr f32 ln2_high = 0.693359375f;  // few bits, so that multiples of it are exact
constexpr f32 ln2_low = -2.12194440e-4f;
constexpr f32 ln2 = 0.693147181f;
constexpr f32 log2e = 1.44269504f;
constexpr f32 rounder = 0x1.8p23f + 2 * 127;  // adding it leaves the nearest integer, and two biases, in the low bits

// e^r * 2^n, for |r| <= ln(2) / 2 and n held as `n + rounder`; unless it `vanishes` or `overflows`, when those two
// may be anything. What vanishes is kept from an underflow, which is very slow on some CPUs.
AC_INLINE f32 scaled_exp(f32 r, f32 biased_n, bool vanishes, bool overflows) {
  const f32 square = r * r, upper = multiply_add(square, 0.0013814613f, polynomial(r, 0.041668389f, 0.0083687100f));
  const f32 tail = multiply_add(square, upper, polynomial(r, 0.49999994f, 0.16666521f));
  // Two factors, since 2^n alone may be no normal number.
  const u32 first = bits(biased_n) << 22 & 0x7f800000, second = blend(vanishes, 0u, (bits(biased_n) << 23) - first);
  const f32 usual =
      multiply_add(multiply_add(square, tail, r), bitcast<f32>(first), bitcast<f32>(first)) * bitcast<f32>(second);
  return blend(overflows, infinity, blend(vanishes, 0.0f, usual));
}

AC_INLINE f32 exp(f32 x) {
  const f32 biased_n = multiply_add(x, log2e, rounder), n = biased_n - rounder;
  return scaled_exp(multiply_add(n, -ln2_low, multiply_add(n, -ln2_high, x)), biased_n, x < -104.0f, x > 89.0f);
}

AC_INLINE f32 exp2(f32 x) {
  const f32 biased_n = x + rounder;
  return scaled_exp((x - (biased_n - rounder)) * ln2, biased_n, x < -151.0f, x > 129.0f);
}

AC_INLINE f32 expm1(f32 x) {
  const f32 tail = polynomial(x, 0.50000006f, 0.16666669f, 0.041664954f, 0.008332852f, 0.001401103f, 0.00020086455f);
  const f32 near = multiply_add(x * x, tail, x);
  return __builtin_copysignf(select(abs(x) < 0.5f, near, exp(x) - 1), x);
}

// A positive x as 2^exponent * e^rest, with |rest| <= ln(2) / 2.
struct Logarithm {
  f32 x, exponent, rest;

  AC_INLINE explicit Logarithm(f32 x) : x(x) {
    constexpr u32 root_of_half = 0x3f3504f3;
    const bool is_subnormal = x < 0x1p-126f;
    const u32 shifted = bits(x * select(is_subnormal, 0x1p23f, 1.0f)) - root_of_half;
    const f32 f = bitcast<f32>((shifted & 0x7fffff) + root_of_half) - 1;
    exponent = f32(i32(shifted) >> 23) - select(is_subnormal, 23.0f, 0.0f);
    const f32 tail = polynomial(f, -0.49999988f, 0.33333325f, -0.2500161f, 0.20002013f, -0.1660843f, 0.14180596f,
                                -0.132475f, 0.12914729f, -0.0762317f);
    rest = multiply_add(f * f, tail, f);
  }

  AC_INLINE f32 natural(f32 addend) const {
    return multiply_add(exponent, ln2_high, multiply_add(exponent, ln2_low, rest + addend));
  }
  AC_INLINE f32 unless_special(f32 usual) const {
    return select(x > 0, select(x < infinity, usual, x), select(x == 0, -infinity, nan));
  }
};

AC_INLINE f32 log(f32 x) {
  const Logarithm parts(x);
  return parts.unless_special(parts.natural(-0.0f));
}

AC_INLINE f32 log2(f32 x) {
  const Logarithm parts(x);
  return parts.unless_special(multiply_add(parts.rest, log2e, parts.exponent));
}

AC_INLINE f32 log1p(f32 x) {
  const Logarithm parts(1 + x);
  const f32 lost = x - (parts.x - 1);
  return select(x == 0, x, parts.unless_special(parts.natural(lost / parts.x)));
}

// In f64, by the series of atanh and exp, so that a power that an f32 can hold comes out exact.
AC_INLINE f32 positive_power(f32 x, f32 y) {
  constexpr u64 root_of_half = 0x3fe6a09e667f3bcd;
  constexpr f64 wide_ln2 = 0.6931471805599453, wide_rounder = 0x1.8p52 + 1023;
  const u64 shifted = bits(f64(x)) - root_of_half;
  const f64 near_one = bitcast<f64>((shifted & 0xfffffffffffff) + root_of_half), s = (near_one - 1) / (near_one + 1);
  const f64 rest = s * polynomial(s * s, 2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13);
  const f64 wanted = y * multiply_add(rest, 1 / wide_ln2, f64(i32(shifted >> 32) >> 20));
  const f64 exponent = greater(-200.0, lesser(200.0, wanted)), biased_n = exponent + wide_rounder;
  const f64 r = (exponent - (biased_n - wide_rounder)) * wide_ln2;
  const f64 scale = polynomial(r, 1.0, 1.0, 1 / 2.0, 1 / 6.0, 1 / 24.0, 1 / 120.0, 1 / 720.0, 1 / 5040.0, 1 / 40320.0);
  return to_f32(scale * bitcast<f64>(bits(biased_n) << 52));
}

// The special cases are those of C.
AC_INLINE f32 pow(f32 x, f32 y) {
  const bool is_whole = __builtin_truncf(y) == y, is_odd = is_whole & (__builtin_truncf(y / 2) != y / 2);
  const bool is_extreme = (x == 0) | (abs(x) == infinity), has_no_value = (x < 0) & !is_extreme & !is_whole;
  f32 size = blend(is_extreme, blend((x == 0) == (y < 0), infinity, 0.0f), positive_power(abs(x), y));
  size = blend(x == -1, 1.0f, size);
  const f32 usual = bitcast<f32>(bits(size) | (bits(x) & blend(is_odd, 0x80000000u, 0u)));
  return blend((x == 1) | (y == 0), 1.0f, blend(has_no_value | (x != x) | (y != y), nan, usual));
}

AC_INLINE f32 tanh(f32 x) {
  const f32 size = lesser(abs(x), 10.0f), square = size * size;
  const f32 tail = polynomial(square, -0.3333328f, 0.13331406f, -0.053736515f, 0.020628167f, -0.005692296f);
  const f32 near = multiply_add(size * square, tail, size);
  return __builtin_copysignf(select(size < 0.625f, near, 1 - 2 / (exp(2 * size) + 1)), x);
}

AC_INLINE f32 erf(f32 x) {
  const f32 size = lesser(abs(x), 4.0f);
  const f32 excess = polynomial(size * size, 0.12837917f, -0.37612626f, 0.11283579f, -0.026853347f, 0.005187162f,
                                -0.0007997853f, 7.806903e-05f);
  const f32 near = multiply_add(size, excess, size);
  const f32 log2_erfc = polynomial(size - 1, -2.6684167f, -3.8072214f, -1.2164017f, -0.059698768f, 0.013946013f,
                                   -0.0023766845f, 0.00019546544f);
  return __builtin_copysignf(select(size < 1, near, 1 - exp2(log2_erfc)), x);
}

constexpr f32 max_reduced_angle = 0x1p20f;

// sin(x), or cos(x), for |x| < max_reduced_angle.
template <bool Cosine> AC_INLINE f32 near_sine(f32 x) {
  constexpr f64 pi_high = 0x1.921fb544p+1, pi_low = 1.2154201013012384e-10;  // multiples of the first are exact
  constexpr f64 phase = Cosine ? 0.5 : 0, wide_rounder = 0x1.8p52;
  const f64 size = abs(x), biased_n = (size * 0.3183098861837907 + phase) + wide_rounder;
  const f64 n = biased_n - wide_rounder - phase;
  const f32 r = f32(size - n * pi_high - n * pi_low), square = r * r;
  const f32 sine =
      multiply_add(r * square, polynomial(square, -0.1666666f, 0.008333069f, -0.00019809768f, 2.6060538e-06f), r);
  return bitcast<f32>(bits(greater(lesser(sine, 1.0f), -1.0f)) ^ u32(bits(biased_n)) << 31 ^
                      (Cosine ? 0 : bits(x) & 0x80000000));
}

// A whole tile at a time, since a call to the C library, however rare, would keep a loop from vectorising.
template <bool Cosine>
__attribute__((noinline)) void sines(const f32* __restrict angles, f32* __restrict out, i64 count) {
  u32 largest = 0;
  for (i64 k = 0; k < count; ++k)
    out[k] = near_sine<Cosine>(angles[k]), largest = greater(largest, bits(abs(angles[k])));
  if (AC_LIKELY(largest < bits(max_reduced_angle))) return;
  for (i64 k = 0; k < count; ++k)
    if (!(abs(angles[k]) < max_reduced_angle))
      out[k] = Cosine ? __builtin_cosf(opaque(angles[k])) : __builtin_sinf(opaque(angles[k]));
}

AC_INLINE f32 sin(f32 x) { return abs(x) < max_reduced_angle ? near_sine<false>(x) : __builtin_sinf(opaque(x)); }
AC_INLINE f32 cos(f32 x) { return abs(x) < max_reduced_angle ? near_sine<true>(x) : __builtin_cosf(opaque(x)); }

#define AC_FROM_LIBM(name) AC_INLINE f64 name(f64 x) { return __builtin_##name(opaque(x)); }
AC_FROM_LIBM(exp) AC_FROM_LIBM(exp2) AC_FROM_LIBM(expm1) AC_FROM_LIBM(log) AC_FROM_LIBM(log2) AC_FROM_LIBM(log1p)
AC_FROM_LIBM(tanh) AC_FROM_LIBM(erf) AC_FROM_LIBM(sin) AC_FROM_LIBM(cos)
#undef AC_FROM_LIBM

// Those with one right answer need no `opaque`, which would keep them from vectors.
#define AC_FROM_LIBM(name, hide) \
  AC_INLINE f32 name(f32 x) { return __builtin_##name##f(hide(x)); } \
  AC_INLINE f64 name(f64 x) { return __builtin_##name(hide(x)); }
AC_FROM_LIBM(sqrt, ) AC_FROM_LIBM(floor, ) AC_FROM_LIBM(ceil, ) AC_FROM_LIBM(trunc, ) AC_FROM_LIBM(rint, )
AC_FROM_LIBM(cbrt, opaque) AC_FROM_LIBM(log10, opaque) AC_FROM_LIBM(tan, opaque) AC_FROM_LIBM(asin, opaque)
AC_FROM_LIBM(acos, opaque) AC_FROM_LIBM(atan, opaque) AC_FROM_LIBM(sinh, opaque) AC_FROM_LIBM(cosh, opaque)
AC_FROM_LIBM(asinh, opaque) AC_FROM_LIBM(acosh, opaque) AC_FROM_LIBM(atanh, opaque)
#undef AC_FROM_LIBM

#define AC_FROM_LIBM(name, function, hide) \
  AC_INLINE f32 name(f32 a, f32 b) { return __builtin_##function##f(hide(a), hide(b)); } \
  AC_INLINE f64 name(f64 a, f64 b) { return __builtin_##function(hide(a), hide(b)); }
AC_FROM_LIBM(rem, fmod, ) AC_FROM_LIBM(copysign, copysign, )
AC_FROM_LIBM(atan2, atan2, opaque) AC_FROM_LIBM(hypot, hypot, opaque)
#undef AC_FROM_LIBM

AC_INLINE f64 pow(f64 a, f64 b) { return __builtin_pow(opaque(a), opaque(b)); }

template <class T> AC_INLINE T rsqrt(T x) { return 1 / sqrt(x); }

template <class Int, class Float> AC_INLINE Int to_int(Float x) {
  constexpr Float end = 0x1p63, period = 0x1p32;
  constexpr bool has_upper_half = !is_signed<Int> && sizeof(Int) == 8;
  const bool above = x >= (has_upper_half ? 2 * end : end);
  if constexpr (has_upper_half) x = select<Float>((x >= end) & !above, x - 2 * end, x);
  Float whole = blend<Float>((x >= -end) & (x < end), trunc(x), 0);
  if constexpr (sizeof(Int) == 8) {
    return select(above, greatest<Int>, select(x < -end, least<Int>, Int(i64(whole))));
  } else {  // vectors convert to i32 far better than to i64, so the float is wrapped first, which is exact
    whole -= period * rint(whole * (1 / period));
    const i32 wrapped = i32(blend(whole == period / 2, -whole, whole));
    return Int(blend<i32>(above, greatest<Int>, blend<i32>(x < -end, least<Int>, wrapped)));
  }
}

}  // namespace ac
