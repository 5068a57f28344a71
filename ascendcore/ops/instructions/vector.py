"""The vector instructions that compute each lane from the same lane of their operands, as rows of one table."""

import operator
from collections.abc import Callable

import attrs

from ascendcore.diagnostics import Refusal, require, unknown_name
from ascendcore.ir import DType, Kind, Shape, TileType, Value, Values, dtypes, op
from ascendcore.ir.dtypes import float16, float32, int8, int16, int32, uint8, uint16, uint32
from ascendcore.ops._rules import require_type
from ascendcore.ops.elementwise import unary
from ascendcore.ops.instructions.handles import BLOCK_BYTES, Local, LocalView, element, require_same
from ascendcore.ops.instructions.numbers import Num, in_chunks, in_range, num
from ascendcore.ops.instructions.repeats import BLOCKS, MAX_REPEATS, MAX_STRIDE, Chunk, Form, Repeats, Strided
from ascendcore.ops.instructions.rounding import HALF_MAX, convert, require_conversion

Pairs = tuple[tuple[DType, DType], ...]


def _same(*types: DType) -> Pairs:
    return tuple((dtype, dtype) for dtype in types)


_FLOATS = _same(float16, float32)
_NUMBERS = _same(int16, float16, int32, float32)
_BITS = _same(int16, uint16)
_INTEGERS = _same(int16, uint16, int32, uint32)
_WIDENING = (*_FLOATS, (float32, float16))
_NARROWING = ((int8, float16), (int8, int16), (float16, float32))
_BYTE = 255


@attrs.frozen
class Row:
    operands: str
    """What `compute` takes, in order: a `d` is the destination's old value, a `t` a tensor, an `s` the scalar."""
    types: Pairs
    """Each pair is that of the destination and that of the other operands."""
    compute: Callable[..., Num]

    @property
    def sources(self) -> int:
        return self.operands.count("t")


def _unary(fn: str) -> Callable[[Num], Num]:
    return lambda x: Num(unary(fn, x.value))


def _multiply_add(a: Num, b: Num, c: Num) -> Num:
    """The product and the sum are each rounded to the type of `c`."""
    return a.to(c.value.dtype) * b.to(c.value.dtype) + c


def relu(x: Num) -> Num:
    return (x <= 0).where(num(0).to(x.value.dtype), x)


def _saturated_relu(x: Num) -> Num:
    """What is finite stays so as a float16, and a NaN becomes 0."""
    if not x.value.dtype.is_float:
        return relu(x)
    return (x > 0).where((x < float("inf")).where(x.min(HALF_MAX), x), 0.0)


def _max(a: Num, b: Num) -> Num:
    """0.0 is above -0.0."""
    return (a.eq(0) & b.eq(0)).where(a + b, a.max(b)) if a.value.dtype.is_float else a.max(b)


def _min(a: Num, b: Num) -> Num:
    return (a.eq(0) & b.eq(0)).where(-(-a - b), a.min(b)) if a.value.dtype.is_float else a.min(b)


def _leaky_relu(x: Num, slope: Num) -> Num:
    """The sign bit decides, so -0.0 is scaled and 0.0 is not."""
    return (num(1).to(x.value.dtype).copysign(x) < 0).where(x * slope, x)


def _widened(x: Num) -> Num:
    return x.to(float32 if x.value.dtype.is_float else int32)


def _shift_left(x: Num, count: Num) -> Num:
    """A signed lane keeps its sign bit."""
    dtype, shifted = x.value.dtype, x << count
    return (shifted & dtype.max) | (x & dtype.min) if dtype.kind is Kind.SIGNED else shifted


_ARITHMETIC = {"add": Num.__add__, "mul": Num.__mul__, "max": _max, "min": _min}

VECTOR: dict[str, Row] = {
    **{fn: Row("t", _FLOATS, _unary(fn)) for fn in ("abs", "exp", "sqrt", "rsqrt")},
    "ln": Row("t", _FLOATS, _unary("log")),
    "reciprocal": Row("t", _FLOATS, lambda x: num(1).to(x.value.dtype) // x),
    "relu": Row("t", (*_FLOATS, *_same(int32)), relu),
    "bitwise_not": Row("t", _BITS, Num.__invert__),
    **{fn: Row("tt", _NUMBERS, compute) for fn, compute in _ARITHMETIC.items()},
    **{f"{fn}s": Row("ts", _NUMBERS, compute) for fn, compute in _ARITHMETIC.items()},
    "sub": Row("tt", _NUMBERS, Num.__sub__),
    "div": Row("tt", _FLOATS, Num.__floordiv__),
    "bitwise_and": Row("tt", _BITS, Num.__and__),
    "bitwise_or": Row("tt", _BITS, operator.or_),
    "add_relu": Row("tt", (*_FLOATS, *_same(int16)), lambda a, b: relu(a + b)),
    "sub_relu": Row("tt", (*_FLOATS, *_same(int16)), lambda a, b: relu(a - b)),
    "add_relu_cast": Row("tt", _NARROWING, lambda a, b: _saturated_relu(_widened(a) + _widened(b))),
    "sub_relu_cast": Row("tt", _NARROWING, lambda a, b: _saturated_relu(_widened(a) - _widened(b))),
    "mul_cast": Row("tt", ((int8, float16), (uint8, float16)), lambda a, b: _widened(a) * _widened(b)),
    "mul_add_dst": Row("ttd", _WIDENING, _multiply_add),
    "fused_mul_add": Row("tdt", _FLOATS, _multiply_add),
    "fused_mul_add_relu": Row("tdt", _FLOATS, lambda a, b, c: relu(_multiply_add(a, b, c))),
    "axpy": Row("tsd", _WIDENING, _multiply_add),
    "leaky_relu": Row("ts", _FLOATS, _leaky_relu),
    "shift_left": Row("ts", _INTEGERS, _shift_left),
    "shift_right": Row("ts", _INTEGERS, Num.__rshift__),
    "duplicate": Row("s", (*_FLOATS, *_INTEGERS), lambda scalar: scalar),
    "copy": Row("t", (*_FLOATS, *_INTEGERS), lambda x: x),
    "cast": Row("t", (), lambda x: x),
}
"""The functions of `vector`, with the types that the A2 and A3 chips have for each."""


def _stride_limits(fn: str) -> Shape:
    """The greatest block stride and repeat stride that the instruction's parameters hold."""
    return (_BYTE if VECTOR[fn].sources == 2 else MAX_STRIDE), (4095 if fn == "copy" else _BYTE)


@op(reads=("dst", "src0", "src1"), writes=("dst",), observable=True)
def vector(
    fn: str, dst: Local, src0: Local, src1: Local, scalar: Value | None, rounding: str | None,
    form: Form, lanes: Values, strides: Values,
) -> None:  # fmt: skip
    """Sets the active lanes of `dst` to `fn` of the other operands. Those that `fn` does not take are empty.

    `strides` has the block strides of `dst` and the sources, and then their repeat strides. Only "cast" has a
    `rounding`. Repeats run in order, so with a repeat stride of 0 they can add up into one. For "copy" alone, a
    counter is the length of each repeat, and their number counts.
    """
    if fn not in VECTOR:
        raise Refusal(unknown_name("function", fn, VECTOR))
    row, sources = VECTOR[fn], [each for each in (src0, src1) if each]
    require(len(sources) == row.sources and (scalar is None) != ("s" in row.operands), f"{fn} takes other operands")
    require_same(*sources or [dst])
    pair = element(dst), element(src0 or dst)
    require_type("the scalar", TileType(pair[1]), scalar)
    if fn == "cast":
        require_conversion(pair[1], pair[0], rounding)
    else:
        allowed = ", ".join(map(_describe, row.types))
        require(pair in row.types, f"on the device {fn} takes {allowed}, not {_describe(pair)}")


def _describe(pair: tuple[DType, DType]) -> str:
    return str(pair[0]) if pair[0] is pair[1] else f"{pair[1]} into {pair[0]}"


@vector.default
def _lane_by_lane(
    fn: str, dst: Local, src0: Local, src1: Local, scalar: Value | None, rounding: str | None,
    form: Form, lanes: Values, strides: Values,
) -> None:  # fmt: skip
    if fn == "copy" and form.is_counter:
        _copy_long_repeats(dst, src0, lanes, strides)
        return
    row, dtype = VECTOR[fn], element(dst)
    named = {"dst": dst, "src0" if src1 else "src": src0, "src1": src1}
    tensors = {name: tensor for name, tensor in named.items() if tensor}
    repeats = Repeats(form, lanes, *map(element, tensors.values()))
    target, *sources = (
        repeats.strided(name, tensor, strides[k :: len(tensors)], _stride_limits(fn))
        for k, (name, tensor) in enumerate(tensors.items())
    )
    if scalar and fn.startswith("shift"):
        in_range("the shift", Num(scalar).to(dtypes.int64), 0, dtype.bits)
    in_order = target.repeat_stride.eq(0)
    for source in sources:
        in_order |= source.repeat_stride.eq(0) & source.operand.address.eq(target.operand.address)

    def compute(chunk: Chunk) -> None:
        remaining = iter(sources)
        inputs = (
            Num(scalar) if kind == "s" and scalar else chunk.load(target if kind == "d" else next(remaining))
            for kind in row.operands
        )
        result = row.compute(*inputs).value
        is_done = result.dtype is dtype and not rounding
        chunk.store(target, result if is_done else convert(result, dtype, rounding or "none"))

    repeats.sweep(compute, in_order=in_order)


def _copy_long_repeats(dst: Local, src: Local, lanes: Values, strides: Values) -> None:
    """Each is an ordinary counted copy, whose blocks stay one block stride apart from its start to its end."""
    block, (most_blocks, most_repeats) = BLOCK_BYTES // element(dst).size, _stride_limits("copy")

    def copy(repeat: Num) -> None:
        run = Repeats(Form.COUNTER, lanes, element(dst))

        def side(name: str, tensor: Local, block_stride: Value, repeat_stride: Value) -> Strided:
            start = repeat * in_range(f"the repeat stride of {name}", repeat_stride, 0, most_repeats) * block
            view = LocalView(*tensor)
            view = view._replace(offset=(start + view.offset).value)
            steps = block_stride, Num(block_stride) * BLOCKS
            return run.strided(name, view, steps, (most_blocks, most_blocks * BLOCKS))

        target, source = side("dst", dst, *strides[::2]), side("src", src, *strides[1::2])
        run.sweep(lambda chunk: chunk.store(target, chunk.load(source)))

    in_chunks(in_range("the number of repeats", lanes[1], 0, MAX_REPEATS), 1, copy)
