"""Values with Python's operators, for the address arithmetic of which most instructions consist."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import attrs

from ascendcore.ir import DType, Number, Runs, TileType, Value, dtypes, region
from ascendcore.ops.control import check, for_loop
from ascendcore.ops.conversion import cast
from ascendcore.ops.creation import constant
from ascendcore.ops.elementwise import apply, unary, where
from ascendcore.ops.indexing import positions
from ascendcore.ops.reduce import reduce
from ascendcore.ops.shape import broadcast_together, known

Like: TypeAlias = "Num | Value | Number"


def _bare(thing: Like) -> Value | Number:
    return thing.value if isinstance(thing, Num) else thing


def _operator(fn: str, *, reflected: bool = False) -> Callable[["Num", Like], "Num"]:
    def method(self: "Num", other: Like) -> "Num":
        return Num(apply(fn, _bare(other), self.value) if reflected else apply(fn, self.value, _bare(other)))

    return method


@attrs.define(frozen=True, eq=False, order=False)
class Num:
    """The operators are those of `binary` and `compare`, with shapes broadcast. So `//` rounds toward zero."""

    value: Value

    __add__, __sub__, __mul__, __floordiv__, __mod__ = map(_operator, ("add", "sub", "mul", "div", "rem"))
    __and__, __or__, __lshift__, __rshift__, min, max = map(_operator, ("and", "or", "shl", "shr", "min", "max"))
    __lt__, __le__, __gt__, __ge__, eq, ne = map(_operator, ("lt", "le", "gt", "ge", "eq", "ne"))
    __rsub__, __rlshift__ = _operator("sub", reflected=True), _operator("shl", reflected=True)

    def __invert__(self) -> "Num":
        return Num(unary("not", self.value))

    def __bool__(self) -> bool:
        raise TypeError("a Num is known only at run time")

    @property
    def known(self) -> int | None:
        value = known(self.value)
        return None if value is None else int(value)

    def to(self, dtype: DType) -> "Num":
        return Num(cast(self.value, dtype))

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


def values(*things: Like) -> tuple[Value, ...]:
    return tuple(num(thing).value for thing in things)


def grid(*shape: int) -> list[Num]:
    """For each axis of a tile, the position of its lanes along it."""
    return [Num(positions(shape, axis)) for axis in range(len(shape))]


def demand(holds: Num, code: str, text: str, *shown: Like, hint: str = "") -> None:
    condition, *numbers = broadcast_together(holds.value, *(num(each).to(dtypes.int64).value for each in shown))
    check(condition, code, text, tuple(numbers), hint)


def in_range(what: str, given: Like, low: int, high: int) -> Num:
    """A `bad-operand` unless `given` is from `low` to `high`. If that is only a warning, the nearest one is used."""
    number = num(given)
    demand((number >= low) & (number <= high), "bad-operand", f"{what} must be {low} to {high}, not {{}}", number)
    return number.clamp(low, high)


def below(position: Num, limit: Num, extent: int) -> Num:
    """`position < limit`, for positions in `range(extent)`."""
    return num(True) if (limit.known or 0) >= extent else position < limit


def highest_bit(word: Num) -> Num:
    """The position of the highest set bit of a uint64, or 0 if it has none."""
    top = num(0)
    for step in (32, 16, 8, 4, 2, 1):
        top = (word >> (top + step).to(dtypes.uint64)).ne(0).where(top + step, top)
    return top


def chunk_size(total: Num, usual: int, most: int) -> int:
    """One chunk for a constant `total`, and chunks of the `usual` size otherwise."""
    return usual if total.known is None else max(1, min(total.known, most))


def in_chunks(total: Num, step: Like, body: Callable[..., Any], *carried: Num) -> Sequence[Num]:
    """For each `first` of `range(0, total, step)`, sets `carried = body(first, *carried)`."""
    stride = num(step)
    if total.known is not None and total.known <= (stride.known or 0):
        return (body(num(0), *carried) or ()) if total.known > 0 else carried
    types = (TileType(dtypes.int64), *(each.value.type for each in carried))
    trip = region(lambda *params: values(*(body(*map(Num, params)) or ())), *types, runs=Runs.REPEATEDLY)
    return [*map(Num, for_loop(*values(0, total, stride), values(*carried), trip))]  # type: ignore[arg-type, call-arg]
