"""Operations that change the type of a tensor: casts in each rounding mode, quantisation, and views of the bits."""

import functools
import operator
from collections.abc import Callable

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.pypto import arrays, sizes, types
from ascendcore.dialects.pypto.arrays import Array, require_array
from ascendcore.dialects.pypto.elementwise import cast_to, mapped, rounding
from ascendcore.dialects.pypto.symbolic import size
from ascendcore.dialects.pypto.types import CastMode, SaturationMode
from ascendcore.ir import DType, Value, dtypes
from ascendcore.ops import Num
from ascendcore.passes.widen import fit_float64

_E4M3_MAX = 448

_TO_WHOLE: dict[CastMode, Callable[[Value], Value]] = {
    CastMode.CAST_RINT: rounding("rint"),
    CastMode.CAST_ROUND: ops.round_half_away,
    CastMode.CAST_FLOOR: rounding("floor"),
    CastMode.CAST_CEIL: rounding("ceil"),
    CastMode.CAST_TRUNC: rounding("trunc"),
}


def _unsigned(dtype: DType) -> DType:
    return dtypes.integer(dtype.size * 8, signed=False)


def _rounded_to(target: DType, mode: CastMode, x: Value) -> Value:
    """Picks one of the two floats of `target` that enclose `x`. Adding 1 to a float's bits moves it away from zero."""
    exact = Num(fit_float64(x) if x.dtype.is_int and x.dtype.bits == 64 else x).to(dtypes.float64)
    if target is dtypes.float8_e4m3fn:  # it has no infinity
        exact = exact.clamp(-_E4M3_MAX, _E4M3_MAX)
    nearest, word = exact.to(target), _unsigned(target)
    wanted, got = abs(exact), abs(nearest.to(dtypes.float64))
    is_inexact = ((got < wanted) | (got > wanted)).to(word)
    inner = nearest.bitcast(word) - (got > wanted).to(word)
    outer = inner + is_inexact
    match mode:
        case CastMode.CAST_FLOOR | CastMode.CAST_CEIL:
            bits = (exact < 0 if mode is CastMode.CAST_FLOOR else exact > 0).where(outer, inner)
        case CastMode.CAST_ROUND:
            low, high = (abs(each.bitcast(target).to(dtypes.float64)) for each in (inner, outer))
            bits = (wanted - low).eq(high - wanted).where(outer, nearest.bitcast(word))
        case _:
            bits = inner | is_inexact if mode is CastMode.CAST_ODD else inner
    return bits.bitcast(target).value


def cast(
    input: Array, dtype: object, mode: CastMode = CastMode.CAST_NONE, satmode: SaturationMode = SaturationMode.OFF
) -> Array:
    source, target = require_array(input).dtype, types.in_ir(dtype)
    require(isinstance(mode, CastMode) and isinstance(satmode, SaturationMode), "expected a CastMode, then a satmode")
    may_round = target.is_float and target is not source and target.bits <= source.bits
    if source.is_float and mode in _TO_WHOLE and (target.is_int or target is source is dtypes.float32):
        input = mapped(_TO_WHOLE[mode], input)
    elif may_round and mode not in (CastMode.CAST_NONE, CastMode.CAST_RINT):
        if target is dtypes.float64:
            raise Refusal(f"{mode.name} from {source} to {target} is not built", code="unsupported")
        if mode is CastMode.CAST_TRUNC and source.is_float and target.bits < source.bits:
            return mapped(lambda x: ops.cast_toward_zero(x, target), input)
        return mapped(functools.partial(_rounded_to, target, mode), input)
    if satmode is SaturationMode.ON and target.is_int:
        return mapped(lambda x: ops.cast_saturating(x, target), input)
    return cast_to(input, target)


def _per_line(input: Array, axis: int, factors: Array, what: str) -> Array:
    """`factors` has one for each line along `axis`. The result broadcasts to `input`."""
    along = sizes.axis_of(axis, input.rank)
    require(along >= input.rank - 2, f"the axis must be one of the last two, not {axis}")
    require(require_array(factors, what).dtype is dtypes.float32, f"{what} must be DT_FP32, not {factors.dtype}")
    if input.rank == 1:
        return factors
    require(factors.rank == input.rank - 1, f"{what} must have one axis less than {input}, not {factors}")
    shape, valid = ((*each[:along], 1, *each[along:]) for each in (factors.shape, factors.valid))
    return arrays.rearranged(factors, shape, valid, [each + (each >= along) for each in range(factors.rank)])


def _scaling(input: Array, scale: Array, axis: int, zero_points: Array | None) -> list[Array]:
    given = {"the scale": scale, "zero_points": zero_points}
    return [input, *(_per_line(input, axis, each, what) for what, each in given.items() if each is not None)]


def quantize(input: Array, scale: Array, otype: object, axis: int, zero_points: Array | None = None) -> Array:
    dtype = types.in_ir(otype)
    require(require_array(input).dtype is dtypes.float32, f"quantize takes DT_FP32, not {input.dtype}")
    require(dtype in (dtypes.int8, dtypes.uint8), f"quantize gives DT_INT8 or DT_UINT8, not {dtype}")

    def quantized(x: Value, factor: Value, zero: Value | float = 0.0) -> Value:
        return ops.cast_saturating((Num(x) * factor + zero).unary("rint").value, dtype)

    return mapped(quantized, *_scaling(input, scale, axis, zero_points))


def dequantize(input: Array, scale: Array, otype: object, axis: int, zero_points: Array | None = None) -> Array:
    source = require_array(input).dtype
    require(source in (dtypes.int8, dtypes.int16), f"dequantize takes DT_INT8 or DT_INT16, not {source}")
    require(types.in_ir(otype) is dtypes.float32, f"dequantize gives DT_FP32, not {otype}")

    def dequantized(x: Value, factor: Value, zero: Value | float = 0.0) -> Value:
        return ((Num(x).to(dtypes.float32) - zero) * factor).value

    return mapped(dequantized, *_scaling(input, scale, axis, zero_points))


def reinterpret(input: Array, dtype: DType) -> Array:
    """The same little-endian bytes as elements of `dtype`. The last axis grows or shrinks."""
    source = input.dtype
    require(
        dtypes.bool_ not in (source, dtype), "the bits of a bool cannot be viewed as another type", "use pypto.cast"
    )
    if source.size == dtype.size:
        return mapped(lambda x: ops.bitcast(x, dtype), input)
    return (_split_elements if source.size > dtype.size else _joined_elements)(input, dtype)


def _split_elements(input: Array, dtype: DType) -> Array:
    parts, word = input.dtype.size // dtype.size, _unsigned(input.dtype)
    shape, valid = (*input.shape, parts), (*input.valid, parts)

    def part(x: Value, number: Value) -> Value:
        shifted = Num(x).bitcast(word) >> Num(number).to(word) * (8 * dtype.size)
        return shifted.to(_unsigned(dtype)).bitcast(dtype).value

    repeated = arrays.rearranged(input, shape, valid, range(input.rank))
    pieces = arrays.computed(shape, valid, part, repeated, arrays.positions(shape, input.rank))
    return arrays.reshaped(
        pieces, *((*each[:-1], sizes.product((each[-1], parts))) for each in (input.shape, input.valid))
    )


def _joined_elements(input: Array, dtype: DType) -> Array:
    parts, word, last = dtype.size // input.dtype.size, _unsigned(dtype), input.rank - 1
    text = f"a row of {{}} elements of {input.dtype} is no whole number of {dtype}"
    sizes.demand(input.shape[-1] % parts == 0, "compile", text, input.shape[-1])
    shape, valid = ((*each[:-1], size(each[-1] // parts)) for each in (input.shape, input.valid))

    def joined(*pieces: Value) -> Value:
        words = (Num(x).bitcast(_unsigned(x.dtype)).to(word) << 8 * x.dtype.size * k for k, x in enumerate(pieces))
        whole: Num = functools.reduce(operator.or_, words)
        return whole.bitcast(dtype).value

    pieces = (arrays.every_nth(input, shape, valid, last, parts, first) for first in range(parts))
    return arrays.computed(shape, valid, joined, *pieces)


OPERATIONS: dict[str, Callable[..., Array]] = {fn.__name__: fn for fn in (cast, quantize, dequantize)}
