// Access to buffers at any addresses, each of which is checked.
#pragma once

#include "lines.hpp"
#include "pieces.hpp"
#include "program.hpp"

namespace ac {

// All that access a buffer here return false if the program must stop.
template <class T> AC_INLINE bool load(Program& program, int site, const Buffer& buffer, i64 offset, T& lane) {
  if (AC_LIKELY(buffer.holds(offset))) return lane = *buffer.at<T>(offset), true;
  return lane = T(), !program.fails(site, buffer.number, offset);
}

// For a forecast, which must not fault.
template <class T> AC_INLINE T peek(const Buffer& buffer, i64 offset) {
  return buffer.holds(offset) ? *buffer.at<T>(offset) : T();
}

// Whether the program may write at `offset`. If not, `site` is for the bounds and the next one for a read-only array.
AC_INLINE bool is_writable(const Buffer& buffer, i64 offset) {
  return AC_LIKELY(buffer.holds(offset) & buffer.writable);
}
AC_INLINE bool fails_to_write(Program& program, int site, const Buffer& buffer, i64 offset) {
  return program.fails(buffer.writable ? site : site + 1, buffer.number, offset);
}

template <class T> AC_INLINE bool store(Program& program, int site, const Buffer& buffer, i64 offset, T lane) {
  if (is_writable(buffer, offset)) return *buffer.at<T>(offset) = lane, true;
  return !fails_to_write(program, site, buffer, offset);
}

template <class T> AC_INLINE T take(const T* vector, i64 extent, i64 index) {
  const bool inside = within(index, extent);
  return blend(inside, vector[blend<i64>(inside, index, 0)], T());
}

struct Aim {
  i64 offset;
  bool is_live;
};

// Takes the lanes from `done` on in runs, for as long as most pieces are long and all are in bounds, and gives the
// first that is left. `runs` gives the run that a piece starts with, or is null. `take(run, its first lane)` gets them
// joined, and says whether to go on.
template <i64 Extent, class Runs, class Take>
AC_INLINE i64 take_runs(const Buffer& buffer, bool stores, i64 done, Runs runs, Take take) {
  constexpr i64 shortest = 16;
  if constexpr (!__is_same(Runs, decltype(nullptr))) {
    Run held{};
    for (i64 credit = shortest; buffer.writable || !stores;) {
      const Run run = done < Extent ? runs(Piece(done, Extent - done)) : Run{};
      const bool is_inside = buffer.holds(run.offset) & buffer.holds(run.offset + (run.length - 1) * run.stride);
      credit = lesser(credit + run.length - shortest, 2 * shortest);
      const bool ends = done == Extent || (run.is_live && !is_inside) || credit < 0;
      if (!ends && held.goes_on_with(run)) held.length += run.length;
      else if ((held.length && !take(held, done - held.length)) || ends) break;
      else held = run;
      done += run.length;
    }
  }
  return done;
}

// The addresses of a few lanes, worked out and checked with vectors so that they can be followed without a branch.
// Dead lanes get that of `dummy`. False if a live one is not among the `size` elements of the storage.
template <class T, i64 Count, class Aims>
AC_INLINE bool aim_lanes(const Buffer& buffer, u64 size, const T& dummy, i64 first, u64 (&addresses)[Count], Aims aim) {
  const u64 start = buffer.byte(buffer.start), to_dummy = u64(&dummy) - start;
  u64 farthest = 0;
  AC_SHORT_INDEPENDENT for (i64 k = 0; k < Count; ++k) {
    Aim lane = aim(first, k);  // g++ keeps a const struct in memory
    const u64 index = blend<u64>(lane.is_live, lane.offset - buffer.start, 0);
    farthest = greater(farthest, index);
    addresses[k] = start + index * sizeof(T) + blend<u64>(lane.is_live, 0, to_dummy);
  }
  return AC_LIKELY(farthest < size);
}

// Loads a line of a tile from the places that `aim` gives. Given `found`, it may point that at the buffer's own
// elements instead.
template <i64 Extent, class T, class Runs, class Aims>
AC_INLINE bool load_lanes(Program& program, int site, const Buffer& buffer, T* line, T other, T** found, Runs runs,
                          Aims aim) {
  constexpr i64 count = Extent < 64 ? Extent : 64;
  const T* previous = nullptr;
  const auto take = [&](Run run, i64 lane) AC_INLINED {
    if (!run.is_live) return fill(line + lane, run.length, other), true;
    T* const first = buffer.at<T>(run.offset);
    if (found && run.length == Extent && run.stride == 1 && buffer.stable) return *found = first, true;
    if (previous) prefetch_later_run(first, previous);
    return copy_line(previous = first, run.stride, line + lane, 1, run.length), true;
  };
  for (i64 done = 0; (done = take_runs<Extent>(buffer, false, done, runs, take)) < Extent; done += count) {
    const i64 first = lesser(done, Extent - count);  // moving a lane again changes nothing
    if (u64 addresses[count]; aim_lanes(buffer, buffer.size(), other, first, addresses, aim)) {
      // A vector gather is slower on most CPUs.
      AC_UNROLLED for (i64 k = 0; k < count; ++k) line[first + k] = *reinterpret_cast<volatile T*>(addresses[k]);
      continue;
    }
    for (i64 k = done; k < first + count; ++k) {
      Aim lane = aim(0, k);
      line[k] = other;
      if (lane.is_live && !load(program, site, buffer, lane.offset, line[k])) return false;
    }
  }
  return true;
}

template <i64 Extent, class T, class Runs, class Aims>
AC_INLINE bool store_lanes(Program& program, int site, const Buffer& buffer, const T* line, Runs runs, Aims aim) {
  constexpr i64 count = Extent < 64 ? Extent : 64;
  const auto take = [&](Run run, i64 lane) AC_INLINED {
    if (run.is_live) copy_line(line + lane, 1, buffer.at<T>(run.offset), run.stride, run.length);
    return true;
  };
  T dummy;
  for (i64 done = 0; (done = take_runs<Extent>(buffer, true, done, runs, take)) < Extent; done += count) {
    const i64 first = lesser(done, Extent - count);
    if (u64 addresses[count]; aim_lanes(buffer, buffer.writable ? buffer.size() : 0, dummy, first, addresses, aim)) {
      AC_UNROLLED for (i64 k = 0; k < count; ++k) *reinterpret_cast<volatile T*>(addresses[k]) = line[first + k];
      continue;
    }
    for (i64 k = done; k < first + count; ++k) {
      Aim lane = aim(0, k);
      if (lane.is_live && !store(program, site, buffer, lane.offset, line[k])) return false;
    }
  }
  return true;
}

}  // namespace ac
