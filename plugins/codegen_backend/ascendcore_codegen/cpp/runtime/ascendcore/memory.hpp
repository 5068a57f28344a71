// Access to buffers: lane by lane, or through a window whose bounds are checked once.
#pragma once

#include "program.hpp"

namespace ac {

// These two return false if the program must stop.
template <class T> AC_INLINE bool load(Program& program, int site, const Buffer& buffer, i64 offset, T& lane) {
  if (AC_LIKELY(buffer.holds(offset))) return lane = *buffer.at<T>(offset), true;
  return lane = T(), !program.fails(site, buffer.number, offset);
}

// Whether the program may write at `offset`. If not, `site` is for the bounds and the next one for a read-only array.
AC_INLINE bool is_writable(const Buffer& buffer, i64 offset) { return AC_LIKELY(buffer.holds(offset) & buffer.writable); }
AC_INLINE bool fails_to_write(Program& program, int site, const Buffer& buffer, i64 offset) {
  return program.fails(buffer.writable ? site : site + 1, buffer.number, offset);
}

template <class T> AC_INLINE bool store(Program& program, int site, const Buffer& buffer, i64 offset, T lane) {
  if (is_writable(buffer, offset)) return *buffer.at<T>(offset) = lane, true;
  return !fails_to_write(program, site, buffer, offset);
}

template <class T> AC_INLINE T take(const T* vector, i64 extent, i64 index) {
  const bool inside = within(index, extent);
  return select(inside, vector[select<i64>(inside, index, 0)], T());
}

// A tile that lies either in scratch or in a buffer. Its last axis is contiguous.
template <class T, int Rank> struct View {
  T* data;
  i64 strides[Rank];
};

// The address of a lane is `base`, plus `rows` at its position on the first `RowRank` axes, plus its position times
// `strides`. Only the lanes from `starts` up to `stops` are accessed.
template <int RowRank, i64... Extents> struct Window {
  static constexpr int rank = sizeof...(Extents), last = rank - 1;
  static constexpr i64 extents[rank] = {Extents...}, size = (Extents * ...), line = extents[last];

  i64 base;
  const i64* rows;
  i64 strides[rank], starts[rank], stops[rank];

  AC_INLINE bool lies_in(const Buffer& buffer) const {
    constexpr i64 max_stride = i64(1) << 36, max_base = i64(1) << 61;  // within these, no sum below can wrap
    i64 below = 0, above = 0;
    bool empty = false, tame = true;
    for (int axis = 0; axis < rank; ++axis) {
      const i64 from = starts[axis] * strides[axis], to = (stops[axis] - 1) * strides[axis];
      below += min(from, to), above += max(from, to);
      empty |= starts[axis] >= stops[axis];
      tame &= (-max_stride < strides[axis]) & (strides[axis] < max_stride);
    }
    const auto fits = [&](i64 row) {
      return (-max_base < row) & (row < max_base) & buffer.holds(row + below) & buffer.holds(row + above);
    };
    if constexpr (RowRank == 0) return empty | (tame & fits(base));
    if (empty) return true;
    for_each<RowRank>([&](i64 row, i64) { tame &= fits(rows[row]); });
    return tame;
  }

  // The window itself if it is whole and `in_place` allows that, or else `tile`.
  template <class T> AC_INLINE View<T, rank> view(const Buffer& buffer, bool in_place, T* tile) const {
    in_place &= RowRank == 0 && (line == 1 || strides[last] == 1) && is_whole();
    View<T, rank> view{in_place ? buffer.at<T>(base) : tile, {}};
    i64 packed = 1;
    for (int axis = last; axis >= 0; packed *= extents[axis--]) view.strides[axis] = in_place ? strides[axis] : packed;
    return view;
  }

  template <class T> __attribute__((noinline)) void read(const T* first, T* __restrict tile, T other) const {
    if (!is_whole()) for (i64 lane = 0; lane < size; ++lane) tile[lane] = other;
    for_each_line([&](i64 lane, i64 offset, i64 count) {
      if (strides[last] == 1) __builtin_memcpy(tile + lane, first + offset, count * sizeof(T));
      else for (i64 k = 0; k < count; ++k) tile[lane + k] = first[offset + k * strides[last]];
    });
  }

  template <class T> __attribute__((noinline)) void write(T* first, const T* __restrict tile) const {
    for_each_line([&](i64 lane, i64 offset, i64 count) {
      if (strides[last] == 1) __builtin_memcpy(first + offset, tile + lane, count * sizeof(T));
      else for (i64 k = 0; k < count; ++k) first[offset + k * strides[last]] = tile[lane + k];
    });
  }

  template <class T> __attribute__((noinline)) void write(T* first, const T* __restrict tile, const bool* mask) const {
    for_each_line([&](i64 lane, i64 offset, i64 count) {
      for (i64 k = 0; k < count; ++k) if (mask[lane + k]) first[offset + k * strides[last]] = tile[lane + k];
    });
  }

 private:
  AC_INLINE bool is_whole() const {
    bool whole = true;
    for (int axis = 0; axis < rank; ++axis) whole &= (starts[axis] == 0) & (stops[axis] == extents[axis]);
    return whole;
  }

  // Calls `visit(row-major number, address)` for each accessed position on the first `Axes` axes.
  template <int Axes, int Axis = 0, class Visit> AC_INLINE void for_each(Visit visit, i64 number = 0, i64 offset = 0) const {
    if constexpr (Axis == RowRank) offset += RowRank ? rows[number] : base;
    if constexpr (Axis == Axes) visit(number, offset);
    else for (i64 k = starts[Axis]; k < stops[Axis]; ++k)
      for_each<Axes, Axis + 1>(visit, number * extents[Axis] + k, offset + k * strides[Axis]);
  }

  template <class Visit> AC_INLINE void for_each_line(Visit visit) const {
    const i64 start = starts[last], count = stops[last] - start;
    if (count > 0) for_each<last>([&](i64 number, i64 offset) { visit(number * line + start, offset + start * strides[last], count); });
  }
};

}  // namespace ac
