"""Copies between global memory and the chip, as rows with gaps between them."""

from collections.abc import Callable

import attrs

from ascendcore.diagnostics import Refusal, require
from ascendcore.ir import TileType, Value, Values, dtypes, op
from ascendcore.ops._rules import require_type
from ascendcore.ops.instructions.handles import (
    BLOCK_BYTES,
    MAX_BYTES,
    Global,
    Local,
    element,
    is_local,
    memory_of,
    require_element,
    require_same,
)
from ascendcore.ops.instructions.numbers import Num, below, chunk_size, demand, grid, in_chunks, in_range, num
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.repeats import MAX_STRIDE
from ascendcore.ops.instructions.sync import use_pipe
from ascendcore.ops.onchip import BIAS_TABLE

_MAX_ROWS, _MAX_GAP = 4095, dtypes.uint32.max
_LONGEST_ROW = 2**20  # no memory holds more
_USUAL_WIDTH, _USUAL_SIZE = 512, 4096
BIAS_BYTES = 64
"""The unit of the bias table."""

ROUTES = {
    ("GM", "UB"): "MTE2",
    ("UB", "GM"): "MTE3",
    ("UB", "UB"): "V",
    ("GM", "L1"): "MTE2",
    ("L1", "GM"): "MTE3",
    ("L1", BIAS_TABLE): "MTE1",
}
"""The pipe of a copy from one memory to another."""


@attrs.frozen
class _Rows:
    """Rows of an operand, with the distance in elements from the start of one to that of the next."""

    operand: Operand
    pitch: Num

    @classmethod
    def of(cls, name: str, tensor: Values, count: Num, length: Num, pitch: Num) -> "_Rows":
        reach = ((count > 0) & (length > 0)).where((count - 1) * pitch + length, 0)
        return cls(Operand.of(name, tensor).checked(reach), pitch)


def each_tile(count: Num, length: Num, visit: Callable[[Num, Num, Num], None]) -> None:
    """Calls `visit(row, column, live)` for tiles that cover the rows."""
    length = length.min(_LONGEST_ROW)
    width = chunk_size(length, _USUAL_SIZE if count.known == 1 else _USUAL_WIDTH, MAX_BYTES)
    height = chunk_size(count, max(1, _USUAL_SIZE // width), MAX_BYTES // width)

    def tile(top: Num, left: Num) -> None:
        row, column = grid(height, width) if height > 1 else (num(0), *grid(width))
        visit(top + row, left + column, below(row, count - top, height) & below(column, length - left, width))

    in_chunks(count, height, lambda top: in_chunks(length, width, lambda left: tile(top, left)))


def _move(target: _Rows, source: _Rows, count: Num, length: Num, combine: str | None, indent: Num | int = 0) -> None:
    def visit(row: Num, column: Num, live: Num) -> None:
        tile = source.operand.load(row * source.pitch + column, live)
        target.operand.store(row * target.pitch + column + indent, tile, live, combine)

    each_tile(count, length, visit)


def _check(dst: Values, src: Values, combine: str | None) -> None:
    require(is_local(dst) or is_local(src), "there is no copy from global memory to global memory")
    route = memory_of(src), memory_of(dst)
    if route == ("UB", "L1"):
        raise Refusal("a copy from UB to L1 is not built", code="unsupported", hint="go through global memory")
    require(route in ROUTES, "this copies nothing from {} to {}".format(*route), "use load_data or fixpipe")
    require(not (combine and is_local(dst)), "only a copy to global memory can be atomic")
    if route[1] == BIAS_TABLE:
        require_element("the bias table", dst, (dtypes.int32, dtypes.float32))
    if (route[1], element(dst), element(src)) != (BIAS_TABLE, dtypes.float32, dtypes.float16):
        require_same(dst, src)


def _enter_pipe(dst: Values, src: Values) -> None:
    use_pipe(ROUTES[memory_of(src), memory_of(dst)])


@op(reads=("src",), writes=("dst",), observable=True)
def data_copy(dst: Global | Local, src: Global | Local, sizes: Values, combine: str | None) -> None:
    """Copies whole blocks of 32 bytes. With `combine`, updates global memory atomically by that function.

    `sizes` is a count of elements, which is rounded down to blocks with `rounded-copy`. Or it is the number of rows,
    and then in blocks their length, the gap between them in `src` and the gap in `dst`.

    Into the bias table, float16 may widen to float32, and all but the gap in `src` count blocks of 64 bytes.
    """
    _check(dst, src, combine)
    require(len(sizes) > 1 or element(dst) is element(src), "a copy that widens takes DataCopyParams, not a count")


@data_copy.default
def _copy_blocks(dst: Global | Local, src: Global | Local, sizes: Values, combine: str | None) -> None:
    _enter_pipe(dst, src)
    unit = BIAS_BYTES if memory_of(dst) == BIAS_TABLE else BLOCK_BYTES
    block = unit // element(src).size
    Operand.of("dst", dst).aligned(unit)
    if len(sizes) == 1:
        wanted = in_range("the count", sizes[0], 0, dtypes.uint32.max)
        count, length, gaps = num(1), wanted // block * block, [num(0)] * 2
        text = f"data_copy moves whole blocks of {block} {element(dst)}, so it copies {{}} elements of {{}}"
        demand(length.eq(wanted), "rounded-copy", text, length, wanted, hint="round the count up, or use data_copy_pad")
    else:
        count = in_range("block_count", sizes[0], 0, _MAX_ROWS)
        names = ("block_len", "src_stride", "dst_stride")
        units = block, BLOCK_BYTES // element(src).size, unit // element(dst).size
        fields = zip(names, sizes[1:], units, strict=True)
        length, *gaps = (in_range(name, given, 0, MAX_STRIDE) * elements for name, given, elements in fields)
    source = _Rows.of("src", src, count, length, length + gaps[0])
    _move(_Rows.of("dst", dst, count, length, length + gaps[1]), source, count, length, combine)


@op(reads=("src",), writes=("dst",), observable=True)
def data_copy_pad(
    dst: Global | Local, src: Global | Local, sizes: Values, padding: Values, preset: Value | None, combine: str | None
) -> None:
    """Copies rows of any length to or from global memory. In the unified buffer each starts a block.

    `sizes` is the number of rows, their length in bytes, and the gaps in `src` and `dst`: bytes in global memory and
    blocks on chip. A copy in has `padding`: whether to pad with its value, the elements before and after each row, and
    that value. Otherwise it pads with `preset`, if there is one. The padding goes on to the end of a block; a row with
    none is filled up with its first element.
    """
    _check(dst, src, combine)
    require(is_local(dst) != is_local(src), "data_copy_pad copies to or from global memory")
    require(
        bool(padding) == is_local(dst), "a copy into the unified buffer takes pad parameters, and one out takes none"
    )
    require_type("the padding value", TileType(element(dst)), *padding[3:], preset)


@data_copy_pad.default
def _copy_bytes(
    dst: Global | Local, src: Global | Local, sizes: Values, padding: Values, preset: Value | None, combine: str | None
) -> None:
    _enter_pipe(dst, src)
    dtype = element(dst)
    block, count = BLOCK_BYTES // dtype.size, in_range("block_count", sizes[0], 0, _MAX_ROWS)
    size = in_range("block_len", sizes[1], 0, 2**21 - 1)
    text = f"block_len counts bytes, so for {dtype} it must be a multiple of {dtype.size}, not {{}}"
    demand((size % dtype.size).eq(0), "misaligned", text, size)
    gaps = in_range("src_stride", sizes[2], 0, _MAX_GAP), in_range("dst_stride", sizes[3], 0, _MAX_GAP)
    (far_gap, near_gap), length = gaps if padding else gaps[::-1], size // dtype.size
    text = f"a gap of {{}} bytes in global memory is no whole number of {dtype}, which ascendcore needs"
    demand((count <= 1) | (far_gap % dtype.size).eq(0), "unsupported", text, far_gap)
    far_pitch = length + far_gap // dtype.size
    if not padding:
        source = _Rows.of("src", src, count, length, (length.ceil_div(block) + near_gap) * block)
        _move(_Rows.of("dst", dst, count, length, far_pitch), source, count, length, combine)
        return
    left, right = in_range("left_padding", padding[1], 0, block), in_range("right_padding", padding[2], 0, block)
    count, whole = (length > 0).where(count, 0), (left + length + right).ceil_div(block) * block
    source = _Rows.of("src", src, count, length, far_pitch)
    target = _Rows.of("dst", dst, count, whole, whole + near_gap * block)
    _move(target, source, count, length, None, left)
    is_bare, is_given = (left + right).eq(0), Num(padding[0])
    filler, is_defined = is_given.where(padding[3], preset or padding[3]), is_bare | is_given | (preset is not None)
    height, spare = chunk_size(count, BLOCK_BYTES, _MAX_ROWS), whole - length

    def pad(top: Num) -> None:
        row, column = grid(height, 3 * block)  # room for both paddings and the rest of a block
        row += top
        first = source.operand.load(row * source.pitch, is_bare & (row < count))
        places = row * target.pitch + column + (column < left).where(0, length)
        target.operand.store(places, is_bare.where(first, filler), (row < count) & (column < spare) & is_defined)

    in_chunks((spare > 0).where(count, 0), height, pad)
