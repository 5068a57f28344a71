// The ops on whole tensors, whose extents and strides are run-time values.
#pragma once

#include "dot.hpp"
#include "narrow.hpp"
#include "parallel.hpp"
#include "transpose.hpp"

namespace ac {

struct Axis {
  i64 extent, stride;
};

enum Use { loaded, stored };

// Whether an operand lies in its storage. The three sites are for a load, a store and a read-only array.
__attribute__((noinline)) inline bool is_usable(Program& program, int site, Use use, const Buffer& buffer, i64 base,
                                                const Axis* axes, int rank) {
  i64 lowest = base, highest = base;
  for (const Axis* axis = axes; axis < axes + rank; ++axis) {
    if (axis->extent <= 0) return true;
    (axis->stride < 0 ? lowest : highest) += (axis->extent - 1) * axis->stride;
  }
  const bool is_refused = use == stored && !buffer.writable;
  if (buffer.holds(lowest) && buffer.holds(highest) && !is_refused) return true;
  program.fails(site + use + is_refused, buffer.number, lowest < buffer.start ? lowest : highest);
  return false;
}

template <int Rank>
AC_INLINE bool is_usable(Program& program, int site, Use use, const Buffer& buffer, i64 base, const Axis (&axes)[Rank]) {
  return is_usable(program, site, use, buffer, base, axes, Rank);
}

// Stores the first `wanted` of the positions that sort a line. The best so far are a heap, with the worst on top.
template <bool Descending, class T>
__attribute__((noinline)) void argsort(const T* line, i64 step, i64 count, i32* out, i64 out_step, i64 wanted) {
  const auto precedes = [=](i32 a, i32 b) AC_INLINED {
    const T low = line[(Descending ? b : a) * step], high = line[(Descending ? a : b) * step];
    const bool is_less = (low < high) | ((high != high) & (low == low));
    return is_less | (((low == high) | ((low != low) & (high != high))) & (a < b));
  };
  const auto sink = [=](i32 position, i64 at, i64 size) {
    for (i64 child; (child = 2 * at + 1) < size; at = child) {
      child += child + 1 < size && precedes(out[child * out_step], out[(child + 1) * out_step]);
      if (!precedes(position, out[child * out_step])) break;
      out[at * out_step] = out[child * out_step];
    }
    out[at * out_step] = position;
  };
  for (i64 at = wanted - 1; at >= 0; --at) sink(at, at, wanted);
  for (i64 position = wanted; position < count; ++position)
    if (precedes(position, out[0])) sink(position, 0, wanted);
  for (i64 size = wanted - 1; size > 0; --size) {
    const i32 worst = out[0];
    sink(out[size * out_step], 0, size);
    out[size * out_step] = worst;
  }
}

template <class T> struct Strided {
  T* first;
  i64 row_stride, column_stride;

  AC_INLINE T& at(i64 row, i64 column) const { return first[row * row_stride + column * column_stride]; }
  AC_INLINE Strided from(i64 row, i64 column) const { return {&at(row, column), row_stride, column_stride}; }
};

// A product of any size, in blocks that stay in the cache. A block of factors is converted to `Wide` and multiplied
// by `Product`; the blocks' products are added up as `Total`.
template <class Factor, class Wide, class Total, class Out> class Blocked {
 public:
  // Each thread keeps a `Blocked` at the offset `workspace` of its scratch.
  __attribute__((noinline)) static void multiply(Program& program, i64 workspace, i64 m, i64 k, i64 n,
                                                 Strided<const Factor> lhs, Strided<const Factor> rhs, Strided<Out> out) {
    const i64 across = (n + width - 1) / width, blocks = (m + height - 1) / height * across;
    const i64 slots = 1 + m * k * n / (lanes * work_worth_a_thread);
    each_trip(program, blocks, slots, [=](Program& program, i64 block, i64) AC_INLINED {
      const i64 row = block / across * height, column = block % across * width;
      const i64 rows = lesser(height, m - row), columns = lesser(width, n - column);
      Blocked& own = *program.tile<Blocked>(workspace);
      own.fill(out.from(row, column), lhs.from(row, 0), rhs.from(0, column), rows, k, columns);
      program.is_cancelled(rows * k * columns / lanes);
    });
  }

 private:
  // A sum of `depth` products of i8 is exact in f32.
  static constexpr i64 height = 96, depth = 256, width = 256;
  static constexpr i64 lanes = vector_bytes / sizeof(Wide), panel = block_vectors * lanes;
  static constexpr bool is_converted = sizeof(Factor) != sizeof(Wide);

  AC_INLINE void fill(Strided<Out> out, Strided<const Factor> lhs, Strided<const Factor> rhs, i64 rows, i64 k, i64 columns) {
    for (i64 row = 0; row < rows; ++row)
      for (i64 column = 0; column < columns; column += panel)
        for (i64 lane = 0; lane < panel; ++lane) totals_[row][column + lane] = 0;
    for (i64 done = 0; done < k; done += depth) {
      const i64 steps = lesser(depth, k - done);
      const Strided<const Wide> left = widened(lhs.from(0, done), rows, steps);
      pack(rhs.from(done, 0), steps, columns);
      for (i64 column = 0; column < columns; column += panel) {
        if (columns - column > lanes) add_panel<panel>(left, rows, steps, column);
        else add_panel<lanes>(left, rows, steps, column);
      }
    }
    for (i64 row = 0; row < rows; ++row) convert(totals_[row], 1, &out.at(row, 0), out.column_stride, columns);
  }

  template <i64 Columns, i64 Rows = block_rows>
  AC_INLINE void add_panel(Strided<const Wide> left, i64 rows, i64 steps, i64 column, i64 row = 0) {
    for (; row + Rows <= rows; row += Rows) {
      alignas(vector_bytes) Wide sums[Rows][Columns];
      const Product<Wide> product{&left.at(row, 0), left.row_stride, left.column_stride, panels_[column / panel][0], panel,
                                  nullptr, sums[0], Rows, Columns, steps};
      product.template run<Rows, Columns>();
      _Pragma("GCC unroll 1") for (i64 line = 0; line < Rows; ++line)
        AC_INDEPENDENT for (i64 lane = 0; lane < Columns; ++lane) totals_[row + line][column + lane] += Total(sums[line][lane]);
    }
    if constexpr (Rows > 1) add_panel<Columns, Rows == block_rows ? 4 : 1>(left, rows, steps, column, row);
  }

  AC_INLINE Strided<const Wide> widened(Strided<const Factor> lhs, i64 rows, i64 steps) {
    if constexpr (is_converted) {
      for (i64 row = 0; row < rows; ++row) convert(&lhs.at(row, 0), lhs.column_stride, left_[row], 1, steps);
      return {left_[0], depth, 1};
    } else {
      return lhs;
    }
  }

  // Cuts the right block into panels with contiguous rows, and pads the last with zeros.
  AC_INLINE void pack(Strided<const Factor> rhs, i64 steps, i64 columns) {
    const bool is_turned = rhs.row_stride == 1 && rhs.column_stride != 1;
    for (i64 column = 0; column < columns; column += panel) {
      const i64 count = lesser(panel, columns - column);
      Wide(*const lines)[panel] = panels_[column / panel];
      Strided<const Factor> part = rhs.from(0, column);
      if (count < panel) __builtin_memset(lines, 0, steps * sizeof *lines);
      if (is_turned) {
        Factor* const turned = is_converted ? turned_[0] : reinterpret_cast<Factor*>(lines);
        transpose(part.first, part.column_stride, turned, panel, count, steps);
        if (!is_converted) continue;
        part = {turned, panel, 1};
      }
      for (i64 step = 0; step < steps; ++step) {
        if (count < panel || part.column_stride != 1) {
          convert(&part.at(step, 0), part.column_stride, lines[step], 1, count);
          continue;
        }
        const Factor* const line = &part.at(step, 0);
        AC_INDEPENDENT for (i64 lane = 0; lane < panel; ++lane) lines[step][lane] = as<Wide>(line[lane]);
      }
    }
  }

  template <class To, class From> static AC_INLINE To as(From x) {
    if constexpr (__is_enum(From)) return To(widen(x));
    else return To(x);
  }

  template <class From, class To>
  __attribute__((noinline)) static void convert(const From* from, i64 from_step, To* to, i64 to_step, i64 count) {
    if (from_step == 1 && to_step == 1) {
      AC_INDEPENDENT for (i64 k = 0; k < count; ++k) to[k] = as<To>(from[k]);
    } else {
      for (i64 k = 0; k < count; ++k) static_cast<volatile To*>(to)[k * to_step] = as<To>(from[k * from_step]);
    }
  }

  Wide panels_[width / panel][depth][panel], left_[height][depth];
  Total totals_[height][width];
  Factor turned_[depth][panel];
};

}  // namespace ac
