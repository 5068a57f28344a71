// Access to rows of consecutive elements. A row is checked once, and lane by lane only if it leaves its storage.
#pragma once

#include "memory.hpp"
#include "windows.hpp"

namespace ac {

// `count` is not negative.
AC_INLINE bool holds_row(const Buffer& buffer, i64 offset, i64 count) {
  return within(offset - buffer.start, greater<i64>(0, buffer.stop - buffer.start - count + 1));
}

// How many of the `Length` positions from `start` on are less than `stop`.
template <i64 Length> AC_INLINE i64 lanes_before(i64 start, i64 stop) {
  return stop <= start ? 0 : lesser<u64>(Length, u64(stop) - u64(start));
}

// Loads `count` elements into `row`, and fills it up to `length` with zeros.
template <class T>
AC_INLINE bool load_row(Program& program, int site, const Buffer& buffer, i64 offset, i64 count, T* row, i64 length) {
  fill(row + count, length - count, T());
  if (holds_row(buffer, offset, count)) return copy_line(buffer.at<T>(offset), 1, row, 1, count), true;
  for (i64 k = 0; k < count; ++k)
    if (!load(program, site, buffer, offset + k, row[k])) return false;
  return true;
}

// Sets `address` to that of a row of `Length` lanes, `count` of which come from `offset`. It may be that of `copy`.
template <i64 Length, class T>
AC_INLINE bool find_row(Program& program, int site, const Buffer& buffer, i64 offset, i64 count, T* copy,
                        u64& address) {
  if (AC_LIKELY((count == Length) & buffer.stable & holds_row(buffer, offset, Length))) {
    __builtin_prefetch(buffer.at<T>(offset));  // no CPU can guess where the next row is
    return address = u64(buffer.at<T>(offset)), true;
  }
  return address = u64(copy), load_row(program, site, buffer, offset, count, copy, Length);
}

template <class T>
AC_INLINE bool copy_row(Program& program, int load_site, const Buffer& source, i64 from, int store_site,
                        const Buffer& target, i64 to, i64 count) {
  if (AC_LIKELY((count > 0) & holds_row(source, from, count) & holds_row(target, to, count) & target.writable)) {
    constexpr i64 chunk = cache_line / sizeof(T);
    const T* const row = source.at<T>(from);
    T* const place = target.at<T>(to);
    if (target.streams && source.stable && u64(place) % cache_line == 0 && count % chunk == 0) {
      for (i64 k = 0; k < count; k += chunk) {
        alignas(cache_line) T line[chunk];
        AC_SHORT_INDEPENDENT for (i64 lane = 0; lane < chunk; ++lane) line[lane] = row[k + lane];
        put(line, place + k, true);
      }
    } else if (source.stable) {
      AC_INDEPENDENT for (i64 k = 0; k < count; ++k) place[k] = row[k];
    } else {
      __builtin_memmove(place, row, count * sizeof(T));
    }
    return true;
  }
  for (i64 k = 0; k < count; ++k) {
    T lane;
    if (!load(program, load_site, source, from + k, lane) || !store(program, store_site, target, to + k, lane))
      return false;
  }
  return true;
}

// Copies to row `slot` of an array at `base` that is stored as [blocks, width / piece, BlockSize, piece].
template <class T, i64 BlockSize>
AC_INLINE bool copy_to_blocks(Program& program, int load_site, const Buffer& source, i64 from, int store_site,
                              const Buffer& target, i64 base, i64 slot, i64 width, i64 count) {
  constexpr i64 piece = 32 / sizeof(T);
  const i64 to = base + (slot - slot % BlockSize) * width + slot % BlockSize * piece;
  for (i64 k = 0; k + piece <= count; k += piece)
    if (!copy_row<T>(program, load_site, source, from + k, store_site, target, to + k * BlockSize, piece)) return false;
  return true;
}

}  // namespace ac
