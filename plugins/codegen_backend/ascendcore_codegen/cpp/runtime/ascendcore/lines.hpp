// Copies of lines whose bounds have been checked.
#pragma once

#include "scalars.hpp"

namespace ac {

constexpr i64 cache_line = 64;

AC_INLINE void prefetch(u64 first, int bytes = 1) {
  AC_UNROLLED for (int k = 0; k < bytes; k += cache_line) __builtin_prefetch(reinterpret_cast<void*>(first + k));
}

// For a loop that moves a long line and computes nothing. The CPU's own prefetcher starts anew at each page.
constexpr i64 page = 4096, long_line = page / 2;
AC_INLINE void prefetch_next_page(const void* place, int bytes = 1) { prefetch(u64(place) + page, bytes); }

// If it `streams`, it must fill whole cache lines, which are then not read from memory only to be overwritten.
template <class T, i64 Count> AC_INLINE void put(const T (&from)[Count], T* to, bool streams) {
#if defined(__AVX__)
  // `convert_line` writes f16 by half vectors, and a load that spans two recent stores must wait for both to finish.
  constexpr u64 bytes = __is_same(T, f16) ? vector_bytes / 2 : vector_bytes;
  typedef f32 Vector __attribute__((vector_size(bytes), aligned(1)));
  if constexpr (sizeof from % bytes == 0) {
    AC_UNROLLED for (u64 k = 0; k < sizeof from / bytes; ++k) {
      const Vector lanes = reinterpret_cast<const Vector*>(from)[k];
      if (streams) asm("vmovntps %1, %0" : "=m"(reinterpret_cast<Vector*>(to)[k]) : "v"(lanes));
      else reinterpret_cast<Vector*>(to)[k] = lanes;
    }
    return;
  }
#endif
  __builtin_memcpy(to, from, sizeof from);
}

// A small tile as vectors, which a compiler can keep in registers from one trip of a loop to the next.
template <class T, i64 Count> class Registers {
 public:
  AC_INLINE explicit Registers(const T* tile) { load(tile); }

  AC_INLINE void load(const T* tile) { move(vectors_, reinterpret_cast<const Vector*>(tile)); }
  AC_INLINE void store(T* tile) const { move(reinterpret_cast<Vector*>(tile), vectors_); }

 private:
  typedef T Vector __attribute__((vector_size(vector_bytes)));
  static constexpr int count = Count * sizeof(T) / vector_bytes;

  template <int K = 0> static AC_INLINE void move(Vector* to, const Vector* from) {
    if constexpr (K < count) to[K] = from[K], move<K + 1>(to, from);
  }

  Vector vectors_[count];
};

// Up to a vector's bytes, as two moves that may overlap.
template <i64 Size = vector_bytes / 2> AC_INLINE void copy_few_bytes(const char* from, char* to, i64 count) {
  if constexpr (Size > 0) {
    if (count < Size) return copy_few_bytes<Size / 2>(from, to, count);
    __builtin_memcpy(to, from, Size), __builtin_memcpy(to + (count - Size), from + (count - Size), Size);
  }
}

// The C library's takes a path for lines of a few KiB that is slow on some CPUs. With a `Step` of 0, `from` is one
// vector, which is repeated.
template <i64 Step = 1> AC_INLINE void copy_bytes(const void* source, void* target, i64 count) {
  const char* const from = static_cast<const char*>(source);
  char* const to = static_cast<char*>(target);
  if (count < vector_bytes) return copy_few_bytes(from, to, count);
  const i64 last = count - vector_bytes;
  for (i64 at = 0; at < last; at += vector_bytes) {
    if (Step && count >= long_line) prefetch_next_page(from + at);
    __builtin_memcpy(to + at, from + at * Step, vector_bytes);
  }
  __builtin_memcpy(to + last, from + last * Step, vector_bytes);
}

template <class T> AC_INLINE void fill_inline(T* to, i64 count, T value) {
  T repeated[vector_bytes / sizeof(T)];
  for (T& each : repeated) each = value;
  copy_bytes<0>(repeated, to, count * sizeof(T));
}

template <class T> __attribute__((noinline)) void fill(T* to, i64 count, T value) { fill_inline(to, count, value); }

// One element at a time, in order. A vector gather or scatter would be slower.
template <class T> AC_INLINE void copy_apart(const T* from, i64 from_stride, T* to, i64 to_stride, i64 count) {
  AC_UNROLLED for (i64 k = 0; k < count; ++k) static_cast<volatile T*>(to)[k * to_stride] = from[k * from_stride];
}

// These two copy the lanes of one cache line, from and to every other element of two. Both may reach the last gap.
template <class T> AC_INLINE void copy_from_pairs(const T* from, T* to) {
  typedef Bits<T> Vector __attribute__((vector_size(8 * sizeof(T)), aligned(sizeof(T))));
  AC_UNROLLED for (u64 k = 0; k < cache_line / sizeof(T); k += 8) {
    const Vector a = *(Vector*)(from + 2 * k), b = *(Vector*)(from + 2 * k + 8);
    *(Vector*)(to + k) = Vector{a[0], a[2], a[4], a[6], b[0], b[2], b[4], b[6]};
  }
}

template <class T> AC_INLINE void copy_to_pairs(const T* from, T* to) {
#if defined(__AVX512BW__)  // only a masked store leaves the gaps alone, which another thread may be writing
  if constexpr (sizeof(T) < 8) {
    typedef Bits<T> Half __attribute__((vector_size(cache_line / 2), aligned(sizeof(T))));
    typedef typename Unsigned<2 * sizeof(T)>::type Pairs __attribute__((vector_size(cache_line), aligned(sizeof(T))));
    constexpr u64 even_bytes = ~u64(0) / ((1 << sizeof(T)) + 1);
    AC_UNROLLED for (int k = 0; k < 2; ++k) {
      const Pairs pairs = __builtin_convertvector(((Half*)from)[k], Pairs);
      asm("vmovdqu8 %1, %0%{%2%}" : "+m"(((Pairs*)to)[k]) : "v"(pairs), "Yk"(even_bytes));
    }
    return;
  }
#endif
  copy_apart(from, 1, to, 2, cache_line / sizeof(T));
}

// `count` may be 0 only for strides of 1.
template <class T>
__attribute__((noinline)) void copy_line(const T* from, i64 from_stride, T* to, i64 to_stride, i64 count) {
  if (from_stride == 1 && to_stride == 1) return copy_bytes(from, to, count * sizeof(T));
  if (from_stride == 0 && to_stride == 1) return fill(to, count, *from);
  constexpr i64 lanes = cache_line / sizeof(T);
  i64 done = 0;
  for (; from_stride == 2 && to_stride == 1 && done + lanes < count; done += lanes)
    prefetch_next_page(from + 2 * done, 2 * cache_line), copy_from_pairs(from + 2 * done, to + done);
  for (; from_stride == 1 && to_stride == 2 && done + lanes < count; done += lanes)
    prefetch_next_page(to + 2 * done, 2 * cache_line), copy_to_pairs(from + done, to + 2 * done);
  copy_apart(from + done * from_stride, from_stride, to + done * to_stride, to_stride, count - done);
}

}  // namespace ac
