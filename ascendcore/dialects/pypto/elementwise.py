"""Operations that compute each element from the same element of their operands."""

import functools
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.pypto import sizes, types
from ascendcore.dialects.pypto.arrays import Array, computed, rearranged, require_array
from ascendcore.dialects.pypto.sizes import Sizes
from ascendcore.dialects.pypto.symbolic import SymbolicScalar, lowered
from ascendcore.ir import DType, Value, dtypes
from ascendcore.ops import Num


def scalar(thing: Any, dtype: DType) -> Value:
    """A number as an operand beside a tensor of `dtype`. PyPTO also reads "inf", "-inf" and "nan"."""
    if isinstance(thing, SymbolicScalar):
        return ops.cast(lowered(thing), dtype)
    number = (
        thing.value if isinstance(thing, types.Element) else thing.item() if isinstance(thing, np.generic) else thing
    )
    number = float(number) if isinstance(number, str) and number.lstrip("+-") in ("inf", "nan") else number
    require(isinstance(number, int | float), f"expected a Tensor or a number, not {thing!r}")
    hint = "use an integer, or cast the tensor"
    require(dtype.is_float or isinstance(number, int), f"the float {number} cannot meet a tensor of {dtype}", hint)
    return ops.constant(number, dtype)


def expanded(source: Array, shape: Sizes, valid: Sizes) -> Array:
    """Repeated along new leading axes, and along its axes of extent 1."""
    first = len(shape) - source.rank
    axes = [None if sizes.is_one(extent) else first + axis for axis, extent in enumerate(source.shape)]
    is_same = not first and all(sizes.is_one(a) == sizes.is_one(b) for a, b in zip(source.shape, shape, strict=True))
    return attrs.evolve(source, shape=shape, valid=valid) if is_same else rearranged(source, shape, valid, axes)


def joint_space(*spaces: tuple[Sizes, Sizes]) -> tuple[Sizes, Sizes]:
    """What these `(shape, valid)` broadcast to. A position is valid if it is so in each."""
    rank, shape, valid = max(len(each) for each, _ in spaces), [], []
    listed = " and ".join(str(list(each)) for each, _ in spaces)
    for axis in range(-rank, 0):
        present = [(each[axis], live[axis]) for each, live in spaces if len(each) >= -axis]
        wide = [pair for pair in present if not sizes.is_one(pair[0])] or [(1, 1)]
        for extent, _ in wide[1:]:
            sizes.require_same(wide[0][0], extent, f"the shapes {listed} cannot be broadcast: {{}} is not {{}}")
        shape.append(next((extent for extent, _ in wide if isinstance(extent, int)), wide[0][0]))
        partial = [live for extent, live in wide if not sizes.same(extent, live)]
        units = (live for extent, live in present if sizes.is_one(extent))
        valid.append(sizes.product([sizes.least(*partial) if partial else shape[-1], *units]))
    return tuple(shape), tuple(valid)


def mapped(fn: Callable[..., Value], *operands: Array) -> Array:
    """`fn` of the elements at each position."""
    shape, valid = joint_space(*((require_array(each).shape, each.valid) for each in operands))
    return computed(shape, valid, fn, *(expanded(each, shape, valid) for each in operands))


def _mixed(fn: Callable[..., Value], *operands: Any) -> Array:
    """`mapped`, of tensors of one type and of numbers."""
    arrays = [each for each in operands if isinstance(each, Array)]
    dtype = require_array(arrays[0] if arrays else operands[0]).dtype
    for other in arrays:
        require(
            other.dtype is dtype, f"the operands must have one type, not {dtype} and {other.dtype}", "use pypto.cast"
        )
    numbers = [None if isinstance(each, Array) else scalar(each, dtype) for each in operands]

    def combine(*elements: Value) -> Value:
        remaining = iter(elements)
        return fn(*(number or next(remaining) for number in numbers))

    return mapped(combine, *arrays)


def _sigmoid(x: Value) -> Value:
    return ops.apply("div", 1, ops.apply("add", ops.unary("exp", ops.apply("mul", x, -1)), 1))


def _remainder(a: Value, b: Value) -> Value:
    rest = ops.binary("rem", a, b)
    crosses = ops.all_of(ops.apply("ne", rest, 0), ops.apply("ne", ops.apply("lt", rest, 0), ops.apply("lt", b, 0)))
    return ops.where(crosses, ops.binary("add", rest, b), rest)


def _quotient(a: Value, b: Value, *, rounds_up: bool) -> Value:
    if a.dtype.is_float:
        return (
            (Num(a).to(dtypes.float32) / Num(b).to(dtypes.float32))
            .unary("ceil" if rounds_up else "floor")
            .to(a.dtype)
            .value
        )
    x, y = Num(a), Num(b)
    is_negative = (x < 0) ^ (y < 0)
    moves = ((x % y).ne(0) & (~is_negative if rounds_up else is_negative)).to(a.dtype)
    return (x // y + moves if rounds_up else x // y - moves).value


def _gcd(a: Value, b: Value) -> Value:
    """Euclid's algorithm, unrolled. Consecutive Fibonacci numbers need the most steps, under 1.5 for each bit."""
    require(a.dtype.is_int, f"gcd takes integers, not {a.dtype}")
    x, y = (abs(Num(each)).to(dtypes.integer(a.dtype.bits, signed=False)) for each in (a, b))
    for _ in range(3 * a.dtype.bits // 2):
        x, y = y.eq(0).where(x, y), x % y.max(1)
    return x.to(a.dtype).value


def _leaky(x: Value, slope: Value) -> Value:
    return (Num(x) < 0).where(Num(x) * slope, x).value


def _signbit(x: Value) -> Value:
    """False for any NaN, as PyPTO's manual says."""
    return ((Num(x).bitcast(dtypes.integer(x.dtype.bits, signed=True)) < 0) & Num(x).eq(x)).value


def rounding(fn: str) -> Callable[[Value], Value]:
    return lambda x: x if x.dtype.is_int else ops.unary(fn, x)


_AS_IN_IR = """
    abs exp expm1 log log2 log10 log1p sqrt rsqrt cbrt erf sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
"""
_UNARY: dict[str, Callable[[Value], Value]] = {
    **{name: functools.partial(ops.unary, name) for name in _AS_IN_IR.split()},
    **{name: rounding(name) for name in ("ceil", "floor", "trunc")},
    "exp2": lambda x: ops.unary("exp2", ops.cast(x, dtypes.float32) if x.dtype.is_int else x),
    "erfc": ops.erfc,
    "neg": lambda x: ops.apply("mul", x, -1),
    "reciprocal": lambda x: ops.apply("div", 1.0, x),
    "relu": lambda x: ops.apply("max", x, 0),
    "sigmoid": lambda x: ops.cast(_sigmoid(ops.cast(x, dtypes.float32)), x.dtype),
    "sign": lambda x: ((Num(x) > 0).to(x.dtype) - (Num(x) < 0).to(x.dtype)).value,
    "signbit": _signbit,
    "isnan": lambda x: ops.compare("ne", x, x),
    "isfinite": lambda x: ops.apply("eq", ops.binary("sub", x, x), 0),
    "bitwise_not": functools.partial(ops.unary, "not"),
    "logical_not": lambda x: ops.unary("not", ops.cast(x, dtypes.bool_)),
}

_RENAMED = {
    "maximum": "max", "minimum": "min", "fmod": "rem", "bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor",
    "bitwise_left_shift": "shl", "bitwise_right_shift": "shr", "greater": "gt",
    **{name: name for name in "add sub mul hypot atan2 copysign eq ne lt le gt ge".split()},
}  # fmt: skip
_BINARY: dict[str, Callable[[Value, Value], Value]] = {
    **{name: functools.partial(ops.apply, fn) for name, fn in _RENAMED.items()},
    "remainder": _remainder,
    "floor_div": functools.partial(_quotient, rounds_up=False),
    "ceil_div": functools.partial(_quotient, rounds_up=True),
    "gcd": _gcd,
    "expand_exp_dif": lambda a, b: (Num(a) - b).unary("exp").value,
    "logical_and": lambda a, b: ops.all_of(ops.cast(a, dtypes.bool_), ops.cast(b, dtypes.bool_)),
}


def _unary(fn: Callable[[Value], Value], input: Array, precision_type: object = None) -> Array:
    return mapped(fn, input)


def _binary(name: str, input: Any, other: Any, precision_type: object = None) -> Array:
    return _mixed(_BINARY[name], input, other)


def div(input: Array, other: Any, precision_type: object = None) -> Array:
    """Integers are divided as float32, which is then the type of the result."""
    if require_array(input).dtype.is_int:
        is_tensor = isinstance(other, Array) and other.dtype is input.dtype
        input, other = cast_to(input, dtypes.float32), cast_to(other, dtypes.float32) if is_tensor else other
    return _mixed(functools.partial(ops.binary, "div"), input, other)


def pow(base: Array, other: Any, precision_type: object = None) -> Array:
    """The result is the wider float of the operands, or float32 if there is none such."""
    kinds = {require_array(base).dtype, other.dtype if isinstance(other, Array) else base.dtype}
    floats = [dtype for dtype in kinds if dtype.is_float]
    is_whole = not floats and not isinstance(other, float)
    dtype = base.dtype if is_whole else floats[0] if len(floats) == 1 else dtypes.float32
    wide = dtypes.float64 if is_whole else dtypes.float32
    exponent = cast_to(other, wide) if isinstance(other, Array) else other
    return cast_to(_mixed(functools.partial(ops.binary, "pow"), cast_to(base, wide), exponent), dtype)


def round(input: Array, decimals: int = 0) -> Array:
    scale, (grow, shrink) = 10.0 ** abs(decimals), ("mul", "div") if decimals >= 0 else ("div", "mul")

    def rounded(x: Value) -> Value:
        wide = ops.cast(x, dtypes.float64 if x.dtype.is_int else dtypes.float32) if x.dtype.size < 8 else x
        return ops.cast(ops.apply(shrink, ops.unary("rint", ops.apply(grow, wide, scale)), scale), x.dtype)

    return mapped(rounded, input)


def clip(input: Array, min: Any = None, max: Any = None) -> Array:
    raised = require_array(input) if min is None else _binary("maximum", input, min)
    return raised if max is None else _binary("minimum", raised, max)


def where(condition: Array, input: Any, other: Any) -> Array:
    require(require_array(condition).dtype is dtypes.bool_, f"the condition must be DT_BOOL, not {condition.dtype}")
    typed = (each.dtype if isinstance(each, Array) else None for each in (input, other))
    named = (types.in_ir(each.dtype) for each in (input, other) if isinstance(each, types.Element))
    dtype = next(filter(None, (*typed, *named)), dtypes.float32)
    choices = (each if isinstance(each, Array) else filled((1,), (1,), scalar(each, dtype)) for each in (input, other))
    return mapped(ops.select, condition, *choices)


def filled(shape: Sizes, valid: Sizes, value: Value) -> Array:
    return computed(shape, valid, lambda: value)


def cast_to(input: Array, dtype: DType) -> Array:
    return input if input.dtype is dtype else mapped(lambda x: ops.cast(x, dtype), input)


def lrelu(input: Array, negative_slope: Any = 0.01) -> Array:
    return _mixed(_leaky, input, negative_slope)


def prelu(input: Array, weight: Array) -> Array:
    """`weight` has an entry for each position on axis 1, or a single one."""
    require(require_array(weight, "the weight").rank == 1, f"the weight must be a vector, not {weight}")
    ones = (1,) * (require_array(input).rank - 2)
    channels = rearranged(weight, (*weight.shape, *ones), (*weight.valid, *ones), [0])
    return _mixed(_leaky, input, channels)


OPERATIONS: dict[str, Callable[..., Array]] = {
    **{name: functools.partial(_unary, fn) for name, fn in _UNARY.items()},
    **{name: functools.partial(_binary, name) for name in _BINARY},
    **{fn.__name__: fn for fn in (div, pow, round, clip, where, lrelu, prelu)},
}
