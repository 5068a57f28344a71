"""Floating-point operations are uninterpreted functions.

Comparisons of converted integers are exact, because kernels compare indices as floats, which is faster on the device.
"""

import math

from ascendcore.ir import DType, dtypes
from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import Source, all_of, call, exact, operands, select, source_of, unknown, within
from ascendcore_symbolic.tracer import Ctx

_MEANING = "a floating-point value"
_FROM_INTEGER = Source("float", _MEANING)
_SIGNIFICANT_BITS = {dtypes.bfloat16: 8, dtypes.float16: 11, dtypes.float32: 24, dtypes.float64: 53}


def opaque(ctx: Ctx, fn: str, *arguments: Term) -> Term:
    dtype = ctx.op.result.dtype
    key = fn, dtype, *(argument.dtype for argument in arguments)
    return unknown(ctx.state.once(key, lambda: Source(fn, _MEANING)), dtype, *arguments)


def from_integer(number: Term | int, dtype: DType) -> Term:
    return unknown(_FROM_INTEGER, dtype, exact(number))


def constant(ctx: Ctx, value: float, dtype: DType) -> Term:
    sign = "-" if math.copysign(1, value) < 0 else ""  # `repr` leaves it out of a NaN
    is_whole = abs(value) <= _largest_exact(dtype) and value.is_integer() and (value or not sign)
    return from_integer(int(value), dtype) if is_whole else opaque(ctx, f"{sign}{abs(value)}")


def compared(ctx: Ctx, fn: str, lhs: Term, rhs: Term) -> Term:
    unknown_order = opaque(ctx, fn, lhs, rhs)
    if not source_of(lhs) is source_of(rhs) is _FROM_INTEGER:
        return unknown_order
    numbers, largest = (operands(lhs)[1], operands(rhs)[1]), _largest_exact(lhs.dtype)
    return select(all_of(within(each, -largest, largest + 1) for each in numbers), call(fn, *numbers), unknown_order)


def _largest_exact(dtype: DType) -> int:
    """The type represents all integers up to this one exactly."""
    return 1 << _SIGNIFICANT_BITS.get(dtype, 0)
