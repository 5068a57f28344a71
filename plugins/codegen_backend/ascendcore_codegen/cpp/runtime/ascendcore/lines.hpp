// Copies of lines whose bounds have been checked.
#pragma once

#include "scalars.hpp"

namespace ac {

constexpr i64 cache_line = 64;

// Fills whole cache lines, which are then not read from memory only to be overwritten.
template <class T, i64 Count> AC_INLINE void stream(const T (&from)[Count], T* to) {
#if defined(__AVX__)
  typedef f32 Vector __attribute__((vector_size(vector_bytes)));
  AC_UNROLLED for (u64 k = 0; k < sizeof from / sizeof(Vector); ++k)
    asm("vmovntps %1, %0" : "=m"(reinterpret_cast<Vector*>(to)[k]) : "v"(reinterpret_cast<const Vector*>(from)[k]));
#else
  __builtin_memcpy(to, from, sizeof from);
#endif
}

template <class T> __attribute__((noinline)) void fill(T* to, i64 count, T value) {
  for (i64 k = 0; k < count; ++k) to[k] = value;
}

// The C library's takes a path for lines of a few KiB that is slow on some CPUs.
AC_INLINE void copy_bytes(const void* from, void* to, i64 count) {
  if (count < vector_bytes) return void(__builtin_memcpy(to, from, count));
  for (i64 done = 0; done < count; done += vector_bytes) {
    const i64 at = lesser<i64>(done, count - vector_bytes);
    __builtin_memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, vector_bytes);
  }
}

// `count` may be 0 only for strides of 1.
template <class T>
__attribute__((noinline)) void copy_line(const T* from, i64 from_stride, T* to, i64 to_stride, i64 count) {
  if (from_stride == 1 && to_stride == 1) copy_bytes(from, to, count * sizeof(T));
  else if (from_stride == 0 && to_stride == 1) fill(to, count, *from);
  else if (from_stride == 2 && to_stride == 1) AC_INDEPENDENT for (i64 k = 0; k < count; ++k) to[k] = from[2 * k];
  else for (i64 k = 0; k < count; ++k) static_cast<volatile T*>(to)[k * to_stride] = from[k * from_stride];
}

}  // namespace ac
