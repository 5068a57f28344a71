"""The cube's product of what L0A and L0B hold, and the way out of L0C."""

import functools
import operator

from ascendcore.diagnostics import require
from ascendcore.ir import DType, Values, op
from ascendcore.ir.dtypes import float16, float32, int8, int32, int64, uint8, uint64
from ascendcore.ops.instructions.copies import BIAS_BYTES
from ascendcore.ops.instructions.fractals import INDICES_IN_BYTE, SIDE, sparse_indices
from ascendcore.ops.instructions.handles import (
    BIAS_SPACE,
    BLOCK_BYTES,
    Global,
    Local,
    element,
    is_local,
    require_element,
    require_memory,
    require_same,
)
from ascendcore.ops.instructions.matrices import (
    ACCUMULATORS,
    FRACTAL,
    FRACTAL_BYTES,
    Block,
    Factor,
    Matrix,
    Place,
    each_block,
    in_hf32,
    needs_scale,
    nz,
    product,
    requantized,
    rounded_up,
    row_major,
    zn,
    zz,
)
from ascendcore.ops.instructions.numbers import Num, demand, fields_in_range, in_chunks, in_range, num
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.repeats import MAX_STRIDE
from ascendcore.ops.instructions.sync import use_pipe
from ascendcore.ops.instructions.vector import relu
from ascendcore.ops.onchip import BIAS_TABLE

_EXTENT, _WORD = (0, 4095), (0, MAX_STRIDE)
_GROUP = 4
"""Of the rows of a sparse matrix."""
_ROW_BYTES = FRACTAL * float32.size
"""Of a fractal in L0C."""

_SCALAR_MODES: dict[str, tuple[tuple[DType, DType], ...]] = {
    "DEQF16": ((int32, float16),),
    "QF322B8_PRE": ((float32, int8), (float32, uint8)),
    "REQ8": ((int32, int8), (int32, uint8)),
}
_MODES = {
    "NoQuant": ((float32, float32), (int32, int32)),
    "F322F16": ((float32, float16),),
    **_SCALAR_MODES,
    **{f"V{mode}": pairs for mode, pairs in _SCALAR_MODES.items()},
}
"""What each converts. One that starts with V has a scale for each column."""


@op(reads=("dst", "lhs", "rhs", "bias"), writes=("dst",), observable=True)
def mmad(
    dst: Local, lhs: Local, rhs: Local, bias: Local, sizes: Values, start: Values, hf32: Values, is_sparse: bool
) -> None:
    """Sets a matrix in L0C to the product of those in L0A and L0B, each in the order of its memory, plus a start.

    `sizes` is M, N and K. With one row, `lhs` is a plain vector. `start` says whether the sum starts from a row in the
    bias table, at `bias` or else at address 0, and not from `dst`; and whether it starts from 0 after all. `hf32` says
    whether float32 factors keep 11 bits of fraction, and whether their ties then go away from zero.

    If it `is_sparse`, `rhs` has two of every four rows of each column, and the indices of `load_sparse` say which.
    """
    for name, tensor, memory in (("dst", dst, "L0C"), ("fm", lhs, "L0A"), ("filter", rhs, "L0B")):
        require_memory(name, tensor, memory)
    require_element("fm", lhs, (int8,) if is_sparse else tuple(ACCUMULATORS))
    require_same(lhs, rhs)
    require_element(f"the product of {element(lhs)}", dst, (ACCUMULATORS[element(lhs)],))
    if bias:
        require_memory("bias", bias, BIAS_TABLE)
        require_same(dst, bias)


def _spread(dense: Matrix, which: int) -> Factor:
    """A sparse matrix at its full height, with only the first or the second element of each four rows."""
    indices = sparse_indices(dense.operand.space)

    def load(block: Block) -> Num:
        row, column = block.lanes()
        kept = row // _GROUP * 2 + which
        place, live = dense.place(kept, column), (kept < dense.height) & (column < dense.width)
        byte = indices.load((dense.operand.address + place) // INDICES_IN_BYTE, live).to(int64)
        index = (byte >> place % INDICES_IN_BYTE * 2) & 3
        return dense.operand.load(place, live & (index + which).eq(row % _GROUP))

    return load


@mmad.default
def _multiply_fractals(
    dst: Local, lhs: Local, rhs: Local, bias: Local, sizes: Values, start: Values, hf32: Values, is_sparse: bool
) -> None:
    use_pipe("M")
    m, n, k = fields_in_range(sizes, m=_EXTENT, n=_EXTENT, k=_EXTENT)
    runs, (has_bias, is_fresh) = (m * n * k).ne(0), map(Num, start)
    m, n, k = (runs.where(extent, 0) for extent in (m, n, k))
    left, right = (Operand.of(*named).aligned(FRACTAL_BYTES) for named in (("fm", lhs), ("filter", rhs)))
    in_fractals = zz(left.block, k.ceil_div(left.block))
    a = Matrix(left, m, k, lambda row, column: m.eq(1).where(column, in_fractals(row, column))).checked()
    demand(m.ne(1) | (not is_sparse), "bad-operand", "a sparse product needs more than one row")
    b = Matrix(right, k.ceil_div(2) if is_sparse else k, n, zn(right.block, n.ceil_div(FRACTAL))).checked()
    target = Operand.of("dst", dst).aligned(FRACTAL * _ROW_BYTES)
    c = Matrix(target, m, rounded_up(n, FRACTAL), nz(FRACTAL, rounded_up(m, FRACTAL) * FRACTAL)).checked()
    table = Operand.of("bias", bias).aligned(BIAS_BYTES) if bias else Operand.whole(target.dtype, BIAS_SPACE)
    row = Matrix(table, num(1), (has_bias & ~is_fresh).where(n, 0), row_major(0)).checked()

    def rounded(matrix: Matrix) -> Factor:
        return lambda block: in_hf32(matrix.load(block), *map(Num, hf32))

    def visit(block: Block) -> None:
        parts = [_spread(b, 0), _spread(b, 1)] if is_sparse else [rounded(b)]
        total = functools.reduce(operator.add, (product(rounded(a), part, left.dtype, k, block) for part in parts))
        if is_fresh.known != 1:
            earlier = c.load(block, ~has_bias & ~is_fresh)
            total += has_bias.where(row.load(block.columns), earlier)
        c.store(block, total)

    each_block(m, c.width, SIDE, visit)


@op(reads=("src", "scales"), writes=("dst",), observable=True)
def copy_accumulator(
    dst: Global | Local, src: Local, scales: Local, mode: str, is_row_major: bool, sizes: Values, combine: str | None
) -> None:
    """Copies matrices from L0C to global memory or L1, through a ReLU if asked, and converts them as `mode` says.

    `sizes` has the other fields of the device's FixpipeParamsV220, in the order of its constructor. Unless it
    `is_row_major`, `dst` gets strips of 16 columns: of 32 for 8 bits, and of 8 if channels are split. `combine` is as
    for `data_copy`.
    """
    require_memory("src", src, "L0C")
    require_memory("dst", dst, "GM", "L1")
    pair = element(src), element(dst)
    fitting = " or ".join(name for name, pairs in _MODES.items() if pair in pairs)
    require(fitting, "fixpipe cannot convert {} to {}".format(*pair))
    require(pair in _MODES.get(mode, ()), "from {} to {}, quant_pre must be {}, not {}".format(*pair, fitting, mode))
    require(not (is_local(dst) and mode == "NoQuant"), "on the way to L1, fixpipe must convert to float16 or 8 bits")
    require(not (is_local(dst) and (is_row_major or combine)), "L1 gets the order NZ, and no atomic update")
    require(bool(scales) == mode.startswith("V"), f"quant_pre {mode} takes {'no' if scales else 'a'} tensor of scales")
    if scales:
        require_memory("cbuf_workspace", scales, "L1")
        require_element("cbuf_workspace", scales, (uint64,))


def _strips(dtype: DType, n: Num, stride: Num, splits: Num) -> Place:
    width = splits.where(FRACTAL // 2, max(FRACTAL, BLOCK_BYTES // dtype.size))
    unit = splits.where(FRACTAL // 2, FRACTAL)
    demand((n % unit).eq(0), "bad-operand", "for the order NZ, n_size must be a multiple of {}, not {}", unit, n)
    strip = stride * (BLOCK_BYTES // dtype.size)
    if dtype.size > 1:
        return nz(width, strip)
    # Two strips merge into one, and an odd one at the end stays narrow.
    return lambda row, column: nz(width, strip, (column < n // width * width).where(width, FRACTAL))(row, column)


@copy_accumulator.default
def _convert_and_copy(
    dst: Global | Local, src: Local, scales: Local, mode: str, is_row_major: bool, sizes: Values, combine: str | None
) -> None:
    use_pipe("FIX")
    n, m, src_stride, dst_stride, has_relu = fields_in_range(
        sizes[:5], n_size=_EXTENT, m_size=(0, 8192) if is_row_major else _WORD, src_stride=_WORD,
        dst_stride=(1, 2**32 - 1), relu_en=(0, 1),
    )  # fmt: skip
    count, src_step, dst_step = fields_in_range(sizes[6:9], nd_num=_WORD, src_nd_stride=(0, 512), dst_nd_stride=_WORD)
    word, dtype = Num(sizes[5]), element(dst)
    may_split = dtype is float32 and not is_row_major
    splits = in_range("is_channel_split, which is for float32 in the order NZ,", sizes[9], 0, int(may_split)).ne(0)
    place = row_major(dst_stride) if is_row_major else _strips(dtype, n, dst_stride, splits)
    target, source = Operand.of("dst", dst), Operand.of("src", src).aligned(_ROW_BYTES)
    words = Matrix(Operand.of("cbuf_workspace", scales), num(1), n, row_major(0)).checked() if scales else None

    def one_matrix(number: Num) -> None:
        given = Matrix(source.moved(number * src_step * FRACTAL**2), m, n, nz(FRACTAL, src_stride * FRACTAL)).checked()
        wanted = Matrix(target.moved(number * dst_step), m, n, place).checked()

        def visit(block: Block) -> None:
            tile = given.load(block)
            tile = has_relu.eq(0).where(tile, relu(tile))
            if needs_scale(source.dtype, dtype):
                tile = requantized(tile, words.load(block.columns) if words else word, dtype)
            wanted.store(block, tile, True, combine)

        each_block(m, n, SIDE, visit)

    in_chunks(count if is_row_major else num(1), 1, one_matrix)
