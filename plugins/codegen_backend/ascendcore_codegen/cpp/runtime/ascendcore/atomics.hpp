// Atomic updates of any type, by compare-and-swap on its bits.
#pragma once

#include "memory.hpp"

namespace ac {

// Replaces an element by `update` of it, and leaves what it was in `old`. False if the program must stop.
template <class T, class Update>
AC_INLINE bool atomic(Program& program, int site, const Buffer& buffer, i64 offset, T& old, Update update) {
  if (!is_writable(buffer, offset)) return !fails_to_write(program, site, buffer, offset);
  auto* const element = buffer.at<decltype(bits(old))>(offset);
  auto seen = __atomic_load_n(element, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(element, &seen, bits(T(update(bitcast<T>(seen)))), true, __ATOMIC_SEQ_CST,
                                      __ATOMIC_RELAXED)) {
  }
  old = bitcast<T>(seen);
  return true;
}

}  // namespace ac
