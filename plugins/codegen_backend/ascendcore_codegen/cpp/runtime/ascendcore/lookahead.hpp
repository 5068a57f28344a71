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

// A two-delta predictor: it trusts a step that it has seen twice in a row, and keeps it across a single jump.
class Stride {
 public:
  AC_INLINE i64 after(int trips, i64 offset) {
    const i64 step = offset - last_;
    if (step == last_step_) trusted_ = step;
    last_ = offset, last_step_ = step;
    return offset + trips * trusted_;
  }

 private:
  i64 last_ = 0, last_step_ = 0, trusted_ = 0;
};

// Hands out the tile that a load will read next, a little at a time.
class Lookahead {
 public:
  template <class T> AC_INLINE void expect(u64 first, i64 lanes, i64 rows = 1, i64 row_stride = 0) {
    next_ = first & -cache_line, end_ = lanes > 0 ? first + lanes * sizeof(T) : 0;
    row_ = 0, rows_ = rows, pitch_ = row_stride * sizeof(T);
  }

  AC_INLINE bool is_done() const { return next_ >= end_; }

  // For a tile of one row.
  AC_INLINE void advance(int bytes) {
    if (!is_done()) prefetch(next_, bytes), next_ += bytes;
  }

  AC_INLINE void prefetch_row(i64 row, int bytes) const {
    if (!is_done() && row < rows_) prefetch(next_ + row * pitch_, bytes + cache_line);
  }

  AC_INLINE Column take_column(i64 rows) {
    const Column column{next_ + row_ * pitch_, pitch_};
    if ((row_ += rows) >= rows_) row_ = 0, next_ += cache_line;
    return column;
  }

 private:
  u64 next_ = 0, end_ = 0;
  i64 row_ = 0, rows_ = 0, pitch_ = 0;
};

constexpr int lookaheads = 4, predictors = 16;  // as in lookahead.py

// For runs at a steady distance from each other, which are each too short for the CPU's own prefetcher.
template <class T> AC_INLINE void prefetch_later_run(const T* run, const T* previous) {
  constexpr i64 runs_ahead = 4;
  prefetch(u64(run) + runs_ahead * (u64(run) - u64(previous)), 4 * cache_line);
}

}  // namespace ac
