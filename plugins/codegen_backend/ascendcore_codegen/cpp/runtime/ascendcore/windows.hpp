// Access to buffers through a window, whose bounds are checked once.
#pragma once

#include "lines.hpp"
#include "memory.hpp"
#include "narrow.hpp"
#include "program.hpp"
#include "transpose.hpp"

namespace ac {

// A tile that lies either in scratch or in a buffer. Its last axis is contiguous.
template <class T, int Rank> struct View {
  T* data;
  i64 strides[Rank];
  i32 live;  // the later lanes of each line may be read, but do not hold the tile's values
};

// The address of a lane is `base`, plus `rows` at its position on the first `RowRank` axes, plus its position times
// `strides`. Only the lanes from `starts` up to `stops` are accessed.
template <int RowRank, i64... Extents> struct Window {
  static constexpr int rank = sizeof...(Extents), last = rank - 1;
  static constexpr i64 extents[rank] = {Extents...}, size = (Extents * ...), line = extents[last];
  static constexpr i64 short_line = 16;  // as in readers.py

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
    i64 lowest = max_base, highest = -max_base;
    for_each<RowRank>([&](i64, i64 row) AC_INLINED { lowest = lesser(lowest, row), highest = greater(highest, row); });
    tame &= (-max_base < lowest) & (highest < max_base);
    return tame & buffer.holds(lowest + below) & buffer.holds(highest + above);
  }

  // The window itself if it is whole and `in_place` allows that, or else `tile`. If its reader `Pads`, the lines may
  // end early. With rows, `data` is to be indexed through `row_offsets`.
  template <bool Pads, class T>
  AC_INLINE View<T, rank> view(const Buffer& buffer, bool in_place, T* tile, i64* row_offsets = nullptr) const {
    Window padded = *this;
    if (Pads) padded.stops[last] = line;
    in_place = in_place && has_unit_stride() && padded.is_whole() && (!Pads || is_whole() || padded.lies_in(buffer));
    View<T, rank> view{in_place ? buffer.at<T>(base) : tile, {}, i32(in_place ? stops[last] : line)};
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

  AC_INLINE i64 origin() const { return RowRank ? rows[0] : base; }

  // The CPU's own prefetcher follows a tile that adjoins this one.
  AC_INLINE i64 unless_adjoining(i64 later) const { return is_packed() && later == base + size ? base : later; }

  // For a line or a matrix, whose origin will next be `later`.
  template <class T> AC_INLINE void lead(Lookahead& ahead, const Buffer& buffer, i64 later) const {
    const u64 first = buffer.byte(later);
    if (later == origin()) ahead.expect<T>(first, 0);
    else if constexpr (rank == 1) ahead.expect<T>(first, stops[0]);
    else if constexpr (RowRank) ahead.expect<T>(first, stops[1], stops[0], rows[extents[0] > 1] - rows[0]);
    else if (strides[1] == 1) ahead.expect<T>(first, stops[1], stops[0], strides[0]);
    else ahead.expect<T>(first, stops[0], stops[1], strides[1]);
  }

  // For a short line.
  template <class T> AC_INLINE void prefetch(const Buffer& buffer, i64 later) const {
    if (later != base && !buffer.streams) ac::prefetch(buffer.byte(later), line * sizeof(T));
  }

  // As `view`, for a reader that needs the tile packed and aligned.
  template <class T> AC_INLINE T* packed(const Buffer& buffer, bool in_place, T* tile) const {
    T* const first = buffer.at<T>(base);
    return in_place && is_packed() && u64(first) % vector_bytes == 0 ? first : tile;
  }

  template <class T> AC_INLINE void read(const Buffer& buffer, T* tile, T other) const {
    Window(*this).read_from(buffer.at<T>(0), tile, other);  // a copy, so that this one can stay in registers
  }

  AC_INLINE bool has_unit_stride() const { return strides[last] == 1; }

  // Stores `lane(first, k)` in each accessed lane `first + k` of the line at `position`, whose stride must be 1. Unless
  // it is `direct`, the whole line goes to `tile`. Lanes of f16 may be given as f32. `advance` prefetches, or is null.
  template <class T, class Advance, class Lane>
  AC_INLINE void write(const Buffer& buffer, bool direct, T* tile, const i64 (&position)[rank], Advance advance,
                       Lane lane) const {
    constexpr i64 most = sizeof(T) == 1 ? 64 : 32, count = line < most ? line : most;
    i64 number = 0, offset = base;
    AC_UNROLLED for (int axis = 0; axis < last; ++axis) {
      if (direct && (position[axis] < starts[axis] || position[axis] >= stops[axis])) return;
      number = number * extents[axis] + position[axis];
      offset += axis + 1 == RowRank ? rows[number] : position[axis] * strides[axis];
    }
    const i64 start = direct ? starts[last] : 0, stop = direct ? stops[last] : line;
    if (start >= stop) return;
    T* const to = direct ? buffer.at<T>(offset + start) : tile + number * line;
    // A long line can afford a short first chunk, which aligns the others.
    const i64 head = -u64(to) % cache_line / sizeof(T);
    const bool fills_cache_lines = (u64(to) | (stop - start) * sizeof(T)) % cache_line == 0;
    const bool streams = count == most && direct && buffer.streams && u64(to) % sizeof(T) == 0 &&
                         (fills_cache_lines || stop - start >= 8 * count);
    // A stretch is all the chunks that can go straight to the array, or else one, which goes through `edge`.
    for (i64 next = start, end; next < stop; next = end) {
      const bool is_head = streams && head && next == start;
      const bool is_plain = !is_head && next + count <= stop;
      end = is_plain ? stop - u64(stop - next) % count : lesser(next + (is_head ? head : count), stop);
      alignas(cache_line) T edge[count];
      i64 first = lesser(next, line - count);
      const T* const wanted = edge + (next - first);
      T* target = is_plain ? to + (next - start) : edge;
      do {
        alignas(cache_line) T chunk[count];
        if constexpr (!__is_same(Advance, decltype(nullptr))) advance(count);
        compute(chunk, first, lane);
        put(chunk, target, streams && is_plain);
        target += count;
      } while ((first += count) < end);
      if (AC_UNLIKELY(!is_plain)) copy_line(wanted, 1, to + (next - start), 1, end - next);
    }
  }

  // Stores the accessed lanes of `tile`.
  template <class T> __attribute__((noinline)) void write_from(T* first, const T* tile) const {
    if (is_empty()) return;
    if (is_packed()) return copy_bytes(tile, first + base, size * sizeof(T));
    const i64 start = starts[last], count = stops[last] - start, stride = strides[last];
    if constexpr (rank - RowRank >= 2) {
      const i64 top = starts[last - 1], height = stops[last - 1] - top;
      if (strides[last - 1] == 1 && stride >= height) {  // no two lanes meet, so their order does not matter
        return for_each<last - 1>([&](i64 number, i64 offset) AC_INLINED {
          const T* const corner = tile + (number * extents[last - 1] + top) * line + start;
          transpose(corner, line, first + (offset + top + start * stride), stride, height, count);
        });
      }
    }
    for_each<last>([&](i64 number, i64 offset) AC_INLINED {
      move_line(tile + (number * line + start), 1, first + (offset + start * stride), stride, count);
    });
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
  template <class T, i64 Count, class Lane> static AC_INLINE void compute(T (&chunk)[Count], i64 first, Lane lane) {
    if constexpr (sizeof(lane(0, 0)) == sizeof(T)) {
      AC_SHORT_INDEPENDENT for (i64 k = 0; k < Count; ++k) chunk[k] = lane(first, k);
    } else {
      alignas(cache_line) f32 unrounded[Count];
      compute(unrounded, first, lane);
      convert_line<Count>(unrounded, chunk);
    }
  }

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

  AC_INLINE bool is_packed() const {
    bool holds = !RowRank && is_whole();
    i64 packed = 1;
    AC_UNROLLED for (int axis = last; axis >= 0; packed *= extents[axis--]) holds &= strides[axis] == packed;
    return holds;
  }

  template <class T> static AC_INLINE void move_line(const T* from, i64 from_stride, T* to, i64 to_stride, i64 count) {
    if (from_stride == 1 && to_stride == 1 && (line >= short_line || count == line)) {
      copy_bytes(from, to, (line < short_line ? line : count) * sizeof(T));
    } else if constexpr (line < short_line) {
      AC_UNROLLED for (i64 k = 0; k < line; ++k) if (k < count) to[k * to_stride] = from[k * from_stride];
    } else {
      copy_line(from, from_stride, to, to_stride, count);
    }
  }

  // Whether each accessed line starts one element after the one before, so that the tile lies transposed.
  AC_INLINE bool has_lines_side_by_side() const {
    if constexpr (rank - RowRank >= 2) return strides[last - 1] == 1;
    bool holds = rank == 2;
    if constexpr (rank == 2)
      for (i64 row = starts[0] + 1; row < stops[0]; ++row) holds &= rows[row] == rows[row - 1] + 1;
    return holds;
  }

  template <class T> __attribute__((noinline)) void read_from(const T* first, T* tile, T other) const {
    if (is_empty()) return fill(tile, size, other);
    if (rank > 1 && is_packed()) return copy_bytes(first + base, tile, size * sizeof(T));
    const i64 start = starts[last], count = stops[last] - start, stride = strides[last];
    const bool is_transposed = stride != 1 && has_lines_side_by_side(), is_filled = is_transposed || line < short_line;
    if (is_filled && !is_whole()) fill(tile, size, other);
    if constexpr (rank >= 2) {
      if (is_transposed) {
        const i64 top = starts[last - 1], height = stops[last - 1] - top;
        return for_each<last - 1>([&](i64 number, i64 offset) AC_INLINED {
          T* const corner = tile + (number * extents[last - 1] + top) * line + start;
          const i64 down = RowRank == last ? rows[top] : top;
          transpose(first + (offset + down + start * stride), stride, corner, line, count, height);
        });
      }
    }
    i64 done = 0;
    for_each<last>([&](i64 number, i64 offset) AC_INLINED {
      const i64 lane = number * line + start;
      if (!is_filled && done < lane) fill_inline(tile + done, lane - done, other);
      move_line(first + (offset + start * stride), stride, tile + lane, 1, count);
      done = lane + count;
    });
    if (!is_filled) fill(tile + done, size - done, other);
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

// Whether a line that is stored in pieces has at most one live run, of neighbours, which then becomes `window`.
template <i64 Extent, class Runs>
AC_INLINE bool is_one_run(const Buffer& buffer, Runs runs, Window<0, Extent>& window) {
  int live_runs = 0;
  const auto take = [&](Run run, i64 lane) AC_INLINED {
    if (run.is_live) window = {run.offset - lane * run.stride, nullptr, {run.stride}, {lane}, {lane + run.length}};
    return (live_runs += run.is_live) < 2;
  };
  if (take_runs<Extent>(buffer, true, 0, runs, take) < Extent) return false;
  return live_runs == 0 || (live_runs == 1 && window.has_unit_stride());
}

}  // namespace ac
