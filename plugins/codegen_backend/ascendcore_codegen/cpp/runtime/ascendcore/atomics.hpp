// Atomic updates. Each holds the lock of its page, so a run of lanes needs one lock and is updated with vectors.
#pragma once

#include "memory.hpp"

namespace ac {

// Holds the lock of one page at a time, for as long as the addresses are in it. A launch on one thread holds the solo
// lock too, which is enough unless a launch on several is running.
class PageLock {
 public:
  AC_INLINE explicit PageLock(const Program& program) : program_(program) {
    if (program.solo) acquire(program.solo->is_held, program.wait_for_lock), is_alone_ = program.solo->rivals == 0;
  }
  AC_INLINE ~PageLock() {
    if (held_) release(*held_);
    if (program_.solo) release(program_.solo->is_held);
  }

  AC_INLINE void cover(const void* address) {
    bool* const wanted = &program_.locks[u64(address) / Lock::bytes_covered % Lock::count].is_held;
    if (is_alone_ || wanted == held_) return;
    if (held_) release(*held_);
    acquire(*(held_ = wanted), program_.wait_for_lock);
  }

 private:
  const Program& program_;
  bool* held_ = nullptr;
  bool is_alone_ = false;
};

// Replaces an element by `update` of it, and leaves what it was in `old`. False if the program must stop.
template <class T, class Update>
AC_INLINE bool atomic(Program& program, int site, const Buffer& buffer, i64 offset, T& old, Update update) {
  if (!is_writable(buffer, offset)) return !fails_to_write(program, site, buffer, offset);
  T& element = *buffer.at<T>(offset);
  PageLock lock(program);
  lock.cover(&element);
  element = update(old = element);
  return true;
}

// `count` elements that are `stride` apart, each updated with its lane of `values`.
template <bool KeepsOld, class T, class Update>
__attribute__((noinline)) void update_run(const Program& program, T* memory, i64 stride, const T* __restrict values,
                                          T* __restrict old, i64 count, Update update) {
  const auto update_lane = [&](T& element, i64 k) AC_INLINED {
    if constexpr (KeepsOld) old[k] = element;
    element = update(element, values[k]);
  };
  PageLock lock(program);
  for (i64 done = 0, end; done < count; done = end) {
    T* const first = memory + done * stride;
    const i64 left_in_page = (Lock::bytes_covered - u64(first) % Lock::bytes_covered + sizeof(T) - 1) / sizeof(T);
    end = stride == 0 ? count : stride < 0 ? done + 1 : lesser(count, done + (left_in_page + stride - 1) / stride);
    lock.cover(first);
    if (stride == 1) AC_INDEPENDENT for (i64 k = done; k < end; ++k) update_lane(memory[k], k);
    else for (i64 k = done; k < end; ++k) update_lane(memory[k * stride], k);
  }
}

// The atomics of a line, as `store_lanes` does its stores. If it `KeepsOld`, that is 0 in dead lanes.
template <i64 Extent, bool KeepsOld, class T, class Update, class Runs, class Aims>
AC_INLINE bool update_lanes(Program& program, int site, const Buffer& buffer, const T* values, T* old, Update update,
                            Runs runs, Aims aim) {
  const auto take = [&](Run run, i64 lane) AC_INLINED {
    T* const first = buffer.at<T>(run.offset);
    if (run.is_live) update_run<KeepsOld>(program, first, run.stride, values + lane, old + lane, run.length, update);
    else if (KeepsOld) fill(old + lane, run.length, T());
    return true;
  };
  constexpr i64 count = Extent < 64 ? Extent : 64;
  T dummy;
  for (i64 done = 0; (done = take_runs<Extent>(buffer, true, done, runs, take)) < Extent; done += count) {
    const i64 first = lesser(done, Extent - count);
    u64 addresses[count];
    if (aim_lanes(buffer, buffer.writable ? buffer.size() : 0, dummy, first, addresses, aim)) {
      PageLock lock(program);
      for (i64 k = done; k < first + count; ++k) {
        T* const element = reinterpret_cast<T*>(addresses[k - first]);
        T seen = T();
        if (element != &dummy) lock.cover(element), *element = update(seen = *element, values[k]);
        if constexpr (KeepsOld) old[k] = seen;
      }
      continue;
    }
    for (i64 k = done; k < first + count; ++k) {
      Aim lane = aim(0, k);
      const auto with_value = [&](T seen) AC_INLINED { return update(seen, values[k]); };
      old[k] = T();
      if (lane.is_live && !atomic(program, site, buffer, lane.offset, old[k], with_value)) return false;
    }
  }
  return true;
}

}  // namespace ac
