// What a kernel sees of its launch.
#pragma once

#include "lookahead.hpp"

namespace ac {

// Offsets count elements from the argument's first one. Those from `start` up to `stop` are in its storage.
struct Buffer {
  void* first;
  i64 start, stop;
  i32 number;
  u8 element_size;
  bool writable;
  bool stable;  // the kernel writes to nothing that overlaps it
  bool streams;  // it is large and the kernel never reads it, so stores may pass the caches by

  AC_INLINE bool holds(i64 offset) const { return (offset >= start) & (offset < stop); }
  template <class T> AC_INLINE T* at(i64 offset) const { return static_cast<T*>(first) + offset; }
  AC_INLINE i64 byte(i64 offset) const { return i64(first) + offset * element_size; }
  AC_INLINE u64 size() const { return greater<i64>(0, stop - start); }
  AC_INLINE i64 bytes() const { return (stop - start) * element_size; }

  AC_INLINE Buffer with_size(u8 size) const {
    const i64 origin = i64(first) & -i64(size), low = (byte(start) + size - 1) / size, high = byte(stop) / size;
    const i64 before = origin / size;
    return {reinterpret_cast<void*>(origin), low - before, high - before, number, size, writable, stable, streams};
  }
};

union Argument {
  i64 integer;
  f64 real;
};

// Pages of memory share these by their address. Each has a cache line of its own.
struct alignas(64) Lock {
  static constexpr u64 count = 1024, bytes_covered = page;
  bool is_held;
};

// Launches on one thread share it. Those on several count themselves as its rivals, while they hold it.
struct alignas(64) SoloLock {
  bool is_held;
  int rivals;
};

AC_INLINE void acquire(bool& is_held, void (*wait)(const bool&)) {
  while (AC_UNLIKELY(__atomic_exchange_n(&is_held, true, __ATOMIC_SEQ_CST))) wait(is_held);
}
AC_INLINE void release(bool& is_held) { __atomic_store_n(&is_held, false, __ATOMIC_RELEASE); }

struct Program;
using Trip = void (*)(const void* body, Program&, i64 number, i64 slot);

struct Program {
  i32 id[3], grid[3];
  i32 core;  // -1 on the cube, or the number of a vector core
  const Argument* arguments;
  const Buffer* buffers;
  i64 buffer_count;
  char* scratch;
  Stride strides[predictors];
  Lookahead next_tiles[lookaheads], next_factors[lookaheads];
  Lock* locks;
  SoloLock* solo;  // null in a launch on several threads
  void (*wait_for_lock)(const bool& is_held);
  i64 work_until_poll;
  bool stopped;  // what the last of the three calls below returned
  // These come from the host, and return true if the program must stop.
  bool (*on_fault)(Program&, int site, const i64* values, int count);
  bool (*on_poll)(Program&);
  bool (*on_request)(Program&, int request, i64 value, const void* address);  // may wait for other cores
  i64 threads;  // how many it may use, through the next call
  void (*on_parallel)(Program&, i64 trips, i64 threads, Trip, const void* body);

  // Reports a fault, at a site that the emitter numbered. False if it is only a warning.
  template <class... Values> AC_INLINE bool fails(int site, Values... values) {
    const i64 row[] = {i64(values)..., 0};
    return on_fault(*this, site, row, sizeof...(values));
  }

  // Each trip of a loop calls this with a rough count of its operations.
  AC_INLINE bool is_cancelled(i64 work) { return AC_UNLIKELY((work_until_poll -= work) < 0) && on_poll(*this); }

  // An argument starts from its whole storage again, since a wider type may have lost bytes at the ends.
  AC_INLINE Buffer retyped(const Buffer& buffer, u8 size) const {
    return (buffer.number < 0 ? buffer : buffers[buffer.number]).with_size(size);
  }

  Buffer find_buffer(i64 address, u8 size) const {
    i64 k = 0;
    while (k < buffer_count - 1 && !within(address - buffers[k].byte(buffers[k].start), buffers[k].bytes())) ++k;
    return buffers[k].with_size(size);
  }

  template <class T> AC_INLINE T* tile(i64 offset) const { return reinterpret_cast<T*>(scratch + offset); }
};

// Python's `range`. It counts trips, so the index cannot wrap past `stop`.
template <class T> class range {
 public:
  AC_INLINE range(T start, T stop, T step) : index_(start), step_(step) {
    if (step > 0 && start < stop) trips_ = (u64(stop) - u64(start) - 1) / u64(step) + 1;
    if (step < 0 && stop < start) trips_ = (u64(start) - u64(stop) - 1) / (0 - u64(step)) + 1;
  }
  AC_INLINE i64 size() const { return trips_; }
  AC_INLINE range begin() const { return *this; }
  AC_INLINE u64 end() const { return 0; }
  AC_INLINE bool operator!=(u64 none) const { return trips_ != none; }
  AC_INLINE T operator*() const { return index_; }
  AC_INLINE void operator++() { index_ = T(u64(index_) + u64(step_)), --trips_; }

 private:
  T index_, step_;
  u64 trips_ = 0;
};

}  // namespace ac
