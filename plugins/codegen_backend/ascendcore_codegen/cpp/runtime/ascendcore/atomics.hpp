// Atomic updates. Each holds the lock of its page, so a run of lanes needs one lock and is updated with vectors.
#pragma once

#include "memory.hpp"

namespace ac {

class PageLock {
 public:
  AC_INLINE PageLock(const Program& program, const void* address)
      : flag_(program.locks[u64(address) / Lock::bytes_covered % Lock::count].is_held) {
    while (AC_UNLIKELY(__atomic_exchange_n(&flag_, true, __ATOMIC_SEQ_CST))) program.wait_for_lock(flag_);
  }
  AC_INLINE ~PageLock() { __atomic_store_n(&flag_, false, __ATOMIC_RELEASE); }

 private:
  bool& flag_;
};

// Replaces an element by `update` of it, and leaves what it was in `old`. False if the program must stop.
template <class T, class Update>
AC_INLINE bool atomic(Program& program, int site, const Buffer& buffer, i64 offset, T& old, Update update) {
  if (!is_writable(buffer, offset)) return !fails_to_write(program, site, buffer, offset);
  T& element = *buffer.at<T>(offset);
  PageLock lock(program, &element);
  element = update(old = element);
  return true;
}

// `count` elements that are `stride` apart, each updated with its lane of `values`.
template <class T, class Update>
__attribute__((noinline)) void update_run(const Program& program, T* memory, i64 stride, const T* __restrict values,
                                          T* __restrict old, i64 count, Update update) {
  for (i64 done = 0, end; done < count; done = end) {
    T* const first = memory + done * stride;
    const i64 left_in_page = (Lock::bytes_covered - u64(first) % Lock::bytes_covered + sizeof(T) - 1) / sizeof(T);
    end = stride == 0 ? count : stride < 0 ? done + 1 : lesser(count, done + (left_in_page + stride - 1) / stride);
    PageLock lock(program, first);
    if (stride == 1) AC_INDEPENDENT for (i64 k = done; k < end; ++k) memory[k] = update(old[k] = memory[k], values[k]);
    else for (i64 k = done; k < end; ++k) memory[k * stride] = update(old[k] = memory[k * stride], values[k]);
  }
}

// The atomics of a line, as `move_lanes` does its stores. Dead lanes leave `old` as it is.
template <i64 Extent, class T, class Update, class Runs, class Aims>
AC_INLINE bool update_lanes(Program& program, int site, const Buffer& buffer, const T* values, T* old, Update update,
                            Runs runs, Aims aim) {
  const auto take = [&](Run run, i64 lane) AC_INLINED {
    update_run(program, buffer.at<T>(run.offset), run.stride, values + lane, old + lane, run.length, update);
  };
  for (i64 k = 0; (k = take_runs<Extent>(buffer, true, k, runs, take)) < Extent;) {
    for (const i64 end = lesser(k + 64, Extent); k < end; ++k) {
      Aim lane = aim(k);
      const auto with_value = [&](T seen) AC_INLINED { return update(seen, values[k]); };
      old[k] = T();
      if (lane.is_live && !atomic(program, site, buffer, lane.offset, old[k], with_value)) return false;
    }
  }
  return true;
}

}  // namespace ac
