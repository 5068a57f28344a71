"""Comparisons that give one bit for each lane, and the choice by such bits. Bit `i` is bit `i % 8` of byte `i // 8`."""

from ascendcore.diagnostics import require
from ascendcore.ir import TileType, Value, Values, dtypes, op
from ascendcore.ir.dtypes import float16, float32, uint8
from ascendcore.ops._rules import require_type
from ascendcore.ops.elementwise import apply
from ascendcore.ops.instructions.numbers import Num, demand, grid, num, values
from ascendcore.ops.instructions.operands import Local, Operand, element, require_element, require_same
from ascendcore.ops.instructions.repeats import Chunk, Form, Repeats, lanes_in_repeat

_BYTE_BITS = 8
_UNSIGNED = (uint8, dtypes.uint16, dtypes.uint32, dtypes.uint64)


def _require_second(src0: Local, src1: Local, scalar: Value | None) -> None:
    require_same(src0, src1 or src0)
    require_type("the scalar", TileType(element(src0)), scalar)


@op(reads=("src0", "src1"), writes=("dst",), observable=True)
def vector_compare(
    fn: str, dst: Local, src0: Local, src1: Local, scalar: Value | None, form: Form, lanes: Values, strides: Values
) -> None:
    """Sets consecutive bits of `dst` to `compare(fn)` of `src0` with `src1` or `scalar`.

    Only whole repeats are compared: the mask is ignored, and a count is rounded down. `strides` is as for `vector`.
    """
    require_element("dst", dst, (dtypes.int8, *_UNSIGNED))
    require_element(
        f"a source of the comparison {fn.upper()}", src0, (float16, float32, *[dtypes.int32] * (fn == "eq"))
    )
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
        counts = form in (Form.COUNTER, Form.PRESET_COUNTER)
        form, lanes = Form.LENGTH, values(width, Num(lanes[0]).ceil_div(width) if counts else lanes[-1])
    repeats, tensors = Repeats(form, lanes, element(src0)), {"src0": src0, "src1": src1} if src1 else {"src0": src0}
    sources = [repeats.strided(*named, strides[k :: len(tensors) + 1]) for k, named in enumerate(tensors.items(), 1)]
    target = Operand.of("dst", dst).retyped(uint8).checked(repeats.span // _BYTE_BITS)

    def compare(chunk: Chunk) -> None:
        holds = Num(apply(fn, chunk.load(sources[0]).value, scalar or chunk.load(sources[1]).value))
        bits = chunk.grouped(holds, _BYTE_BITS).to(uint8)
        packed = (bits << grid(*bits.value.shape)[2].to(uint8)).reduce("or", 2)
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
    repeats, tensors = Repeats(form, lanes, element(dst)), {"dst": dst, "src0": src0, "src1": src1}
    target, *sources = (repeats.strided(*named, strides[k::3]) for k, named in enumerate(tensors.items()) if named[1])
    used = repeats.span.min(repeats.width) if reuses_bits else repeats.span
    choices = Operand.of("sel_mask", bits).retyped(uint8).checked(used.ceil_div(_BYTE_BITS))

    def select(chunk: Chunk) -> None:
        bit = chunk.index % repeats.width if reuses_bits else chunk.index
        is_set = ((choices.load(bit // _BYTE_BITS, chunk.live) >> (bit % _BYTE_BITS).to(uint8)) & 1).ne(0)
        chunk.store(target, is_set.where(chunk.load(sources[0]), num(scalar or chunk.load(sources[1]))))

    repeats.sweep(select)
