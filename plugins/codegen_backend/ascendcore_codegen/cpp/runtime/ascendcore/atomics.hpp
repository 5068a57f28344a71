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

// `count` neighbouring elements, each updated with its lane of `values`.
template <class T, class Update>
__attribute__((noinline)) void update_run(const Program& program, T* memory, const T* __restrict values,
                                          T* __restrict old, i64 count, Update update) {
  for (i64 done = 0, end; done < count; done = end) {
    const i64 left_in_page = Lock::bytes_covered - u64(memory + done) % Lock::bytes_covered;
    end = lesser<i64>(count, done + left_in_page / sizeof(T));
    PageLock lock(program, memory + done);
    AC_INDEPENDENT for (i64 k = done; k < end; ++k) memory[k] = update(old[k] = memory[k], values[k]);
  }
}

// The atomics of a line, at the places that `aim(lane)` gives. Dead lanes leave `old` as it is.
template <i64 Extent, class T, class Update, class Aims>
AC_INLINE bool update_lanes(Program& program, int site, const Buffer& buffer, const T* values, T* old, Update update,
                            Aims aim) {
  constexpr i64 count = lanes_at_once<Extent>;
  for (i64 done = 0; done < Extent; done += count) {
    const i64 first = lesser(done, Extent - count);
    Addresses<T, count> addresses;
    if (AC_UNLIKELY(!addresses.find(buffer, true, [&](i64 k) AC_INLINED { return aim(first + k); },
                                    [](i64) AC_INLINED { return 0; }))) {
      for (i64 k = done; k < first + count; ++k) {
        Aim lane = aim(k);
        const auto with_value = [&](T seen) AC_INLINED { return update(seen, values[k]); };
        old[k] = T();
        if (lane.is_live && !atomic(program, site, buffer, lane.offset, old[k], with_value)) return false;
      }
      continue;
    }
    const bool is_one_run = addresses.step_by(1);
    for (i64 k = done - first, end; k < count; k = end) {
      for (end = is_one_run ? count : k + 1; end < count && addresses.of[end] == addresses.of[end - 1] + sizeof(T);)
        ++end;
      if (addresses.of[k]) update_run(program, addresses.at(k), values + first + k, old + first + k, end - k, update);
    }
  }
  return true;
}

}  // namespace ac
