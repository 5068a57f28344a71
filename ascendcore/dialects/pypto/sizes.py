"""Shapes, whose extents are ints or symbolic scalars. `==` would build an expression, so they are compared here."""

import functools
import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex, TypeAlias

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.pypto.scope import scope
from ascendcore.dialects.pypto.symbolic import Size, SymbolicScalar, combine, lowered, size, truth
from ascendcore.ir import Shape, Values
from ascendcore.ir.builder import current

Sizes: TypeAlias = tuple[Size, ...]


def sizes(things: Any, what: str, rank: int | None = None) -> Sizes:
    require(isinstance(things, list | tuple), f"{what} must be a list of integers, not {things!r}")
    require(rank in (None, len(things)), f"{what} needs {rank} entries, one for each axis, not {len(things)}")
    return tuple(map(size, things))


def in_ir(extents: Iterable[Size]) -> Values:
    return tuple(map(lowered, extents))


def expected(shape: Iterable[Size]) -> Shape:
    """With 0 for a dynamic axis."""
    return tuple(extent if isinstance(extent, int) else 0 for extent in shape)


def difference(a: Size, b: Size) -> Size:
    return a if _is(b, 0) else size(SymbolicScalar(a - b).simplify())


def same(a: Size, b: Size) -> bool:
    """Whether they are known to be equal."""
    return a == b if isinstance(a, int) and isinstance(b, int) else a is b or _is(difference(a, b), 0)


def _is(extent: Size, number: int) -> bool:
    return isinstance(extent, int) and extent == number


def is_one(extent: Size) -> bool:
    return _is(extent, 1)


def all_same(a: Sizes, b: Sizes) -> bool:
    return len(a) == len(b) and all(map(same, a, b))


def least(*extents: Size) -> Size:
    return size(combine("min", *extents, extents[0]))


def clamped(extent: Size, most: Size) -> Size:
    return least(most, size(combine("max", extent, 0)))


def product(extents: Iterable[Size]) -> Size:
    factors = [extent for extent in extents if not is_one(extent)]
    return size(functools.reduce(operator.mul, factors or [1]))


def row_major(shape: Sizes) -> Sizes:
    return tuple(product(shape[axis + 1 :]) for axis in range(len(shape)))


def axis_of(dim: Any, rank: int) -> int:
    is_axis = isinstance(dim, SupportsIndex) and -rank <= operator.index(dim) < rank
    require(is_axis, f"there is no axis {dim!r} in a tensor of rank {rank}")
    return operator.index(dim) % rank


def replaced(entries: tuple[Any, ...], axis: int, *new: Any) -> tuple[Any, ...]:
    return (*entries[:axis], *new, *entries[axis + 1 :])


def demand(holds: Any, code: str, text: str, *values: Size, hint: str = "") -> None:
    """Reports `text.format(*values)` unless `holds`: at once for a static `compile` fault, or else at run time."""
    if code == "compile" and isinstance(holds := size(holds), int):
        if not holds:
            raise Refusal(text.format(*values), hint=hint)
        return
    condition, checked = truth(lowered(holds)), scope().checked
    earlier = checked.get((condition, code))
    if ops.known(condition) is not True and not (earlier and current().is_open(earlier)):
        checked[condition, code] = current().open_region
        ops.check(condition, "bad-operand" if code == "compile" else code, text, in_ir(values), hint)


def require_same(a: Size, b: Size, text: str) -> None:
    """`text` has a `{}` for each."""
    demand(same(a, b) or a == b, "compile", text, a, b)
