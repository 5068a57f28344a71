// Element types and their arithmetic. Every function is branch-free, so that loops over it vectorise.
// No standard header is included: they would take longer to compile than a kernel does.
#pragma once

#if defined(__OPTIMIZE__)
#define AC_INLINED __attribute__((always_inline))  // for a lambda
#else
#define AC_INLINED
#endif
#define AC_INLINE inline AC_INLINED
#define AC_UNROLLED _Pragma("GCC unroll 8")
#define AC_LIKELY(condition) __builtin_expect(bool(condition), true)
#define AC_UNLIKELY(condition) __builtin_expect(bool(condition), false)

// No trip of the loop that follows reads what another trip writes. A short loop must also be kept from
// being unrolled before it is vectorised.
#if defined(__clang__)
#define AC_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#define AC_SHORT_INDEPENDENT _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
#define AC_RARE __attribute__((cold, noinline, optnone))
#define AC_APART __attribute__((noinline))
#define AC_GLUE __attribute__((noinline, minsize))
#else
#define AC_INDEPENDENT _Pragma("GCC ivdep")
#define AC_SHORT_INDEPENDENT AC_INDEPENDENT
#define AC_RARE __attribute__((cold, noinline, optimize("O0")))
#define AC_APART __attribute__((noipa))  // compiled once, whatever its callers pass
#define AC_GLUE __attribute__((noinline, optimize("O1")))
#endif

using i8 = __INT8_TYPE__;
using i16 = __INT16_TYPE__;
using i32 = __INT32_TYPE__;
using i64 = __INT64_TYPE__;
using u8 = __UINT8_TYPE__;
using u16 = __UINT16_TYPE__;
using u32 = __UINT32_TYPE__;
using u64 = __UINT64_TYPE__;
using f32 = float;
using f64 = double;
// These hold bits only. Arithmetic on them goes through f32.
enum class f16 : u16 {};
enum class bf16 : u16 {};
enum class e4m3 : u8 {};
enum class e5m2 : u8 {};

namespace ac {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

constexpr f32 infinity = __builtin_inff();
constexpr f32 nan = __builtin_nanf("");

template <class T> constexpr bool is_float = T(0.5) != T(0);
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> constexpr int width = 8 * sizeof(T);
template <class T> constexpr T least = is_signed<T> ? T(u64(1) << (width<T> - 1)) : T(0);
template <class T> constexpr T greatest = T(~least<T>);

template <class To, class From> AC_INLINE To bitcast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

template <int Bytes> struct Unsigned;
template <> struct Unsigned<1> { using type = u8; };
template <> struct Unsigned<2> { using type = u16; };
template <> struct Unsigned<4> { using type = u32; };
template <> struct Unsigned<8> { using type = u64; };
template <class T> using Bits = typename Unsigned<sizeof(T)>::type;

template <class T> AC_INLINE Bits<T> bits(T value) { return bitcast<Bits<T>>(value); }

// In short vectors, g++ 12 drops this rounding if the result is widened again. A zero that only the loader knows hides
// it, and unlike `asm` lets loops vectorise: no address in user space has its top bit set.
AC_INLINE f32 to_f32(f64 x) { return bitcast<f32>(bits(f32(x)) | u32(u64(&vector_bytes) >> 63)); }

// Unlike `?:` it has both values already, so the compiler need not keep a branch.
template <class T> AC_INLINE T select(bool condition, T if_true, T if_false) { return condition ? if_true : if_false; }

// A `select` in which no compiler finds a branch, to move a load or a division into and so lose the vectors.
template <class T> AC_INLINE T blend(bool condition, T if_true, T if_false) {
  const Bits<T> mask = -Bits<T>(condition);
  // Indices often differ by a constant, which this form can fold.
  if constexpr (__is_same(T, i32) || __is_same(T, i64)) return if_false + ((if_true - if_false) & mask);
  return bitcast<T>(Bits<T>((bits(if_true) & mask) | (bits(if_false) & ~mask)));
}

template <class T> AC_INLINE void swap(T& a, T& b) {
  const T first = a;
  a = b;
  b = first;
}

// g++ vectorises a comparison of bytes, and often not a load of bools.
AC_INLINE bool is_set(const bool& flag) { return reinterpret_cast<const u8&>(flag) != 0; }

// `flag`, in a form that seems to depend on the lane. g++ would build a vector of one bool bit by bit.
AC_INLINE bool in_lane(bool flag, i32 lane) { return lane < (-i32(flag) & greatest<i32>); }

AC_INLINE bool within(i64 index, i64 extent) { return u64(index) < u64(extent); }

// Vectors cannot divide integers, and an f64 division is slow too. The reciprocal of a divisor that is the same in
// every lane moves out of the loop. Adding a half keeps the product's error from crossing a whole number.
template <class T> AC_INLINE T quotient(T a, T b) {
  if (sizeof(T) == 8 || __builtin_constant_p(b)) return a / b;
  return T((f64(a) + __builtin_copysign(0.5, f64(a))) * (1 / f64(b)));
}

#if defined(__AVX512DQ__)  // only then can vectors convert and multiply 64-bit integers
// The first estimate leaves a small remainder. The second is then off by one at most.
AC_INLINE i64 quotient_in_lanes(i64 a, i64 b) {
  const u64 size = a < 0 ? -u64(a) : a, step = b < 0 ? -u64(b) : b;
  const f64 reciprocal = (1 - 0x1p-50) / f64(step);  // a little low, so that no estimate is too high
  u64 count = u64(f64(size) * reciprocal);
  count += u64(f64(size - count * step) * reciprocal);
  count += size - count * step >= step;
  return (a ^ b) < 0 ? -count : count;
}
#else
AC_INLINE i64 quotient_in_lanes(i64 a, i64 b) { return a / b; }
#endif

// The device leaves these cases open and C++ leaves them undefined; every backend gives the same values.
template <class T, bool InLanes = false> AC_INLINE T div(T a, T b) {
  const bool negates = is_signed<T> && b == T(-1);
  const T divisor = blend((b == 0) | negates, T(1), b);
  const T usual = InLanes ? T(quotient_in_lanes(a, divisor)) : quotient(a, divisor);
  return blend(b == 0, T(-1), blend(negates, T(0 - a), usual));
}
template <class T, bool InLanes = false> AC_INLINE T rem(T a, T b) {
  return blend(b == 0, T(-1), T(a - div<T, InLanes>(a, b) * b));
}
template <class T> AC_INLINE T shl(T a, T count) {
  return select(u64(count) < width<T>, T(u64(a) << (count & (width<T> - 1))), T(0));
}
template <class T> AC_INLINE T shr(T a, T count) {
  return select(u64(count) < width<T>, T(a >> (count & (width<T> - 1))), T(-(a < T(0))));
}

template <class T> AC_INLINE T abs(T a) { return a < T(0) ? T(0 - a) : a; }
AC_INLINE f32 abs(f32 a) { return __builtin_fabsf(a); }
AC_INLINE f64 abs(f64 a) { return __builtin_fabs(a); }

template <class T> AC_INLINE T min(T a, T b) { return (a < b) | (a != a) ? a : b; }
template <class T> AC_INLINE T max(T a, T b) { return (a > b) | (a != a) ? a : b; }
template <class T> AC_INLINE T fmin(T a, T b) { return (a < b) | (b != b) ? a : b; }
template <class T> AC_INLINE T fmax(T a, T b) { return (a > b) | (b != b) ? a : b; }
// One instruction each, for a `best` that is never NaN.
template <class T> AC_INLINE T lesser(T best, T next) { return next < best ? next : best; }
template <class T> AC_INLINE T greater(T best, T next) { return next > best ? next : best; }

// Combines the upper half of an array into the lower, until one element is left. `Size` is a power of two.
template <class T, int Size, class Combine> AC_INLINE T fold(const T (&partial)[Size], Combine combine) {
  if constexpr (Size == 1) {
    return partial[0];
  } else {
    T halved[Size / 2];
    _Pragma("GCC unroll 1") for (int k = 0; k < Size / 2; ++k) halved[k] = combine(partial[k], partial[k + Size / 2]);
    return fold(halved, combine);
  }
}

}  // namespace ac
