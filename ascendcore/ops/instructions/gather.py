"""Moves in the unified buffer, at byte offsets that a tensor holds. They may leave the tensor, but not the buffer."""

from ascendcore.ir import Value, Values, dtypes, op
from ascendcore.ir.dtypes import float16, float32, int16, int32, uint16, uint32
from ascendcore.ops.instructions.handles import BLOCK_BYTES, Local, LocalView, element, require_element, require_same
from ascendcore.ops.instructions.numbers import Like, Num, demand, grid, in_chunks, in_range, values
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.repeats import BLOCKS, MAX_REPEATS, MAX_STRIDE, Chunk, Form, Repeats, lanes_in_repeat
from ascendcore.ops.shape import full

_ELEMENTS = (int16, uint16, float16, int32, uint32, float32)
_BYTE = 255


def _check(dst: Local, src: Local, offsets: Local) -> None:
    require_element("dst", dst, _ELEMENTS)
    require_same(dst, src)
    require_element("the offsets", offsets, (uint32,))


class _Table:
    """The operand that offsets point into."""

    def __init__(self, name: str, tensor: Local, base: Like, runs: Num) -> None:
        operand = self.operand = Operand.of(name, tensor).checked(runs.where(1, 0))
        assert operand.extent is not None
        size, start = operand.dtype.size, in_range("the base", base, 0, uint32.max)
        text = f"the base {{}} is not a multiple of {size}, the size of {operand.dtype}"
        demand(~runs | (start % size).eq(0), "misaligned", text, start, hint="the base counts bytes")
        room, text = (operand.extent - operand.offset) * size, f"the base {{}} is outside {name}, which has {{}} bytes"
        demand(~runs | (start < room), "out-of-bounds", text, start, room)
        self._start = operand.address + start

    def keep_apart(self, dst: Operand, runs: Num) -> None:
        text = f"dst and {self.operand.name} must not share memory"
        demand(~runs | dst.address.ne(self.operand.address), "bad-operand", text, hint="gather into another tensor")

    def places(self, offsets: Num, live: Num, unit: int) -> tuple[Num, Num]:
        """Where in the unified buffer each offset leads, and whether `unit` bytes can be moved there."""
        text = f"the offset {{}} is not a multiple of {unit}"
        demand(~live | (offsets & (unit - 1)).eq(0), "misaligned", text, offsets, hint="offsets count bytes")
        address = self._start + offsets.to(dtypes.int64)
        inside = address.within(self.operand.space.size - unit + 1)
        text = f"the offset {{}} leads to byte {{}} of the unified buffer, which has {self.operand.space.size}"
        demand(~live | inside, "out-of-bounds", text, offsets, address)
        return address >> (self.operand.dtype.size.bit_length() - 1), live & inside


def _keep_clear(dst: Operand, written: Num, places: Num, live: Num) -> None:
    """Of the elements at the start of `dst` that the instruction writes, it must read none."""
    place, text = places - (dst.origin + dst.offset), "dst and src must not share memory, but this reads dst[{}]"
    demand(~live | ~place.within(written), "bad-operand", text, place, hint="gather into another tensor")


def _repeats(form: Form, lanes: Values, tensor: Local) -> Repeats:
    if form is Form.COUNT:  # the device keeps the number of full repeats in a byte
        lanes = values(in_range("the count", lanes[0], 0, (MAX_REPEATS + 1) * lanes_in_repeat(element(tensor)) - 1))
    return Repeats(form, lanes, element(tensor))


@op(reads=("src", "offsets"), writes=("dst",), observable=True)
def gather(dst: Local, src: Local, offsets: Local, base: Value, form: Form, lanes: Values, strides: Values) -> None:
    """Sets active lane `i` of `dst` to the element `base + offsets[i]` bytes into `src`.

    `strides` has the repeat stride of `dst`. `offsets` has no gaps, and moves on by a whole repeat whatever the mask.
    """
    _check(dst, src, offsets)


@gather.default
def _load_at_offsets(
    dst: Local, src: Local, offsets: Local, base: Value, form: Form, lanes: Values, strides: Values
) -> None:
    repeats, dtype = _repeats(form, lanes, dst), element(dst)
    target, table = repeats.strided("dst", dst, (1, *strides)), _Table("src", src, base, repeats.count > 0)
    table.keep_apart(target.operand, repeats.count > 0)
    picks = Operand.of("src_offset", offsets).checked(repeats.span)
    written = target.repeat_stride.eq(BLOCKS).where(repeats.span, (repeats.span - 1) % repeats.width + 1)

    def move(chunk: Chunk) -> None:
        places, live = table.places(picks.load(chunk.index, chunk.live), chunk.live, dtype.size)
        _keep_clear(target.operand, written, places, live)
        chunk.store(target, Operand.whole(dtype, table.operand.space).load(places, live))

    repeats.sweep(move)


@op(reads=("src", "offsets"), writes=("dst",), observable=True, chips=("A5",))
def scatter(dst: Local, src: Local, offsets: Local, base: Value, form: Form, lanes: Values, strides: Values) -> None:
    """The mirror of `gather`, with the repeat stride of `src`. Of equal offsets, the last wins."""
    _check(dst, src, offsets)


@scatter.default
def _store_at_offsets(
    dst: Local, src: Local, offsets: Local, base: Value, form: Form, lanes: Values, strides: Values
) -> None:
    repeats, dtype = _repeats(form, lanes, dst), element(dst)
    source = repeats.strided("src", src, (1, *strides), (MAX_STRIDE, _BYTE))
    table, picks = _Table("dst", dst, base, repeats.count > 0), Operand.of("dst_offset", offsets).checked(repeats.span)

    def move(chunk: Chunk) -> None:
        places, live = table.places(picks.load(chunk.index, chunk.live), chunk.live, dtype.size)
        Operand.whole(dtype, table.operand.space).store(places, chunk.load(source), live)

    repeats.sweep(move)


def _whole_repeats(repeats: Value, tensor: Local) -> Repeats:
    return Repeats(Form.LENGTH, values(lanes_in_repeat(element(tensor)), repeats), element(tensor))


def _per_block(chunk: Chunk, operand: Operand, repeats: Repeats) -> tuple[Num, Num]:
    """One element for each block of the chunk, and which of them are live."""
    repeat, block, _ = grid(*chunk.shape)
    live = chunk.first + repeat < repeats.count
    return operand.load((chunk.first + repeat) * BLOCKS + block, live), live


@op(reads=("src", "offsets"), writes=("dst",), observable=True)
def gatherb(dst: Local, src: Local, offsets: Local, repeats: Value, strides: Values) -> None:
    """Sets block `i` of `dst` to the block `offsets[i]` bytes into `src`, for the 8 blocks of each repeat.

    `strides` has the block and repeat strides of `dst`. A block stride of 0 acts as 1.
    """
    _check(dst, src, offsets)
    require_element("dst", dst, (uint16, uint32))


@gatherb.default
def _load_blocks(dst: Local, src: Local, offsets: Local, repeats: Value, strides: Values) -> None:
    whole, block_stride = _whole_repeats(repeats, dst), Num(strides[0])
    target = whole.strided("dst", dst, (block_stride.eq(0).where(1, block_stride), strides[1]), (_BYTE, _BYTE))
    table, picks = _Table("src0", src, 0, whole.count > 0), Operand.of("offset", offsets).checked(whole.count * BLOCKS)
    table.keep_apart(target.operand, whole.count > 0)
    blocks = (target.block_stride > 1).where(1, target.repeat_stride.eq(BLOCKS).where(whole.count, 1) * BLOCKS)

    def move(chunk: Chunk) -> None:
        starts, live = table.places(*_per_block(chunk, picks, whole), BLOCK_BYTES)
        _keep_clear(target.operand, blocks * target.operand.block, starts, live)
        chunk.store(target, Operand.whole(element(dst), table.operand.space).load(starts + grid(*chunk.shape)[2], live))

    whole.sweep(move)


@op(reads=("src",), writes=("dst",), observable=True)
def brcb(dst: Local, src: Local, repeats: Value, strides: Values) -> None:
    """Fills block `i` of `dst` with `src[i]`, for the 8 blocks of each repeat. `strides` is as for `gatherb`."""
    require_element("dst", dst, _ELEMENTS)
    require_same(dst, src)


@brcb.default
def _fill_blocks(dst: Local, src: Local, repeats: Value, strides: Values) -> None:
    whole = _whole_repeats(repeats, dst)
    target, source = whole.strided("dst", dst, strides), Operand.of("src0", src).checked(whole.count * BLOCKS)
    whole.sweep(lambda chunk: chunk.store(target, _per_block(chunk, source, whole)[0]))


@op(reads=("src", "offsets", "weights"), writes=("dst", "work"), observable=True)
def bilinear_interpolation(
    dst: Local, src: Local, offsets: Local, weights: Local, work: Local, per_block: Value, terms: Value, form: Form,
    lanes: Values, strides: Values,
) -> None:  # fmt: skip
    """Sets each repeat of `dst` to the sum, in float16, of `terms` repeats that are fetched as by `gatherb`.

    Each of those is multiplied by the next weight, or with `per_block` each of its blocks is. `strides` has the block
    stride of `dst`, and its repeat stride in elements. `work` must be as large as the device needs, and is left alone.
    """
    _check(dst, src, offsets)
    require_element("dst", dst, (float16,))
    require_same(dst, weights)
    require_element("shared_tmp_buffer", work, (dtypes.uint8,))


@bilinear_interpolation.default
def _weigh_blocks(
    dst: Local, src: Local, offsets: Local, weights: Local, work: Local, per_block: Value, terms: Value, form: Form,
    lanes: Values, strides: Values,
) -> None:  # fmt: skip
    repeats, block = Repeats(form, lanes, float16), BLOCK_BYTES // float16.size
    count, step = in_range("h_repeat", terms, 1, MAX_REPEATS), in_range("v_r_offset", strides[1], repeats.width, 65534)
    demand((step % block).eq(0), "misaligned", f"v_r_offset must be a multiple of {block} elements, not {{}}", step)
    fetched = in_range("h_repeat times v_repeat", count * repeats.count, 1, MAX_REPEATS)
    target, table = repeats.strided("dst", dst, (strides[0], step // block)), _Table("src0", src, 0, fetched > 0)
    picks = Operand.of("src0_offset", offsets).checked(fetched * BLOCKS)
    factors = Operand.of("src1", weights).checked(Num(per_block).where(fetched * BLOCKS, fetched))
    blocks_of_weights = (Num(LocalView(*weights).extent) - factors.offset).max(0) // BLOCKS * BLOCKS
    Operand.of("shared_tmp_buffer", work).checked((fetched * BLOCKS + blocks_of_weights) * BLOCK_BYTES)

    def interpolate(chunk: Chunk) -> None:
        repeat, group, place = grid(*chunk.shape)
        is_live = chunk.first + repeat < repeats.count

        def add(term: Num, total: Num) -> list[Num]:
            number = (chunk.first + repeat) * count + term
            starts, live = table.places(picks.load(number * BLOCKS + group, is_live), is_live, BLOCK_BYTES)
            weight = factors.load(Num(per_block).where(number * BLOCKS + group, number), is_live)
            return [total + Operand.whole(float16, table.operand.space).load(starts + place, live) * weight]

        chunk.store(target, in_chunks(count, 1, add, Num(full(0, float16, chunk.shape)))[0])

    repeats.sweep(interpolate)
