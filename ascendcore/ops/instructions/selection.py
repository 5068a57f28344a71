"""Comparisons that give one bit for each lane, and the choice by such bits. Bit `i` is bit `i % 8` of byte `i // 8`."""

from collections.abc import Callable

import attrs

from ascendcore.diagnostics import require
from ascendcore.ir import TileType, Value, Values, dtypes, op
from ascendcore.ir.dtypes import float16, float32, uint8
from ascendcore.ops._rules import require_type
from ascendcore.ops.elementwise import apply
from ascendcore.ops.instructions.handles import (
    BLOCK_BYTES,
    MAX_BYTES,
    Local,
    element,
    require_element,
    require_same,
    view_of,
)
from ascendcore.ops.instructions.numbers import Num, chunk_size, demand, grid, in_chunks, in_range, num, values
from ascendcore.ops.instructions.operands import Operand, on_stack
from ascendcore.ops.instructions.repeats import MAX_STRIDE, Chunk, Form, Repeats, lanes_in_repeat
from ascendcore.ops.instructions.sync import use_pipe
from ascendcore.ops.scan import scan

_BYTE_BITS = 8
_UNSIGNED = (uint8, dtypes.uint16, dtypes.uint32, dtypes.uint64)
_PATTERNS = dict(enumerate((0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF), 1))
_USUAL_SIZE = 1024
_REGISTER_BYTES = 16


def _require_second(src0: Local, src1: Local, scalar: Value | None) -> None:
    require_same(src0, src1 or src0)
    require_type("the scalar", TileType(element(src0)), scalar)


def _holds(fn: str, a: Num, b: Num) -> Num:
    return (a < b) | (a > b) if fn == "ne" else Num(apply(fn, a.value, b.value))


def _as_bytes(chunk: Chunk, holds: Num) -> Num:
    """By repeat and by byte."""
    bits = chunk.grouped(holds, _BYTE_BITS).to(uint8)
    return (bits << grid(*bits.value.shape)[2].to(uint8)).reduce("or", 2)


@op(reads=("src0", "src1"), writes=("dst",), observable=True)
def vector_compare(
    fn: str, dst: Local, src0: Local, src1: Local, scalar: Value | None, form: Form, lanes: Values, strides: Values
) -> None:
    """Sets consecutive bits of `dst` to `compare(fn)` of `src0` with `src1` or `scalar`.

    Only whole repeats are compared: the mask is ignored, and a count is rounded down. `strides` is as for `vector`.
    No comparison holds for a NaN, not even "ne".
    """
    require_element("dst", dst, (dtypes.int8, *_UNSIGNED))
    comparable = float16, float32, *[dtypes.int32] * (fn == "eq")
    require_element(f"a source of the comparison {fn.upper()}", src0, comparable)
    _require_second(src0, src1, scalar)


@vector_compare.default
def _pack_bits(
    fn: str, dst: Local, src0: Local, src1: Local, scalar: Value | None, form: Form, lanes: Values, strides: Values
) -> None:
    width = lanes_in_repeat(element(src0))
    if form is Form.COUNT:
        count = Num(lanes[0])
        text = f"only whole repeats of {width} elements are compared, so the last {{}} of {{}} are left out"
        demand((count % width).eq(0), "rounded-copy", text, count % width, count, hint="round the count up")
        lanes = values(count // width * width)
    else:
        form, lanes = Form.LENGTH, values(width, Num(lanes[0]).ceil_div(width) if form.is_counter else lanes[-1])
    repeats, tensors = Repeats(form, lanes, element(src0)), {"src0": src0, "src1": src1} if src1 else {"src0": src0}
    sources = [repeats.strided(*named, strides[k :: len(tensors) + 1]) for k, named in enumerate(tensors.items(), 1)]
    target = Operand.of("dst", dst).retyped(uint8).checked(repeats.span // _BYTE_BITS)

    def compare(chunk: Chunk) -> None:
        packed = _as_bytes(chunk, _holds(fn, chunk.load(sources[0]), num(scalar or chunk.load(sources[1]))))
        repeat, byte = grid(*packed.value.shape)
        repeat += chunk.first
        target.store(repeat * (width // _BYTE_BITS) + byte, packed, repeat < repeats.count)

    repeats.sweep(compare)


@op(reads=("bits", "src0", "src1"), writes=("dst",), observable=True)
def vector_select(
    dst: Local, bits: Local, src0: Local, src1: Local, scalar: Value | None, reuses_bits: bool,
    form: Form, lanes: Values, strides: Values,
) -> None:  # fmt: skip
    """Sets each active lane of `dst` to `src0` if its bit is set, and to `src1` or `scalar` if not.

    Each repeat has the next bits, or if it `reuses_bits` the first. `strides` has three of each kind, as for `vector`.
    """
    require_element("dst", dst, (float16, float32))
    require_element("sel_mask", bits, _UNSIGNED)
    require_same(dst, src0)
    _require_second(src0, src1, scalar)
    require(bool(src1) or not reuses_bits, "this mode selects between two tensors")


@vector_select.default
def _unpack_bits(
    dst: Local, bits: Local, src0: Local, src1: Local, scalar: Value | None, reuses_bits: bool,
    form: Form, lanes: Values, strides: Values,
) -> None:  # fmt: skip
    repeats = Repeats(form, lanes, element(dst))
    choices = _choices(repeats, Operand.of("sel_mask", bits), reuses_bits=reuses_bits)
    _select(repeats, (dst, src0, src1), scalar, choices, strides, reuses_bits=reuses_bits)


def _choices(repeats: Repeats, bits: Operand, *, reuses_bits: bool = False) -> Operand:
    used = repeats.span.min(repeats.width) if reuses_bits else repeats.span
    return bits.retyped(uint8).checked(used.ceil_div(_BYTE_BITS))


def _select(
    repeats: Repeats, tensors: tuple[Local, ...], scalar: Value | None, choices: Operand, strides: Values, *,
    reuses_bits: bool = False,
) -> None:  # fmt: skip
    named = enumerate(zip(("dst", "src0", "src1"), tensors, strict=True))
    target, *sources = (repeats.strided(name, tensor, strides[k::3]) for k, (name, tensor) in named if tensor)

    def select(chunk: Chunk) -> None:
        bit = chunk.index % repeats.width if reuses_bits else chunk.index
        is_set = ((choices.load(bit // _BYTE_BITS, chunk.live) >> (bit % _BYTE_BITS).to(uint8)) & 1).ne(0)
        chunk.store(target, is_set.where(chunk.load(sources[0]), num(scalar or chunk.load(sources[1]))))

    repeats.sweep(select)


def _register(tensor: Local) -> Operand:
    """The bytes of cmp_mask, in the core that has this tensor."""
    return Operand.of("", on_stack("cmp_mask", uint8, _REGISTER_BYTES, view_of(tensor)[1].banks))


@op(reads=("src0", "src1"), observable=True)
def compare_to_register(fn: str, src0: Local, src1: Local, form: Form, lanes: Values, strides: Values) -> None:
    """As one repeat of `vector_compare`, into the 128 bits of the register cmp_mask. Inactive lanes give 0."""
    require_element("a source of the comparison", src0, (float16, float32))
    require_same(src0, src1)


@compare_to_register.default
def _pack_register(fn: str, src0: Local, src1: Local, form: Form, lanes: Values, strides: Values) -> None:
    repeats, register = Repeats(form, lanes, element(src0)), _register(src0)
    demand(repeats.count <= 1, "bad-operand", "the register has the bits of one repeat, not of {}", repeats.count)
    sources = repeats.strided("src0", src0, strides[1::3]), repeats.strided("src1", src1, strides[2::3])
    register.store(grid(_REGISTER_BYTES)[0], 0)

    def compare(chunk: Chunk) -> None:
        packed = _as_bytes(chunk, _holds(fn, *map(chunk.load, sources)) & chunk.live)
        repeat, byte = grid(*packed.value.shape)
        register.store(byte, packed, (chunk.first + repeat).eq(0))

    repeats.sweep(compare)


@op(reads=("src",), writes=("dst",), observable=True)
def move_cmp_mask(dst: Local, src: Local) -> None:
    """Copies 16 bytes to `dst` from the register cmp_mask, or from `src` to it. The other operand is empty."""
    require(bool(dst) != bool(src), "move_cmp_mask takes one tensor")


@move_cmp_mask.default
def _move_register(dst: Local, src: Local) -> None:
    use_pipe("V")
    tensor = Operand.of("dst" if dst else "src", dst or src).retyped(uint8).checked(_REGISTER_BYTES, _REGISTER_BYTES)
    (target, source), (byte,) = (tensor, _register(dst or src))[:: 1 if dst else -1], grid(_REGISTER_BYTES)
    target.store(byte, source.load(byte))


@op(reads=("bits", "src0", "src1"), writes=("dst",), observable=True)
def select_by_register(
    dst: Local, bits: Local, src0: Local, src1: Local, holds: str, form: Form, lanes: Values, strides: Values
) -> None:
    """As `vector_select`, with one operand in the register cmp_mask, which `holds` one of three things.

    It has the "bits" of every repeat, or the "address" of consecutive bits, or the "scalar" that stands for `src1`.
    """
    require_element("dst", dst, (float16, float32))
    require_same(dst, src0, src1 or src0)
    require(holds in ("bits", "address", "scalar"), f"the register cannot hold {holds!r}")
    require((bool(bits), bool(src1)) == (holds == "scalar", holds != "scalar"), "this mode takes other operands")
    if bits:
        require_element("sel_mask", bits, _UNSIGNED)


@select_by_register.default
def _unpack_register(
    dst: Local, bits: Local, src0: Local, src1: Local, holds: str, form: Form, lanes: Values, strides: Values
) -> None:
    dtype, choices, scalar = element(dst), _register(dst), None
    repeats, (byte,) = Repeats(form, lanes, dtype), grid(dtypes.uint32.size)
    first_word = (choices.load(byte).to(dtypes.int64) << byte * _BYTE_BITS).reduce("or")
    if holds == "scalar":
        scalar = first_word.to(dtypes.integer(dtype.bits, signed=False)).bitcast(dtype).value
        choices = _choices(repeats, Operand.of("sel_mask", bits))
    elif holds == "address":
        memory = Operand.whole(uint8, view_of(dst)[1])
        choices = _choices(repeats, attrs.evolve(memory, name="the unified buffer", offset=first_word))
    _select(repeats, (dst, src0, src1), scalar, choices, strides, reuses_bits=holds == "bits")


@op(reads=("src", "bits"), writes=("dst",), observable=True)
def gather_mask(
    dst: Local, src: Local, bits: Local, pattern: int | None, counts: Value, length: Value, sizes: Values
) -> TileType:
    """Packs the lanes of `src` whose bit is set into the start of `dst`, and gives their number as uint64.

    In place of `bits`, a `pattern` of 1 or 2 keeps that lane of every two, 3 to 6 one of every four, and 7 all. If it
    `counts`, each repeat has `length` lanes. `sizes` is the block stride of `src`, the number of repeats, and the
    repeat strides of `src` and `bits`.
    """
    require_element("dst", dst, (float16, float32, dtypes.int16, dtypes.uint16, dtypes.int32, dtypes.uint32))
    require_same(dst, src)
    if bits:
        require_element("src1_pattern", bits, (dtypes.integer(element(dst).bits, signed=False),))
    require(bits or pattern in _PATTERNS, f"src1_pattern must be a tensor or 1 to {len(_PATTERNS)}, not {pattern}")
    return TileType(dtypes.uint64)


@gather_mask.default
def _compact(
    dst: Local, src: Local, bits: Local, pattern: int | None, counts: Value, length: Value, sizes: Values
) -> Value:
    use_pipe("V")
    block = BLOCK_BYTES // element(src).size
    width = in_range("the mask", Num(counts).where(length, lanes_in_repeat(element(src))), 1, MAX_BYTES)
    limits = {"src0_block_stride": uint8.max, "repeat_times": MAX_STRIDE}
    limits |= {"src0_repeat_stride": MAX_STRIDE, "src1_repeat_stride": uint8.max}
    block_stride, repeats, repeat_stride, bits_stride = (
        in_range(name, given, 0, most) for (name, most), given in zip(limits.items(), sizes, strict=True)
    )

    def element_at(repeat: Num, lane: Num) -> Num:
        return (repeat * repeat_stride + lane // block * block_stride) * block + lane % block

    def byte_at(repeat: Num, lane: Num) -> Num:
        return repeat * bits_stride * BLOCK_BYTES + lane // _BYTE_BITS

    def checked(operand: Operand, place: Callable[[Num, Num], Num]) -> Operand:
        furthest = place(repeats - 1, width - 1).max(place(repeats - 1, width.min(block) - 1))
        return operand.checked((repeats > 0).where(furthest + 1, 0))

    source, total = checked(Operand.of("src0", src), element_at), repeats * width
    choices = checked(Operand.of("src1_pattern", bits).retyped(uint8), byte_at) if bits else None
    size = chunk_size(total, _USUAL_SIZE, MAX_BYTES)

    def keep(first: Num, kept: Num) -> list[Num]:
        index = first + grid(size)[0]
        repeat, lane, live = index // width, index % width, index < total
        byte = choices.load(byte_at(repeat, lane), live).to(dtypes.int64) if choices else num(_PATTERNS[pattern or 0])
        ones = live.where((byte >> lane % _BYTE_BITS) & 1, 0)
        end, tile = kept + ones.reduce("add"), source.load(element_at(repeat, lane), ones > 0)
        Operand.of("dst", dst).checked(end).store(kept + scan("add", ones.value, 0) - 1, tile, ones > 0)
        return [end]

    return in_chunks(total, size, keep, num(0))[0].to(dtypes.uint64).value
