"""The copies that put a matrix into the cube's order, and take it to L0A and L0B.

A fractal is 512 bytes: 16 rows of one block each.
"""

from ascendcore.diagnostics import Refusal
from ascendcore.ir import TileType, Value, Values, op
from ascendcore.ir.dtypes import Space, float16, float32, int8, int16, int32, uint8, uint16, uint32
from ascendcore.ops._rules import require_type
from ascendcore.ops.instructions.handles import (
    BLOCK_BYTES,
    Global,
    Local,
    element,
    is_local,
    memory_of,
    require_element,
    require_memory,
    require_same,
)
from ascendcore.ops.instructions.matrices import (
    FRACTAL,
    FRACTAL_BYTES,
    Block,
    Matrix,
    each_block,
    nz,
    rounded_up,
    row_major,
    zn,
    zz,
)
from ascendcore.ops.instructions.numbers import Num, chunk_size, demand, fields_in_range, grid, in_chunks, num, values
from ascendcore.ops.instructions.operands import Operand, on_stack
from ascendcore.ops.instructions.repeats import MAX_REPEATS, MAX_STRIDE
from ascendcore.ops.instructions.sync import use_pipe

SIDE = 128
"""Of the blocks in which a matrix moves."""
INDICES_IN_BYTE = 4
_WIDE = (int16, uint16, float16, int32, uint32, float32)
_ELEMENTS = (int8, uint8, *_WIDE)
_USUAL_REPEATS = 16
_WORD, _BYTE, _SHORT = (0, MAX_STRIDE), (0, 255), (0, 32767)


def _unit(tensor: Local) -> int:
    """The bytes in which the cube's memories are addressed."""
    return FRACTAL_BYTES if memory_of(tensor) in ("L0A", "L0B") else BLOCK_BYTES


def _copy(target: Matrix, source: Matrix, combine: str | None = None) -> None:
    target, source = target.checked(), source.checked()
    each_block(target.height, target.width, SIDE, lambda block: target.store(block, source.load(block), True, combine))


@op(reads=("src",), writes=("dst",), observable=True)
def copy_nd_to_nz(dst: Local, src: Global, sizes: Values) -> None:
    """Copies row-major matrices as strips of one block's width. The last strip is filled up with zeros.

    `sizes` has the fields of the device's Nd2NzParams in order.
    """
    if (memory_of(src), memory_of(dst)) == ("UB", "L1") or (memory_of(dst), element(dst).size) == ("UB", 4):
        raise Refusal(f"this copy of {element(dst)} to NZ in {memory_of(dst)} is not built", code="unsupported")
    require_memory("src", src, "GM")
    require_memory("dst", dst, "L1", "UB")
    require_element("dst", dst, _ELEMENTS)
    require_same(dst, src)


@copy_nd_to_nz.default
def _into_strips(dst: Local, src: Global, sizes: Values) -> None:
    use_pipe("MTE2")
    count, height, width, src_step, pitch, strip, row, dst_step = fields_in_range(
        sizes, nd_num=(0, 4095), n_value=(0, 16384), d_value=_WORD, src_nd_matrix_stride=_WORD,
        src_d_value=(1, MAX_STRIDE), dst_nz_c0_stride=(1, 16384), dst_nz_n_stride=(1, 16384),
        dst_nz_matrix_stride=_WORD,
    )  # fmt: skip
    target, source = Operand.of("dst", dst), Operand.of("src", src)
    block, place = target.block, nz(target.block, strip * target.block, row * target.block)
    in_chunks(count, 1, lambda k: _copy(
        Matrix(target.moved(k * dst_step), height, rounded_up(width, block), place),
        Matrix(source.moved(k * src_step), height, width, row_major(pitch)),
    ))  # fmt: skip


@op(reads=("src",), writes=("dst",), observable=True)
def copy_nz_to_nd(dst: Global, src: Local, sizes: Values, combine: str | None) -> None:
    """Copies matrices that lie in strips of 16 columns as row-major ones. `combine` is as for `data_copy`.

    `sizes` has the fields of the device's Nz2NdParamsFull in order.
    """
    require_memory("dst", dst, "GM")
    require_memory("src", src, "UB")
    require_element("dst", dst, _WIDE)
    require_same(dst, src)


@copy_nz_to_nd.default
def _out_of_strips(dst: Global, src: Local, sizes: Values, combine: str | None) -> None:
    use_pipe("MTE3")
    count, height, width, src_step, strip, pitch, dst_step = fields_in_range(
        sizes, nd_num=(0, 4095), n_value=(1, 8192), d_value=(1, 8192), src_nd_matrix_stride=(0, 512),
        src_n_stride=(0, 4096), dst_d_stride=(1, MAX_STRIDE), dst_nd_matrix_stride=_WORD,
    )  # fmt: skip
    demand((width % FRACTAL).eq(0), "bad-operand", f"d_value must be a multiple of {FRACTAL}, not {{}}", width)
    target, source = Operand.of("dst", dst), Operand.of("src", src)
    in_chunks(count, 1, lambda k: _copy(
        Matrix(target.moved(k * dst_step), height, width, row_major(pitch)),
        Matrix(source.moved(k * src_step * FRACTAL**2), height, width, nz(FRACTAL, strip * FRACTAL)),
        combine,
    ))  # fmt: skip


@op(reads=("src",), writes=("dst",), observable=True)
def load_fractals(dst: Local, src: Global | Local, by_squares: bool, sizes: Values, transposes: Value) -> None:
    """Copies a fractal for each repeat, and if it `transposes` swaps its rows and columns.

    With `by_squares`, a repeat takes the one or two fractals that make a square. `sizes` is the first fractal or
    square, the repeats, their stride in `src`, their gap in `dst`, the gap in `dst` between the fractals of a square,
    and whether `src` is read downward.
    """
    require_memory("src", src, "L1", *["GM"] * (not by_squares))
    require_memory("dst", dst, "L0A", "L0B", *["L1"] * (not is_local(src)))
    require_element("dst", dst, _ELEMENTS)
    require_same(dst, src)


@load_fractals.default
def _move_fractals(dst: Local, src: Global | Local, by_squares: bool, sizes: Values, transposes: Value) -> None:
    use_pipe("MTE1" if is_local(src) else "MTE2")
    start, count, stride, gap, inner_gap, descends = fields_in_range(
        sizes, start_index=_WORD, repeat_times=_BYTE, src_stride=_WORD, dst_gap=_WORD, dst_frac_gap=_WORD,
        addr_mode=(0, 1),
    )  # fmt: skip
    target, swaps = Operand.of("dst", dst).aligned(_unit(dst)), Num(transposes)
    block, fractal = target.block, FRACTAL * target.block
    if not by_squares:
        text = "if_transpose works only on elements of 16 bits, from L1"
        may_swap = block == FRACTAL and is_local(src)
        demand(~swaps | may_swap, "bad-operand", text, hint="use load_data_with_transpose")
        swaps &= may_swap
        demand(descends.eq(0) | (memory_of(dst) == "L1"), "bad-operand", "addr_mode works only on the way to L1")
    shape = (max(block, FRACTAL),) * 2 if by_squares else (FRACTAL, block)
    size, step = shape[0] * shape[1], descends.eq(0).where(stride, -stride)
    last = start + (count - 1) * step
    demand(count.eq(0) | (last >= 0), "out-of-bounds", "the last repeat has the index {} in src", last)
    source = Operand.of("src", src).checked((count > 0).where((start.max(last) + 1) * size, 0))
    second = (inner_gap + 1) * (size // fractal - 1)
    target = target.checked((count > 0).where(((count - 1) * (gap + 1) + second + 1) * fractal, 0))
    height = chunk_size(count, _USUAL_REPEATS, MAX_REPEATS)

    def place(row: Num, column: Num, next_fractal: Num) -> Num:
        return (row // FRACTAL + column // block) * next_fractal * fractal + row % FRACTAL * block + column % block

    def some(first: Num) -> None:
        repeat, row, column = grid(height, *shape)
        repeat += first
        live, inner = repeat < count, swaps.where(place(column, row, num(1)), place(row, column, num(1)))
        tile = source.load((start + repeat * step) * size + inner, live)
        target.store(repeat * (gap + 1) * fractal + place(row, column, inner_gap + 1), tile, live)

    in_chunks(count, height, some)


@op(reads=("src",), writes=("dst",), observable=True)
def load_patches(dst: Local, src: Local, sizes: Values, padding: Value) -> None:
    """Copies a part of the matrix that has a row for each position of a filter in an image (im2col).

    The image is in the order C1HWC0, and a row in the order of C1, the filter's height and width, and C0. `sizes` has
    the other fields of the device's LoadData3DParamsV2 in order. L0B gets the matrix in its own order, and L0A gets it
    or its transpose.
    """
    require_memory("src", src, "L1")
    require_memory("dst", dst, "L0A", "L0B")
    require_element("dst", dst, (*[int8, uint8] * (memory_of(dst) == "L0A"), float16, int32, uint32, float32))
    require_same(dst, src)
    require_type("the padding value", TileType(element(dst)), padding)


@load_patches.default
def _image_to_columns(dst: Local, src: Local, sizes: Values, padding: Value) -> None:
    use_pipe("MTE1")
    left, right, top, _ = fields_in_range(sizes[:4], left=_BYTE, right=_BYTE, top=_BYTE, bottom=_BYTE)
    height, width, channels, columns, rows, first_column, first_row = fields_in_range(
        sizes[4:11], l1_h=_SHORT, l1_w=_SHORT, channel_size=_WORD, k_extension=_WORD, m_extension=_WORD,
        k_start_pt=_WORD, m_start_pt=_SHORT,
    )  # fmt: skip
    step_w, step_h, filter_w, filter_h, dilation_w, dilation_h, swaps, is_wide, is_tall, _ = fields_in_range(
        sizes[11:], stride_w=(1, 63), stride_h=(1, 63), filter_w=_BYTE, filter_h=_BYTE, dilation_filter_w=_BYTE,
        dilation_filter_h=_BYTE, en_transpose=(0, int(element(dst).size > 1)), filter_size_w=(0, 1),
        filter_size_h=(0, 1), f_matrix_ctrl=(0, 0),
    )  # fmt: skip
    target, filter_w, filter_h = (
        Operand.of("dst", dst).aligned(FRACTAL_BYTES),
        filter_w + is_wide * 256,
        filter_h + is_tall * 256,
    )
    block, taps = target.block, filter_w * filter_h
    runs = (height * width * channels * taps * columns * rows).ne(0)
    demand(
        (channels % block).eq(0),
        "unsupported",
        f"a channel_size of {{}}, no multiple of {block}, is not built",
        channels,
    )
    demand(
        (first_column % block).eq(0), "bad-operand", f"k_start_pt must be a multiple of {block}, not {{}}", first_column
    )
    text = "k_start_pt and k_extension reach column {}, and the filter has {} elements"
    demand(
        ~runs | (first_column + columns <= channels * taps),
        "bad-operand",
        text,
        first_column + columns,
        channels * taps,
    )
    across = ((width + left + right - (filter_w - 1) * dilation_w - 1) // step_w + 1).max(1)
    planes = ((first_column + columns).ceil_div(block) - 1) // taps.max(1) + 1
    source = Operand.of("src", src).checked(runs.where(planes * height * width * block, 0))
    rows, columns = runs.where(rows, 0), rounded_up(columns, block)
    if memory_of(dst) == "L0B":
        place = zn(block, columns.ceil_div(FRACTAL))
    else:
        plain, swapped = zz(block, columns // block), zz(block, rounded_up(rows, FRACTAL) // block)

        def place(row: Num, column: Num) -> Num:
            return swaps.eq(0).where(plain(row, column), swapped(column, row))

    matrix = Matrix(target, rows, columns, place).checked()

    def visit(part: Block) -> None:
        row, column = part.lanes()
        position, strip = first_row + row, (first_column + column) // block
        tap, plane = strip % taps.max(1), strip // taps.max(1)
        y = position // across * step_h + tap // filter_w.max(1) * dilation_h - top
        x = position % across * step_w + tap % filter_w.max(1) * dilation_w - left
        is_inside = (row < rows) & (column < columns) & y.within(height) & x.within(width)
        matrix.store(part, source.load(((plane * height + y) * width + x) * block + column % block, is_inside, padding))

    each_block(rows, columns, SIDE, visit)


@op(writes=("dst",), observable=True)
def fill_blocks(dst: Local, sizes: Values, value: Value) -> None:
    """Fills runs of blocks in L1, or of fractals in L0A or L0B. `sizes` is their number, their length and their gap."""
    require_memory("dst", dst, "L1", "L0A", "L0B")
    require_element("dst", dst, _WIDE)
    require_type("the value", TileType(element(dst)), value)


@fill_blocks.default
def _fill_runs(dst: Local, sizes: Values, value: Value) -> None:
    use_pipe("MTE2" if memory_of(dst) == "L1" else "MTE1")
    count, length, gap = fields_in_range(sizes, repeat_times=_SHORT, block_num=_SHORT, dst_gap=_SHORT)
    unit, target = _unit(dst) // element(dst).size, Operand.of("dst", dst).aligned(_unit(dst))
    runs = Matrix(target, count, length * unit, row_major((length + gap) * unit)).checked()
    each_block(runs.height, runs.width, SIDE, lambda block: runs.store(block, value))


def sparse_indices(space: Space) -> Operand:
    """The buffer beside L0B, which has 2 bits for each of its bytes."""
    return Operand.of("", on_stack("sparse indices", uint8, space.size // INDICES_IN_BYTE, 1))


@op(reads=("src", "indices"), writes=("dst",), observable=True)
def load_sparse(dst: Local, src: Local, indices: Local, start: Value, repeats: Value) -> None:
    """Copies consecutive fractals from the one at `start` to L0B, and their indices to the buffer beside it."""
    for name, tensor, memory in (("dst", dst, "L0B"), ("src", src, "L1"), ("idx", indices, "L1")):
        require_memory(name, tensor, memory)
        require_element(name, tensor, (uint8 if name == "idx" else int8,))


@load_sparse.default
def _load_with_indices(dst: Local, src: Local, indices: Local, start: Value, repeats: Value) -> None:
    load_fractals(dst, src, False, values(start, repeats, 1, 0, 0, 0), num(False).value)
    size, count, target = FRACTAL_BYTES // INDICES_IN_BYTE, Num(repeats).clamp(*_BYTE), Operand.of("dst", dst)
    kept = sparse_indices(target.space).moved(target.address // INDICES_IN_BYTE)
    given = Operand.of("idx", indices).moved(Num(start) * size)
    _copy(Matrix(kept, count, num(size), row_major(size)), Matrix(given, count, num(size), row_major(size)))
