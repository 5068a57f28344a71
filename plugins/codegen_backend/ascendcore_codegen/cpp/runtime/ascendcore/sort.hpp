// A merge sort, with NaN last.
#pragma once

#include "scalars.hpp"

namespace ac {

// `spare` has room for as many elements as `line`.
template <class T> __attribute__((noinline)) void sort(T* line, T* spare, i64 size) {
  T *from = line, *to = spare;
  for (i64 run = 1; run < size; run *= 2, swap(from, to)) {
    for (i64 first = 0; first < size; first += 2 * run) {
      const i64 middle = min(first + run, size), end = min(first + 2 * run, size);
      i64 left = first, right = middle, out = first;
      while (left < middle && right < end) {
        const bool from_right = (from[right] < from[left]) | (from[left] != from[left]);
        to[out++] = from[from_right ? right : left];
        right += from_right, left += !from_right;
      }
      while (left < middle) to[out++] = from[left++];
      while (right < end) to[out++] = from[right++];
    }
  }
  if (from != line) __builtin_memcpy(line, from, size * sizeof(T));
}

}  // namespace ac
