// Software prefetching, for the tiles that no CPU can guess and for the time that arithmetic leaves the memory idle.
#pragma once

#include "lines.hpp"

namespace ac {

// One cache line of each row.
struct Column {
  u64 first;
  i64 pitch;

  AC_INLINE void prefetch(i64 row) const { __builtin_prefetch(reinterpret_cast<void*>(first + row * pitch), 0, 2); }
};

// Hands out the tile that a load will read next, a little at a time. It expects that tile to be as far from the last
// one as that was from the one before.
class Lookahead {
 public:
  template <class T> AC_INLINE void follow(const T* tile, i64 lanes, i64 rows = 1, i64 row_stride = 0) {
    const u64 first = u64(tile), next = 2 * first - last_;
    next_ = next & -cache_line, end_ = first == last_ ? 0 : next + lanes * sizeof(T), last_ = first;
    row_ = 0, rows_ = rows, pitch_ = row_stride * sizeof(T);
  }

  AC_INLINE bool is_done() const { return next_ >= end_; }

  // For a tile of one row.
  template <int Bytes> AC_INLINE void advance() {
    if (is_done()) return;
    AC_UNROLLED for (int k = 0; k < Bytes; k += cache_line) __builtin_prefetch(reinterpret_cast<void*>(next_ + k));
    next_ += Bytes;
  }

  AC_INLINE Column take_column(i64 rows) {
    const Column column{next_ + row_ * pitch_, pitch_};
    if ((row_ += rows) >= rows_) row_ = 0, next_ += cache_line;
    return column;
  }

 private:
  u64 last_ = 0, next_ = 0, end_ = 0;
  i64 row_ = 0, rows_ = 0, pitch_ = 0;
};

constexpr int lookaheads = 4;  // as in lookahead.py

// For runs at a steady distance from each other, which are each too short for the CPU's own prefetcher.
template <class T> AC_INLINE void prefetch_later_run(const T* run, const T* previous) {
  constexpr i64 runs_ahead = 4, bytes = 4 * cache_line;
  const u64 later = u64(run) + runs_ahead * (u64(run) - u64(previous));
  AC_UNROLLED for (i64 k = 0; k < bytes; k += cache_line) __builtin_prefetch(reinterpret_cast<void*>(later + k));
}

}  // namespace ac
