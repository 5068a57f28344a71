"""The vector unit's conversions that scale an integer, by what `set_deq_scale` has left in a register."""

import enum
from typing import NamedTuple

from ascendcore.diagnostics import require
from ascendcore.ir import Value, Values, op
from ascendcore.ir.dtypes import float16, float32, int8, int16, int32, int64, uint8, uint32, uint64
from ascendcore.ops.instructions.handles import BLOCK_BYTES, Local, element, require_element, require_same
from ascendcore.ops.instructions.matrices import requantized
from ascendcore.ops.instructions.numbers import Num, demand, in_range, num
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.repeats import BLOCKS, MAX_STRIDE, Chunk, Form, Repeats
from ascendcore.ops.instructions.rounding import convert
from ascendcore.ops.instructions.sync import use_pipe
from ascendcore.ops.instructions.vector import relu

TABLE_ROWS = 16
_HALF_BLOCK = BLOCK_BYTES // 2
_BYTE = 255
_PAIRS = {
    "cast": ((float16, int32),),
    "cast_deq": ((float16, int32), (int8, int16), (uint8, int16)),
    "add_deq_relu": ((float16, int32),),
}


class ScaleForm(enum.IntEnum):
    """What `set_deq_scale` was last given."""

    NOTHING = 0
    HALF = 1
    WITH_OFFSET = 2
    TABLE = 3


class Scale(NamedTuple):
    form: Value
    factor: Value
    """A float32. The other fields are int64."""
    offset: Value
    is_signed: Value


def _packed(factor: Value, offset: Value, is_signed: Value) -> Num:
    """The word that `requantized` takes."""
    return Num(factor).bitcast(uint32).to(int64) | (Num(offset) & 511) << 37 | Num(is_signed).ne(0).to(int64) << 46


@op(writes=("table",), observable=True)
def set_deq_table(table: Local, factors: Values, offsets: Values, signs: Values) -> None:
    """Packs 16 float32 factors, each with an offset and whether its result is signed, into 16 words of uint64."""
    require_element("vdeq", table, (uint64,))
    require(len(factors) == len(offsets) == len(signs) == TABLE_ROWS, f"each list must have {TABLE_ROWS} members")


@set_deq_table.default
def _store_words(table: Local, factors: Values, offsets: Values, signs: Values) -> None:
    use_pipe("S")
    target = Operand.of("vdeq", table).checked(TABLE_ROWS)
    for k, row in enumerate(zip(factors, offsets, signs, strict=True)):
        target.store(num(k), _packed(*row))


@op(reads=("src0", "src1"), writes=("dst",), observable=True)
def dequantize(
    fn: str, dst: Local, src0: Local, src1: Local, scale: Values, form: Form, lanes: Values, strides: Values
) -> None:
    """Scales int32 into float16, or for "cast_deq" also int16 into 8 bits, which fill the first half of each block.

    "add_deq_relu" adds `src1` first, and makes negative results 0. `scale` is the form in which it was set, from 0 for
    none, a float32 factor, an offset, and whether 8 bits are signed. `strides` is as for `vector`.
    """
    require(fn in _PAIRS and bool(src1) == (fn == "add_deq_relu"), f"there is no function {fn!r} of these operands")
    require_same(src0, src1 or src0)
    allowed = ", ".join(f"{source} into {target}" for target, source in _PAIRS[fn])
    text = f"on the device {fn} takes {allowed}, not {element(src0)} into {element(dst)}"
    require((element(dst), element(src0)) in _PAIRS[fn], text)


def _require_form(scale: Scale, wanted: ScaleForm, call: str) -> None:
    text = f"this scales by a register, which the last set_deq_scale must have set as {call}"
    demand(Num(scale.form).eq(int(wanted)), "bad-operand", text, hint=f"call asc.{call} first")


@dequantize.default
def _scale_lanes(
    fn: str, dst: Local, src0: Local, src1: Local, scale: Values, form: Form, lanes: Values, strides: Values
) -> None:
    given = Scale(*scale)
    if element(dst).size == 1:
        _into_half_blocks(dst, src0, given, Repeats(form, lanes, int16), strides)
        return
    _require_form(given, ScaleForm.HALF, "set_deq_scale(scale)")
    repeats, limits = Repeats(form, lanes, int32), (_BYTE if src1 else MAX_STRIDE, _BYTE)
    tensors = {"dst": dst, "src0": src0, "src1": src1} if src1 else {"dst": dst, "src": src0}
    target, *sources = (
        repeats.strided(*named, strides[k :: len(tensors)], limits) for k, named in enumerate(tensors.items())
    )

    def compute(chunk: Chunk) -> None:
        whole = chunk.load(sources[0]) + chunk.load(sources[1]) if src1 else chunk.load(sources[0])
        halves = Num(convert((whole.to(float32) * given.factor).value, float16))
        chunk.store(target, relu(halves) if src1 else halves)

    repeats.sweep(compute)


def _into_half_blocks(dst: Local, src: Local, scale: Scale, repeats: Repeats, strides: Values) -> None:
    _require_form(scale, ScaleForm.WITH_OFFSET, "set_deq_scale(scale, offset, sign_mode)")
    dtype, source = element(dst), repeats.strided("src", src, strides[1::2], (MAX_STRIDE, _BYTE))
    text = f"a dst of {dtype} needs sign_mode={dtype is int8} in set_deq_scale"
    demand(Num(scale.is_signed).eq(int(dtype is int8)), "bad-operand", text)
    block_stride = in_range("the block stride of dst", strides[0], 1, MAX_STRIDE) if strides else num(1)
    repeat_stride = in_range("the repeat stride of dst", strides[2], 0, _BYTE) if strides else num(BLOCKS)

    def place(index: Num) -> Num:
        repeat, lane = index // repeats.width, index % repeats.width
        return (repeat * repeat_stride + lane // _HALF_BLOCK * block_stride) * BLOCK_BYTES + lane % _HALF_BLOCK

    furthest = place(repeats.span - 1)
    if repeats.total is not None:  # the last repeat may be short, and the one before it reach further
        furthest = furthest.max(place(((repeats.count - 1) * repeats.width - 1).max(0)))
    target, word = Operand.of("dst", dst).checked((repeats.span > 0).where(furthest + 1, 0)), _packed(*scale[1:])
    repeats.sweep(
        lambda chunk: target.store(place(chunk.index), requantized(chunk.load(source), word, dtype), chunk.live)
    )
