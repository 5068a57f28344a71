// Access to buffers at any addresses, each of which is checked.
#pragma once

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

// The addresses of a few lanes of a line, worked out and checked with vectors.
template <class T, i64 Count> struct Addresses {
  u64 of[Count];

  // A dead lane gets the address `dead(k)`. False if a live one is outside the buffer.
  template <class Aims, class Dead> AC_INLINE bool find(const Buffer& buffer, bool stores, Aims aim, Dead dead) {
    const u64 size = stores && !buffer.writable ? 0 : greater<i64>(0, buffer.stop - buffer.start);
    u64 strays = 0;
    AC_SHORT_INDEPENDENT for (i64 k = 0; k < Count; ++k) {
      Aim lane = aim(k);  // g++ keeps a const struct in memory
      strays |= blend<u64>(lane.is_live, u64(lane.offset - buffer.start) >= size, 0);
      of[k] = blend(lane.is_live, u64(buffer.first) + lane.offset * sizeof(T), u64(dead(k)));
    }
    return !strays;
  }

  // Addresses that come from `//` and `%` are affine piece by piece. Most others fail the first comparison.
  AC_INLINE bool step_by(i64 elements) const {
    if (of[Count - 1] - of[0] != (Count - 1) * elements * sizeof(T)) return false;
    u64 differs = 0;
    AC_SHORT_INDEPENDENT for (i64 k = 0; k < Count; ++k) differs |= of[k] - of[0] - k * elements * sizeof(T);
    return !differs;
  }

  AC_INLINE T* at(i64 k) const { return reinterpret_cast<T*>(of[k]); }
};

template <i64 Extent> constexpr i64 lanes_at_once = Extent < 64 ? Extent : 64;

// Moves a line of a tile to or from the places that `aim(lane)` gives. Addresses are followed without a branch: a dead
// lane loads from its own place in `line`, and stores to a dummy.
template <bool Stores, i64 Extent, class T, class Aims>
AC_INLINE bool move_lanes(Program& program, int site, const Buffer& buffer, T* line, Aims aim) {
  constexpr i64 count = lanes_at_once<Extent>;
  T dummy;
  for (i64 done = 0; done < Extent; done += count) {
    const i64 first = lesser(done, Extent - count);  // moving a lane again changes nothing
    T* const part = line + first;
    Addresses<T, count> addresses;
    if (AC_UNLIKELY(!addresses.find(buffer, Stores, [&](i64 k) AC_INLINED { return aim(first + k); },
                                    [&](i64 k) AC_INLINED { return Stores ? &dummy : part + k; }))) {
      for (i64 k = done; k < first + count; ++k) {
        Aim lane = aim(k);
        if (lane.is_live && !(Stores ? store(program, site, buffer, lane.offset, line[k])
                                     : load(program, site, buffer, lane.offset, line[k])))
          return false;
      }
    } else if (addresses.step_by(1)) {
      T* const memory = addresses.at(0);
      AC_SHORT_INDEPENDENT for (i64 k = 0; k < count; ++k) (Stores ? memory : part)[k] = (Stores ? part : memory)[k];
    } else if (!Stores && addresses.step_by(0)) {
      const T element = *addresses.at(0);
      AC_SHORT_INDEPENDENT for (i64 k = 0; k < count; ++k) part[k] = element;
    } else {
      AC_UNROLLED for (i64 k = 0; k < count; ++k) {
        volatile T& element = *addresses.at(k);  // a vector gather is slower on most CPUs
        if constexpr (Stores) element = part[k];
        else part[k] = element;
      }
    }
  }
  return true;
}

}  // namespace ac
