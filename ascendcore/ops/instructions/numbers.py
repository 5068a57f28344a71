"""Helpers for the address arithmetic of which most instructions consist."""

from collections.abc import Callable, Sequence
from typing import Any

from ascendcore.ir import Runs, TileType, Value, Values, dtypes, region
from ascendcore.ops.arithmetic import Like, Num, num
from ascendcore.ops.control import check, for_loop
from ascendcore.ops.indexing import positions
from ascendcore.ops.shape import broadcast_together

__all__ = [
    "Like", "Num", "below", "chunk_size", "demand", "fields_in_range", "grid", "highest_bit", "in_chunks", "in_range",
    "num", "values",
]  # fmt: skip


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


def fields_in_range(given: Values, **limits: tuple[int, int]) -> list[Num]:
    """`in_range` for each field of a record."""
    return [in_range(name, each, *limit) for (name, limit), each in zip(limits.items(), given, strict=True)]
