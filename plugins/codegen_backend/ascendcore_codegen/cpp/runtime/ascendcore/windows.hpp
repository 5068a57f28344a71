// Access to buffers through a window, whose bounds are checked once.
#pragma once

#include "lines.hpp"
#include "narrow.hpp"
#include "program.hpp"
#include "transpose.hpp"

namespace ac {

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
    bool tame = true;
    AC_UNROLLED for (int axis = 0; axis < rank; ++axis) {
      const i64 from = starts[axis] * strides[axis], to = (stops[axis] - 1) * strides[axis];
      below += min(from, to), above += max(from, to);
      tame &= (-max_stride < strides[axis]) & (strides[axis] < max_stride);
    }
    if (is_empty()) return true;
    for_each<RowRank>([&](i64, i64 row) AC_INLINED {
      tame &= (-max_base < row) & (row < max_base) & buffer.holds(row + below) & buffer.holds(row + above);
    });
    return tame;
  }

  // The window itself if it is whole and `in_place` allows that, or else `tile`. With rows, `data` is to be indexed
  // through `row_offsets`.
  template <class T>
  AC_INLINE View<T, rank> view(const Buffer& buffer, bool in_place, T* tile, i64* row_offsets = nullptr) const {
    in_place &= strides[last] == 1 && is_whole();
    View<T, rank> view{in_place ? buffer.at<T>(base) : tile, {}};
    i64 packed = 1;
    AC_UNROLLED for (int axis = last; axis >= RowRank; --axis) {
      view.strides[axis] = in_place ? strides[axis] : packed;
      packed *= extents[axis];
    }
    if constexpr (RowRank > 0) {
      for (i64 row = 0; row < size / packed; ++row) {
        row_offsets[row] = in_place ? rows[row] : row * packed;
        __builtin_prefetch(view.data + row_offsets[row]);  // no CPU can guess where the next row is
      }
    }
    return view;
  }

  template <class T> AC_INLINE void read(const Buffer& buffer, T* tile, T other) const {
    Window(*this).read_from(buffer.at<T>(0), tile, other);  // a copy, so that this one can stay in registers
  }

  // Stores `lane(k)` in the accessed lanes of the line at `position`. If the window is not `usable`, the whole line
  // goes to `tile`. Lanes of f16 may be given as f32.
  template <class T, class Lane>
  AC_INLINE void write(const Buffer& buffer, bool usable, T* tile, const i64 (&position)[rank], Lane lane) const {
    constexpr i64 most = sizeof(T) == 1 ? 64 : 32, count = line < most ? line : most;
    i64 number = 0, offset = base;
    AC_UNROLLED for (int axis = 0; axis < last; ++axis) {
      if (usable && (position[axis] < starts[axis] || position[axis] >= stops[axis])) return;
      number = number * extents[axis] + position[axis];
      offset += axis + 1 == RowRank ? rows[number] : position[axis] * strides[axis];
    }
    const i64 start = usable ? starts[last] : 0, stop = usable ? stops[last] : line;
    const i64 stride = usable ? strides[last] : 1;
    if (start >= stop) return;
    T* const to = usable ? buffer.at<T>(offset + start * stride) : tile + number * line;
    const bool fills_cache_lines = (u64(to) | (stop - start) * sizeof(T)) % cache_line == 0;
    const bool streams = count == most && usable && buffer.streams && fills_cache_lines;
    for (i64 next = start; next < stop; next += count) {
      const i64 first = lesser(next, line - count);
      const bool is_plain = stride == 1 && next + count <= stop;
      alignas(cache_line) T chunk[count];
      T* const computed = is_plain && !streams ? to + (next - start) : chunk;
      if constexpr (sizeof(lane(0)) == sizeof(T)) {
        AC_SHORT_INDEPENDENT for (i64 k = 0; k < count; ++k) computed[k] = lane(first + k);
      } else {
        alignas(cache_line) f32 unrounded[count];
        AC_SHORT_INDEPENDENT for (i64 k = 0; k < count; ++k) unrounded[k] = lane(first + k);
        convert_line<count>(unrounded, computed);
      }
      if (AC_UNLIKELY(!is_plain)) {
        copy_line(chunk + (next - first), 1, to + (next - start) * stride, stride, min(count, stop - next));
      } else if (streams) {
        stream(chunk, to + (next - start));
      }
    }
  }

  // Stores the accessed lanes of `tile` in which `mask` holds.
  template <class T>
  __attribute__((noinline)) void write_where(T* first, const T* __restrict tile, const bool* mask) const {
    if (is_empty()) return;
    const i64 start = starts[last], stop = stops[last], stride = strides[last];
    for_each<last>([&](i64 number, i64 offset) AC_INLINED {
      const u8* const __restrict live = reinterpret_cast<const u8*>(mask) + number * line;
      for (i64 k = start; k < stop; ++k) if (live[k]) first[offset + k * stride] = tile[number * line + k];
    });
  }

 private:
  AC_INLINE bool is_whole() const {
    bool whole = true;
    AC_UNROLLED for (int axis = 0; axis < rank; ++axis) whole &= (starts[axis] == 0) & (stops[axis] == extents[axis]);
    return whole;
  }

  AC_INLINE bool is_empty() const {
    bool empty = false;
    AC_UNROLLED for (int axis = 0; axis < rank; ++axis) empty |= starts[axis] >= stops[axis];
    return empty;
  }

  template <class T> __attribute__((noinline)) void read_from(const T* first, T* tile, T other) const {
    if (is_empty()) return fill(tile, size, other);
    const i64 start = starts[last], count = stops[last] - start, stride = strides[last];
    if constexpr (rank - RowRank >= 2) {
      if (stride != 1 && strides[last - 1] == 1) {
        const i64 top = starts[last - 1], height = stops[last - 1] - top;
        if (!is_whole()) fill(tile, size, other);
        return for_each<last - 1>([&](i64 number, i64 offset) AC_INLINED {
          T* const corner = tile + (number * extents[last - 1] + top) * line + start;
          transpose(first + (offset + top + start * stride), stride, corner, line, count, height);
        });
      }
    }
    i64 done = 0;
    for_each<last>([&](i64 number, i64 offset) AC_INLINED {
      const i64 lane = number * line + start;
      if (done < lane) fill(tile + done, lane - done, other);
      copy_line(first + (offset + start * stride), stride, tile + lane, 1, count);
      done = lane + count;
    });
    fill(tile + done, size - done, other);
  }

  // Calls `visit(row-major number, address)` for each accessed position on the first `Axes` axes.
  template <int Axes, int Axis = 0, class Visit>
  AC_INLINE void for_each(Visit visit, i64 number = 0, i64 offset = 0) const {
    if constexpr (Axis == RowRank) offset += RowRank ? rows[number] : base;
    if constexpr (Axis == Axes) visit(number, offset);
    else for (i64 k = starts[Axis]; k < stops[Axis]; ++k)
      for_each<Axes, Axis + 1>(visit, number * extents[Axis] + k, offset + k * strides[Axis]);
  }
};

}  // namespace ac
