// Transposes matrices in blocks that fit the vector registers.
#pragma once

#include "lines.hpp"

namespace ac {

// to[column, row] = from[row, column]. The two must not overlap.
template <class T>
__attribute__((noinline)) void transpose_bits(const T* from, i64 from_stride, T* to, i64 to_stride, i64 rows,
                                              i64 columns) {
  typedef T Vector __attribute__((vector_size(8 * sizeof(T)), aligned(sizeof(T))));
  const i64 whole_rows = rows & -8, whole_columns = columns & -8;
  for (i64 row = 0; row < whole_rows; row += 8) {
    for (i64 column = 0; column < whole_columns; column += 8) {
      Vector lines[4][8];
      if (column * sizeof(T) % cache_line == 0)  // rows past the end are often those of the next tile
        AC_UNROLLED for (int k = 16; k < 24; ++k) prefetch(u64(from) + ((row + k) * from_stride + column) * sizeof(T));
      AC_UNROLLED for (int k = 0; k < 8; ++k)
        lines[0][k] = *reinterpret_cast<const Vector*>(from + (row + k) * from_stride + column);
      // Three perfect shuffles of 64 elements swap the halves of their index.
      AC_UNROLLED for (int round = 0; round < 3; ++round) {
        AC_UNROLLED for (int k = 0; k < 4; ++k) {
          const Vector a = lines[round][k], b = lines[round][k + 4];
          lines[round + 1][2 * k] = Vector{a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
          lines[round + 1][2 * k + 1] = Vector{a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
        }
      }
      AC_UNROLLED for (int k = 0; k < 8; ++k)
        *reinterpret_cast<Vector*>(to + (column + k) * to_stride + row) = lines[3][k];
    }
  }
  for (i64 column = whole_columns; column < columns; ++column)
    copy_apart(from + column, from_stride, to + column * to_stride, 1, whole_rows);
  for (i64 row = whole_rows; row < rows; ++row) copy_apart(from + row * from_stride, 1, to + row, to_stride, columns);
}

template <class T>
AC_INLINE void transpose(const T* from, i64 from_stride, T* to, i64 to_stride, i64 rows, i64 columns) {
  transpose_bits(reinterpret_cast<const Bits<T>*>(from), from_stride, reinterpret_cast<Bits<T>*>(to), to_stride, rows,
                 columns);
}

}  // namespace ac
