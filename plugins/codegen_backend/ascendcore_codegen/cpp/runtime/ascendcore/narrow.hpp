// Conversions between f32 and the narrower floats. They are branch-free, so that loops over them vectorise.
#pragma once

#include "lines.hpp"

namespace ac {

// The top bits of `bits`, rounded to nearest even.
AC_INLINE u32 shift_rounding(u32 bits, int count) {
  return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

// A float with fewer bits of exponent than f32 has.
template <int Exponent, int Mantissa, bool HasInfinity> struct Format {
  static constexpr int bias = (1 << (Exponent - 1)) - 1, dropped = 23 - Mantissa, sign = Exponent + Mantissa;
  static constexpr u32 rebias = (127 - bias) << 23, ones = (1u << sign) - 1;
  static constexpr u32 first_special = HasInfinity ? ones >> Mantissa << Mantissa : ones;
  static constexpr u32 overflow = HasInfinity ? first_special : ones - 1;
  static constexpr f32 least_normal = 1.0f / (1 << (bias - 1)), least = least_normal / (1 << Mantissa);

  static AC_INLINE f32 widen(u32 bits) {
    const u32 size = bits & ones;
    const u32 normal = select(size >= first_special, size << dropped | 0x7f800000, (size << dropped) + rebias);
    const u32 subnormal = bitcast<u32>(f32(i32(size)) * least);
    return bitcast<f32>(select(size < 1u << Mantissa, subnormal, normal) | bits >> sign << 31);
  }

  static AC_INLINE u32 narrow(f32 x) {
    // Next to this, an f32 has the spacing of our subnormals, so an addition does the rounding.
    constexpr f32 rounder = least * (1 << 23);
    const f32 size = abs(x);
    const u32 normal = lesser(overflow, shift_rounding(bitcast<u32>(size) - rebias, dropped));
    const u32 subnormal = bitcast<u32>(size + rounder) - bitcast<u32>(rounder);
    const u32 payload = Mantissa == 10 ? bitcast<u32>(x) >> dropped & 0x3ff : 0;  // as `convert_line` keeps it
    const u32 quiet_nan = first_special | 1u << (Mantissa - 1) | payload;
    return select(x != x, quiet_nan, select(size < least_normal, subnormal, normal)) | bitcast<u32>(x) >> 31 << sign;
  }
};

AC_INLINE f32 widen(f16 x) { return Format<5, 10, true>::widen(u32(x)); }
AC_INLINE f32 widen(e5m2 x) { return Format<5, 2, true>::widen(u32(x)); }
AC_INLINE f32 widen(e4m3 x) { return Format<4, 3, false>::widen(u32(x)); }
AC_INLINE f32 widen(bf16 x) { return bitcast<f32>(u32(x) << 16); }

AC_INLINE f16 to_f16(f32 x) { return f16(Format<5, 10, true>::narrow(x)); }
AC_INLINE e5m2 to_e5m2(f32 x) { return e5m2(Format<5, 2, true>::narrow(x)); }
AC_INLINE e4m3 to_e4m3(f32 x) { return e4m3(Format<4, 3, false>::narrow(x)); }
AC_INLINE bf16 to_bf16(f32 x) {
  const u32 bits = bitcast<u32>(x);
  return bf16(select(x != x, bits >> 16 | 0x40, shift_rounding(bits, 16)));
}

// `widen(to_f16(x))`, in half the steps. Next to `rounder`, an f32 has the spacing that an f16 has next to `x`.
AC_INLINE f32 rounded_as_f16(f32 x) {
  constexpr u32 least_normal = (127 - 14) << 23, too_large = (127 + 16) << 23, sign = 1u << 31;
  const f32 rounder = bitcast<f32>(lesser(greater(bits(x) & 0x7f800000, least_normal), too_large) + (13 << 23));
  const f32 size = (abs(x) + rounder) - rounder;
  return bitcast<f32>((bits(blend(size > 65504, infinity, size)) & ~0x1fff) | (bits(x) & sign));
}

// Whole lines of f16, by the CPU's own instructions, which compilers do not vectorise a loop with.
#if defined(__F16C__)
constexpr i64 converted_lanes = vector_bytes / sizeof(f32);
typedef f32 Floats __attribute__((vector_size(vector_bytes), aligned(sizeof(f32))));
typedef u16 Halves __attribute__((vector_size(vector_bytes / 2), aligned(sizeof(u16))));
#endif

template <i64 Count> AC_INLINE void convert_line(const f16* from, f32* to) {
  i64 k = 0;
#if defined(__F16C__)
  for (Floats floats; k + converted_lanes <= Count; k += converted_lanes) {
    if (Count * sizeof(f16) >= long_line) prefetch_next_page(from + k);
    asm("vcvtph2ps %1, %0" : "=v"(floats) : "v"(*reinterpret_cast<const Halves*>(from + k)));
    *reinterpret_cast<Floats*>(to + k) = floats;
  }
#endif
  for (; k < Count; ++k) to[k] = widen(from[k]);
}

template <i64 Count> AC_INLINE void convert_line(const f32* from, f16* to) {
  i64 k = 0;
#if defined(__F16C__)
  for (Halves halves; k + converted_lanes <= Count; k += converted_lanes) {
    asm("vcvtps2ph $0, %1, %0" : "=v"(halves) : "v"(*reinterpret_cast<const Floats*>(from + k)));
    *reinterpret_cast<Halves*>(to + k) = halves;
  }
#endif
  for (; k < Count; ++k) to[k] = to_f16(from[k]);
}

}  // namespace ac
