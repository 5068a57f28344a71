"""Arithmetic that is exact by a formula over simpler ops. A default may compute in a wider type than its operands."""

from ascendcore.diagnostics import require
from ascendcore.ir import Kind, TileType, Trait, Value, dtypes, op
from ascendcore.ops._rules import one_type, require_kind
from ascendcore.ops.arithmetic import Num
from ascendcore.ops.conversion import cast_toward_zero

_EXPONENT_BIAS, _FRACTION_BITS = 1023, 52  # of float64


@op(traits=Trait.ELEMENTWISE)
def fma(lhs: Value, rhs: Value, addend: Value) -> TileType:
    """`lhs * rhs + addend`. The product is not rounded, except in float64."""
    return one_type("fma", Kind.FLOAT, lhs, rhs, addend)


@fma.default
def _fma_in_float64(lhs: Value, rhs: Value, addend: Value) -> Value:
    a, b, c = (Num(each).to(dtypes.float64) for each in (lhs, rhs, addend))
    return (a * b + c).to(lhs.dtype).value


@op(traits=Trait.ELEMENTWISE)
def mul_high(lhs: Value, rhs: Value) -> TileType:
    """The high half of the product of two 32-bit or two 64-bit integers, taken as unsigned."""
    require(lhs.dtype.bits >= 32, f"mul_high is for 32-bit and 64-bit integers, not {lhs.dtype}")
    return one_type("mul_high", Kind.INT, lhs, rhs)


@mul_high.default
def _multiply_halves(lhs: Value, rhs: Value) -> Value:
    a, b = (Num(each).to(dtypes.integer(lhs.dtype.bits, signed=False)).to(dtypes.uint64) for each in (lhs, rhs))
    if lhs.dtype.bits == 32:
        return (a * b >> 32).to(lhs.dtype).value
    (a_high, a_low), (b_high, b_low) = ((each >> 32, each & 0xFFFFFFFF) for each in (a, b))
    middle = a_high * b_low + (a_low * b_low >> 32)
    return (a_high * b_high + (middle >> 32) + (a_low * b_high + (middle & 0xFFFFFFFF) >> 32)).to(lhs.dtype).value


@op(traits=Trait.ELEMENTWISE)
def div_toward_zero(lhs: Value, rhs: Value) -> TileType:
    """The quotient of two float32, rounded toward zero."""
    require(lhs.dtype is dtypes.float32, f"a division that rounds toward zero is for float32, not {lhs.dtype}")
    return one_type("div_toward_zero", Kind.FLOAT, lhs, rhs)


@div_toward_zero.default
def _divide_in_float64(lhs: Value, rhs: Value) -> Value:
    return cast_toward_zero((Num(lhs).to(dtypes.float64) / Num(rhs).to(dtypes.float64)).value, lhs.dtype)


@op(traits=Trait.ELEMENTWISE)
def round_half_away(tile: Value) -> TileType:
    """The nearest whole number. Halves go away from zero, as in C's `round`."""
    return one_type("round", Kind.FLOAT, tile)


@round_half_away.default
def _from_trunc(tile: Value) -> Value:
    x = Num(tile)
    whole = x.unary("trunc")
    return (abs(x - whole) >= 0.5).where((abs(whole) + 1).copysign(x), whole).value


@op(traits=Trait.ELEMENTWISE)
def nextafter(start: Value, goal: Value) -> TileType:
    """The float that follows `start` in the direction of `goal`."""
    return one_type("nextafter", Kind.FLOAT, start, goal)


@nextafter.default
def _step_bits(start: Value, goal: Value) -> Value:
    x, y = Num(start), Num(goal)
    bits = x.bitcast(dtypes.integer(start.dtype.bits, signed=True))
    stepped = (x < y).eq(x > 0).where(bits + 1, bits - 1).bitcast(start.dtype)
    least = (bits * 0 + 1).bitcast(start.dtype)
    moved = x.eq(y).where(y, x.eq(0).where(least.copysign(y), stepped))
    return (x.ne(x) | y.ne(y)).where(x + y, moved).value


@op(traits=Trait.ELEMENTWISE)
def logb(tile: Value) -> TileType:
    """The exponent of each lane as a float: `floor(log2(abs(x)))`, exactly."""
    return one_type("logb", Kind.FLOAT, tile)


@logb.default
def _corrected_logarithm(tile: Value) -> Value:
    size = abs(Num(tile)).to(dtypes.float64)
    guess = size.unary("log2").unary("floor")
    return (guess.unary("exp2") > size).where(guess - 1, guess).to(tile.dtype).value


@op(traits=Trait.ELEMENTWISE)
def ldexp(tile: Value, exponent: Value) -> TileType:
    """`tile * 2 ** exponent`, for integer exponents."""
    require_kind("the exponent", exponent, Kind.INT)
    require(tile.shape == exponent.shape, "ldexp needs an exponent for each lane")
    return one_type("ldexp", Kind.FLOAT, tile)


@ldexp.default
def _scale_in_steps(tile: Value, exponent: Value) -> Value:
    limit = 2100  # enough to cross all of float64, in three steps that each fit it
    total, scaled = Num(exponent).to(dtypes.int64).clamp(-limit, limit), Num(tile).to(dtypes.float64)
    for step in (total // 3, total // 3, total - total // 3 * 2):
        scaled *= (step + _EXPONENT_BIAS << _FRACTION_BITS).bitcast(dtypes.float64)
    return scaled.to(tile.dtype).value
