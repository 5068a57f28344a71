// Integer arithmetic on a piece of a line: the lanes over which every value so far is affine.
#pragma once

#include "scalars.hpp"

namespace ac {

// Lane `k` of the piece is `value + k * step`, wrapped to T. A bool is the same all through a piece.
template <class T> struct Affine {
  T value, step;
};

template <class T> AC_INLINE Affine<T> flat(T value) { return {value, 0}; }
AC_INLINE bool flat(bool value) { return value; }

// Lanes whose offsets are `stride` apart, and that are all live or all dead.
struct Run {
  i64 offset, stride, length;
  bool is_live;

  AC_INLINE bool goes_on_with(const Run& next) const {
    const bool is_next = next.stride == stride && next.offset == offset + length * stride;
    return next.is_live == is_live && (is_next || !is_live);
  }
};

// Each operation shortens the piece until its result is affine too.
class Piece {
 public:
  AC_INLINE Piece(i64 first_lane, i64 length) : first_lane_(first_lane), length_(length) {}

  AC_INLINE Affine<i32> iota() const { return {i32(first_lane_), 1}; }

  template <class T> AC_INLINE Affine<T> add(Affine<T> a, Affine<T> b) { return {a.value + b.value, a.step + b.step}; }
  template <class T> AC_INLINE Affine<T> sub(Affine<T> a, Affine<T> b) { return {a.value - b.value, a.step - b.step}; }
  template <class T> AC_INLINE Affine<T> mul(Affine<T> a, Affine<T> b) {
    if (a.step && b.step) length_ = 1;
    return {a.value * b.value, a.step * b.value + b.step * a.value};
  }

  template <class T> AC_INLINE Affine<T> div(Affine<T> a, Affine<T> b) {
    a = without_wrapping(a);
    if (AC_UNLIKELY(b.step || b.value <= 0 || a.value < 0 || a.step < 0)) {
      if (a.step || b.step) length_ = 1;
      return {ac::div(a.value, b.value), 0};
    }
    const T count = a.value / b.value, left = b.value - a.value % b.value;
    if (a.step >= b.value && a.step % b.value == 0) return {count, a.step / b.value};
    if (a.step) end_before(left, a.step);
    return {count, 0};
  }
  template <class T> AC_INLINE Affine<T> rem(Affine<T> a, Affine<T> b) {
    const Affine<T> left = sub(a, mul(div(a, b), b));
    return b.value ? left : flat(T(-1));
  }

  template <class T> AC_INLINE bool lt(Affine<T> a, Affine<T> b) {
    a = without_wrapping(a), b = without_wrapping(b);
    const bool holds = a.value < b.value;
    const i64 gap = i64(b.value) - a.value, closing = i64(a.step) - b.step;
    if (holds && closing > 0) end_before(gap, closing);
    if (!holds && closing < 0) end_before(1 - gap, -closing);
    return holds;
  }
  template <class T> AC_INLINE bool gt(Affine<T> a, Affine<T> b) { return lt(b, a); }
  template <class T> AC_INLINE bool le(Affine<T> a, Affine<T> b) { return !lt(b, a); }
  template <class T> AC_INLINE bool ge(Affine<T> a, Affine<T> b) { return !lt(a, b); }
  template <class T> AC_INLINE bool ne(Affine<T> a, Affine<T> b) { return lt(a, b) || lt(b, a); }
  template <class T> AC_INLINE bool eq(Affine<T> a, Affine<T> b) { return !ne(a, b); }
  template <class T> AC_INLINE Affine<T> min(Affine<T> a, Affine<T> b) { return lt(a, b) ? a : b; }
  template <class T> AC_INLINE Affine<T> max(Affine<T> a, Affine<T> b) { return lt(a, b) ? b : a; }

  template <class To, class From> AC_INLINE Affine<To> cast(Affine<From> a) {
    if (sizeof(To) > sizeof(From)) a = without_wrapping(a);
    return {To(a.value), To(a.step)};
  }

  template <class T> AC_INLINE Run run(Affine<T> offsets, bool is_live) {
    offsets = without_wrapping(offsets);
    return {offsets.value, offsets.step, length_, is_live};
  }

 private:
  // Keeps the lanes `k` for which `k * step < distance`. Both are positive.
  AC_INLINE void end_before(i64 distance, i64 step) {
    if (length_ > 1 && (length_ - 1) * step >= distance) length_ = step == 1 ? distance : (distance - 1) / step + 1;
  }

  // The same lanes, as true integers that are small enough for sums and differences in i64.
  template <class T> AC_INLINE Affine<T> without_wrapping(Affine<T> a) {
    constexpr i64 most = sizeof(T) == 8 ? i64(1) << 60 : greatest<T>, most_step = (i64(1) << 30) - 1;
    const auto is_within = [](i64 value, i64 limit) AC_INLINED { return u64(value) + limit <= u64(2 * limit); };
    if (AC_LIKELY(is_within(a.value, most) & is_within(a.step, most_step) &
                  is_within(a.value + (length_ - 1) * a.step, most)))
      return a;
    return length_ = 1, flat(a.value);
  }

  i64 first_lane_, length_;
};

}  // namespace ac
