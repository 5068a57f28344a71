"""Python's operators on values, for writing defaults as formulas."""

from collections.abc import Callable
from typing import TypeAlias

import attrs

from ascendcore.ir import DType, Number, Value, dtypes
from ascendcore.ops.conversion import bitcast, cast
from ascendcore.ops.creation import constant
from ascendcore.ops.elementwise import apply, unary, where
from ascendcore.ops.reduce import reduce
from ascendcore.ops.shape import known

Like: TypeAlias = "Num | Value | Number"


def _bare(thing: Like) -> Value | Number:
    return thing.value if isinstance(thing, Num) else thing


def _operator(fn: str) -> Callable[["Num", Like], "Num"]:
    return lambda self, other: Num(apply(fn, self.value, _bare(other)))


def _reflected(fn: str) -> Callable[["Num", Like], "Num"]:
    return lambda self, other: Num(apply(fn, _bare(other), self.value))


@attrs.define(frozen=True, eq=False, order=False)
class Num:
    """A value with the operators of `binary` and `compare`. Shapes are broadcast, and a number takes the value's type.

    So `/` and `//` are both `div`, which rounds integers toward zero. `==` is identity: use `eq` and `ne`.
    """

    value: Value

    __add__, __sub__, __mul__, __floordiv__, __mod__ = map(_operator, ("add", "sub", "mul", "div", "rem"))
    __and__, __or__, __lshift__, __rshift__, min, max = map(_operator, ("and", "or", "shl", "shr", "min", "max"))
    __lt__, __le__, __gt__, __ge__, eq, ne = map(_operator, ("lt", "le", "gt", "ge", "eq", "ne"))
    __truediv__, __xor__, copysign = map(_operator, ("div", "xor", "copysign"))
    __radd__, __rsub__, __rmul__, __rtruediv__, __rlshift__ = map(_reflected, ("add", "sub", "mul", "div", "shl"))

    def unary(self, fn: str) -> "Num":
        return Num(unary(fn, self.value))

    def __abs__(self) -> "Num":
        return self.unary("abs")

    def __neg__(self) -> "Num":
        return self * -1

    def __invert__(self) -> "Num":
        return self.unary("not")

    def __bool__(self) -> bool:
        raise TypeError("a Num is known only at run time")

    @property
    def known(self) -> int | None:
        value = known(self.value)
        return None if value is None else int(value)

    def to(self, dtype: DType) -> "Num":
        return Num(cast(self.value, dtype))

    def bitcast(self, dtype: DType) -> "Num":
        return Num(bitcast(self.value, dtype))

    def where(self, if_true: Like, if_false: Like) -> "Num":
        first, second = _bare(if_true), _bare(if_false)
        return Num(where(self.value, first if isinstance(second, Value) else num(first).value, second))

    def within(self, extent: Like) -> "Num":
        return (self >= 0) & (self < extent)

    def clamp(self, low: Like, high: Like) -> "Num":
        return self.min(high).max(low)

    def ceil_div(self, divisor: int) -> "Num":
        return (self + (divisor - 1)) // divisor

    def reduce(self, fn: str, axis: int = 0) -> "Num":
        return Num(reduce(fn, self.value, axis))


def num(thing: Like) -> Num:
    """A Python int becomes an int64."""
    bare = _bare(thing)
    if isinstance(bare, Value):
        return Num(bare)
    return Num(constant(bare, dtypes.bool_ if type(bare) is bool else dtypes.int64))
