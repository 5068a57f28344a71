// Functions of floats. Those that are written out here vectorise; the rest are the C library's.
#pragma once

#include "scalars.hpp"

namespace ac {

AC_INLINE f32 multiply_add(f32 a, f32 b, f32 c) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return __builtin_fmaf(a, b, c);
#else
  return a * b + c;
#endif
}

// Coefficients go from the constant one up.
AC_INLINE f32 polynomial(f32, f32 last) { return last; }
template <class... Rest> AC_INLINE f32 polynomial(f32 x, f32 first, Rest... rest) {
  return multiply_add(polynomial(x, rest...), x, first);
}

constexpr f32 ln2_high = 0.693359375f;  // few bits, so that multiples of it are exact
constexpr f32 ln2_low = -2.12194440e-4f;
constexpr f32 ln2 = 0.693147181f;
constexpr f32 log2e = 1.44269504f;
constexpr f32 rounder = 0x1.8p23f;  // adding it rounds to an integer, which is left in the low bits

// e^r * 2^n, for |r| <= ln(2) / 2 and n held as `n + rounder`.
AC_INLINE f32 scaled_exp(f32 r, f32 biased_n) {
  const f32 tail = polynomial(r, 0.49999994f, 0.16666521f, 0.041668389f, 0.0083687100f, 0.0013814613f);
  const u32 n = bitcast<u32>(biased_n) - bitcast<u32>(rounder);
  // Two factors, since 2^n alone may be no normal number.
  const u32 half = u32(i32(n) >> 1);
  return (multiply_add(r * r, tail, r) + 1) * bitcast<f32>((half + 127) << 23) * bitcast<f32>((n - half + 127) << 23);
}

// Lanes that vanish are computed at 0, since an underflow is very slow on some CPUs.
AC_INLINE f32 exp(f32 x) {
  const bool vanishes = x < -104.0f;
  x = select(vanishes, 0.0f, lesser(x, 89.0f));
  const f32 biased_n = multiply_add(x, log2e, rounder), n = biased_n - rounder;
  return select(vanishes, 0.0f, scaled_exp(multiply_add(n, -ln2_low, multiply_add(n, -ln2_high, x)), biased_n));
}

AC_INLINE f32 exp2(f32 x) {
  const bool vanishes = x < -151.0f;
  x = select(vanishes, 0.0f, lesser(x, 129.0f));
  const f32 biased_n = x + rounder;
  return select(vanishes, 0.0f, scaled_exp((x - (biased_n - rounder)) * ln2, biased_n));
}

#define AC_FROM_LIBM(name) \
  AC_INLINE f32 name(f32 x) { return __builtin_##name##f(x); } \
  AC_INLINE f64 name(f64 x) { return __builtin_##name(x); }
AC_FROM_LIBM(sqrt) AC_FROM_LIBM(cbrt) AC_FROM_LIBM(floor) AC_FROM_LIBM(ceil) AC_FROM_LIBM(trunc) AC_FROM_LIBM(rint)
AC_FROM_LIBM(expm1) AC_FROM_LIBM(log) AC_FROM_LIBM(log2) AC_FROM_LIBM(log10) AC_FROM_LIBM(log1p) AC_FROM_LIBM(erf)
AC_FROM_LIBM(sin) AC_FROM_LIBM(cos) AC_FROM_LIBM(tan) AC_FROM_LIBM(asin) AC_FROM_LIBM(acos) AC_FROM_LIBM(atan)
AC_FROM_LIBM(sinh) AC_FROM_LIBM(cosh) AC_FROM_LIBM(tanh) AC_FROM_LIBM(asinh) AC_FROM_LIBM(acosh) AC_FROM_LIBM(atanh)
#undef AC_FROM_LIBM

#define AC_FROM_LIBM(name, function) \
  AC_INLINE f32 name(f32 a, f32 b) { return __builtin_##function##f(a, b); } \
  AC_INLINE f64 name(f64 a, f64 b) { return __builtin_##function(a, b); }
AC_FROM_LIBM(rem, fmod) AC_FROM_LIBM(atan2, atan2) AC_FROM_LIBM(pow, pow) AC_FROM_LIBM(hypot, hypot)
AC_FROM_LIBM(copysign, copysign)
#undef AC_FROM_LIBM

AC_INLINE f64 exp(f64 x) { return __builtin_exp(x); }
AC_INLINE f64 exp2(f64 x) { return __builtin_exp2(x); }
template <class T> AC_INLINE T rsqrt(T x) { return 1 / sqrt(x); }

}  // namespace ac
