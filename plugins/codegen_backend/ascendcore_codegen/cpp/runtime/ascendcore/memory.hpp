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

// Takes the lanes from `done` on in runs, for as long as those are long and in bounds, and gives the first that is
// left. `runs` gives the run that a piece starts with, or is null. `take(run, its first lane)` gets the live ones.
template <i64 Extent, class Runs, class Take>
AC_INLINE i64 take_runs(const Buffer& buffer, bool stores, i64 done, Runs runs, Take take) {
  constexpr i64 shortest = 8;
  if constexpr (!__is_same(Runs, decltype(nullptr))) {
    for (bool was_short = false; done < Extent && (buffer.writable || !stores);) {
      const Run run = runs(Piece(done, Extent - done));
      const bool is_inside = buffer.holds(run.offset) & buffer.holds(run.offset + (run.length - 1) * run.stride);
      if ((run.is_live && !is_inside) || (was_short && run.length < shortest)) break;
      if (run.is_live) take(run, done);
      done += run.length, was_short = run.length < shortest;
    }
  }
  return done;
}

// Moves a line of a tile to or from the places that `aim(lane)` gives. Outside runs, the addresses of a few lanes are
// worked out and checked with vectors, and then followed without a branch: a dead lane loads from its own place in
// `line`, and stores to a dummy.
template <bool Stores, i64 Extent, class T, class Runs, class Aims>
AC_INLINE bool move_lanes(Program& program, int site, const Buffer& buffer, T* line, Runs runs, Aims aim) {
  constexpr i64 count = Extent < 64 ? Extent : 64;
  const u64 size = Stores && !buffer.writable ? 0 : greater<i64>(0, buffer.stop - buffer.start);
  const auto move_run = [&](Run run, i64 lane) AC_INLINED {
    if constexpr (Stores) copy_line(line + lane, 1, buffer.at<T>(run.offset), run.stride, run.length);
    else copy_line(buffer.at<T>(run.offset), run.stride, line + lane, 1, run.length);
  };
  T dummy;
  for (i64 done = 0; (done = take_runs<Extent>(buffer, Stores, done, runs, move_run)) < Extent; done += count) {
    const i64 first = lesser(done, Extent - count);  // moving a lane again changes nothing
    u64 addresses[count], strays = 0;
    AC_SHORT_INDEPENDENT for (i64 k = 0; k < count; ++k) {
      Aim lane = aim(first + k);  // g++ keeps a const struct in memory
      strays |= blend<u64>(lane.is_live, u64(lane.offset - buffer.start) >= size, 0);
      addresses[k] = blend(lane.is_live, u64(buffer.first) + lane.offset * sizeof(T),
                           Stores ? u64(&dummy) : u64(line + first + k));
    }
    if (AC_UNLIKELY(strays)) {
      for (i64 k = done; k < first + count; ++k) {
        Aim lane = aim(k);
        if (lane.is_live && !(Stores ? store(program, site, buffer, lane.offset, line[k])
                                     : load(program, site, buffer, lane.offset, line[k])))
          return false;
      }
      continue;
    }
    AC_UNROLLED for (i64 k = 0; k < count; ++k) {
      volatile T& element = *reinterpret_cast<T*>(addresses[k]);  // a vector gather is slower on most CPUs
      if constexpr (Stores) element = line[first + k];
      else line[first + k] = element;
    }
  }
  return true;
}

}  // namespace ac
