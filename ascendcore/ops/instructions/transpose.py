"""Transposition in the unified buffer."""

from ascendcore.diagnostics import require
from ascendcore.ir import DType, Value, Values, dtypes, op
from ascendcore.ir.dtypes import Space
from ascendcore.ops.instructions.handles import (
    BLOCK_BYTES,
    UB,
    Local,
    element,
    is_local,
    require_element,
    require_same,
)
from ascendcore.ops.instructions.numbers import Num, chunk_size, demand, grid, in_chunks, in_range, num, values
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.repeats import MAX_REPEATS, MAX_STRIDE, Chunk, Form, Repeats
from ascendcore.ops.instructions.sync import use_pipe
from ascendcore.ops.shape import permute, reshape

SIDE = 16
_HALVES = (dtypes.int16, dtypes.uint16, dtypes.float16)
_ELEMENTS = (dtypes.int8, dtypes.uint8, *_HALVES, dtypes.int32, dtypes.uint32, dtypes.float32)
_MAX_EXTENT = 4095


@op(reads=("src",), writes=("dst", "work"), observable=True)
def transpose(dst: Local, src: Local, work: Local, layout: str | None, sizes: Values) -> None:
    """Transposes a matrix of 16 by 16, or turns an array into the `layout` "NHWC" or "NCHW" from the other one.

    `sizes` is then N, C, H and W. `work` is left alone.
    """
    require(layout in (None, "NHWC", "NCHW"), f"there is no layout {layout!r}")
    require_element("dst", dst, _ELEMENTS if layout else _HALVES)
    require_same(dst, src)
    require_element("shared_tmp_buffer", work or dst, (dtypes.uint8,) if work else _HALVES)


@transpose.default
def _swap_axes(dst: Local, src: Local, work: Local, layout: str | None, sizes: Values) -> None:
    batches, rows, columns = num(1), num(SIDE), num(SIDE)
    if layout:
        batches, channels = in_range("n_size", sizes[0], 0, MAX_STRIDE), in_range("c_size", sizes[1], 0, _MAX_EXTENT)
        pixels = in_range("h_size * w_size", Num(sizes[2]) * sizes[3], 0, _MAX_EXTENT)
        plane, text = pixels * element(dst).size, f"a plane must be a multiple of {BLOCK_BYTES} bytes, not {{}}"
        demand((plane % BLOCK_BYTES).eq(0), "misaligned", text, plane)
        rows, columns = (channels, pixels) if layout == "NHWC" else (pixels, channels)
    size = rows * columns
    repeats = Repeats(Form.COUNT, values(batches * size), element(dst))
    target, source = repeats.strided("dst", dst, ()), Operand.of("src", src).checked(repeats.span)
    if layout:
        demand(target.operand.address.ne(source.address), "bad-operand", "dst and src must not share memory")

    def move(chunk: Chunk) -> None:
        place = chunk.index % size
        chunk.store(target, source.load(chunk.index - place + place % rows * columns + place // rows, chunk.live))

    repeats.sweep(move)


@op(observable=True)
def trans_data_to_5hd(
    dtype: DType, dst: Values, src: Values, halves: Values, repeats: Value, strides: Values, space: Space = UB
) -> None:
    """Transposes 16 blocks of the unified buffer into 16 others, in each repeat.

    `dst` and `src` are each 16 byte addresses, or a tensor of them. Elements of 8 bits use half of each block: the
    high one where `halves` says so. `strides` has the repeat strides, in blocks; a single repeat starts one stride on.
    """
    require(dtype in _ELEMENTS, f"trans_data_to_5hd is not defined for {dtype}")
    for side in (dst, src):
        if is_local(side):
            require_element("a tensor of addresses", side, (dtypes.uint64,))
        require(is_local(side) or len(side) == SIDE, f"each list needs {SIDE} entries, not {len(side)}")


def _addresses(name: str, side: Values) -> Num:
    (position,) = grid(SIDE)
    if is_local(side):
        use_pipe("S")
        return Operand.of(name, side).checked(SIDE).load(position).to(dtypes.int64)
    listed = position
    for k, address in enumerate(side):
        listed = position.eq(k).where(Num(address).to(dtypes.int64), listed)
    return listed


@trans_data_to_5hd.default
def _transpose_blocks(
    dtype: DType, dst: Values, src: Values, halves: Values, repeats: Value, strides: Values, space: Space = UB
) -> None:
    count, width = in_range("repeat_times", repeats, 0, MAX_REPEATS), min(SIDE, BLOCK_BYTES // dtype.size)
    height, memory, sides = chunk_size(count, SIDE, MAX_REPEATS), Operand.whole(dtype, space), []
    for name, side, is_high, given in zip(("dst", "src"), (dst, src), halves, strides, strict=True):
        starts, step = _addresses(name, side), in_range(f"{name}_rep_stride", given, 0, MAX_STRIDE) * BLOCK_BYTES
        text = f"the address {{}} in {name} is not a multiple of {BLOCK_BYTES}"
        demand((starts % BLOCK_BYTES).eq(0), "misaligned", text, starts)
        starts += count.eq(1).where(step, 0)
        ends = starts + (count - 1) * step + BLOCK_BYTES
        text = f"{name} reaches byte {{}} of the unified buffer, which has {space.size}"
        demand(count.eq(0) | (starts >= 0) & (ends <= space.size), "out-of-bounds", text, ends)
        starts += (Num(is_high) & (dtype.size == 1)).where(SIDE, 0)
        sides.append((Num(reshape(starts.value, (SIDE, 1))) // dtype.size, step // dtype.size))
    use_pipe("V")

    def move(first: Num) -> None:
        repeat, _, place = grid(height, SIDE, width)
        target, source = (starts + (first + repeat) * step + place for starts, step in sides)
        live, size = first + repeat < count, space.size // dtype.size
        blocks = permute(memory.load(source, live & source.within(size)).value, (0, 2, 1))
        memory.store(target, reshape(blocks, (height, SIDE, width)), live & target.within(size))

    in_chunks(count, height, move)
