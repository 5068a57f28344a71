// A bitonic sort on vectors of integer keys, with NaN last.
#pragma once

#include "scalars.hpp"

namespace ac {

// `Key` is a signed integer, at least as wide as `T`.
template <class T, class Key> class Sorter {
 public:
  // `keys` is aligned. Its `room` is a power of two, which is at least `size` and at least one vector.
  __attribute__((noinline)) static void sort(T* line, i64 size, Key* keys, i64 room) {
    for (i64 k = 0; k < size; ++k) keys[k] = key_of(line[k]);
    for (i64 k = size; k < room; ++k) keys[k] = greatest<Key>;
    Vector* const vectors = reinterpret_cast<Vector*>(keys);
    const i64 count = room / lanes;
    for (i64 k = 0; k < count; ++k) vectors[k] = sorted<lanes>(vectors[k]);
    for (i64 run = 2; run <= count; run *= 2)
      for (i64 first = 0; first < count; first += run) merge_halves(vectors + first, run);
    for (i64 k = 0; k < size; ++k) line[k] = value_of(keys[k]);
  }

 private:
  typedef Key Vector __attribute__((vector_size(vector_bytes)));
  static constexpr int lanes = vector_bytes / sizeof(Key);
  static constexpr Key bias = is_signed<T> ? 0 : least<Key>;

  // The bits of a negative float rise as it falls.
  static AC_INLINE Key unfolded(Key bits) { return bits < 0 ? bits ^ greatest<Key> : bits; }

  static AC_INLINE Key key_of(T value) {
    if constexpr (is_float<T>) return unfolded(bitcast<Key>(value) & blend(value != value, greatest<Key>, Key(-1)));
    else return Key(value) ^ bias;
  }

  static AC_INLINE T value_of(Key key) {
    if constexpr (is_float<T>) return bitcast<T>(unfolded(key));
    else return T(key ^ bias);
  }

  static AC_INLINE Vector numbers() {
    Vector each{};
    _Pragma("GCC unroll 16") for (int k = 0; k < lanes; ++k) each[k] = k;
    return each;
  }

  // Lane `k` gets lane `k ^ Mask`.
  template <int Mask> static AC_INLINE Vector partners(Vector keys) {
#if defined(__clang__)
    Vector others;
    _Pragma("unroll") for (int k = 0; k < lanes; ++k) others[k] = keys[k ^ Mask];
    return others;
#else
    return __builtin_shuffle(keys, numbers() ^ Mask);
#endif
  }

  static AC_INLINE void order(Vector& low, Vector& high) {
    const Vector least = low < high ? low : high;
    high = low < high ? high : low, low = least;
  }

  template <int Mask> static AC_INLINE Vector exchanged(Vector low) {
    Vector high = partners<Mask>(low);
    order(low, high);
    return numbers() < (numbers() ^ Mask) ? low : high;
  }

  // Sorts each run of lanes, if it is bitonic.
  template <int Run> static AC_INLINE Vector cleaned(Vector keys) {
    if constexpr (Run == 1) return keys;
    else return cleaned<Run / 2>(exchanged<Run / 2>(keys));
  }

  template <int Run> static AC_INLINE Vector sorted(Vector keys) {
    if constexpr (Run == 1) return keys;
    else return cleaned<Run / 2>(exchanged<Run - 1>(sorted<Run / 2>(keys)));
  }

  static AC_INLINE void merge_halves(Vector* run, i64 count) {
    for (i64 low = 0, high = count - 1; low < high; ++low, --high) {
      Vector mirrored = partners<lanes - 1>(run[high]);
      order(run[low], mirrored);
      run[high] = partners<lanes - 1>(mirrored);
    }
    for (i64 gap = count / 4; gap > 0; gap /= 2)
      for (i64 first = 0; first < count; first += 2 * gap)
        for (i64 k = first; k < first + gap; ++k) order(run[k], run[k + gap]);
    for (i64 k = 0; k < count; ++k) run[k] = cleaned<lanes>(run[k]);
  }
};

}  // namespace ac
