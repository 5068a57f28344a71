"""Passes Python objects through regions, which know only flat tuples of IR values."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs

from ascendcore import ops
from ascendcore.diagnostics import Refusal
from ascendcore.frontend.dialect import Dialect, Traced
from ascendcore.ir import Value, Values
from ascendcore.ir.builder import OpenRegion, current

ANYTHING = object()
"""Stands for an object that will never be read, such as a variable on a path that has returned."""


@attrs.frozen
class Unavailable:
    """What a variable holds when no one object can stand for it. Reading it is an error."""

    reason: str


def map_traced(change: Callable[[Traced], object], thing: object) -> object:
    if isinstance(thing, tuple | list):
        return _like(thing, [map_traced(change, member) for member in thing])
    return change(thing) if isinstance(thing, Traced) else thing


def _like(sequence: Any, members: list[object]) -> object:
    return getattr(sequence, "_make", type(sequence))(members)


def flatten(thing: object) -> Values:
    values: list[Value] = []
    map_traced(lambda traced: values.extend(traced.ir_values), thing)
    return tuple(values)


def unflatten(template: object, values: Iterator[Value]) -> Any:
    return map_traced(lambda traced: traced.with_ir_values(tuple(next(values) for _ in traced.ir_values)), template)


def is_same(a: object, b: object) -> bool:
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        return len(a) == len(b) and all(map(is_same, a, b))
    return a is b or (type(a) is type(b) and not isinstance(a, Traced) and (a == b) is True)


def describe(thing: object) -> str:
    if isinstance(thing, tuple | list):
        return f"({', '.join(map(describe, thing))})"
    return thing.type_name() if isinstance(thing, Traced) else repr(thing)


def unify(dialect: Dialect, a: object, b: object) -> tuple[object, object] | None:
    """`a` and `b` with the same run-time types in the same places, lifting constants that differ."""
    if is_same(a, b):
        return a, b
    if isinstance(a, tuple | list) and isinstance(b, tuple | list) and len(a) == len(b):
        pairs = [pair for members in zip(a, b, strict=True) if (pair := unify(dialect, *members))]
        fits = len(pairs) == len(a)
        return (_like(a, [x for x, _ in pairs]), _like(a, [y for _, y in pairs])) if fits else None
    first, second = dialect.lift(a), dialect.lift(b)
    if first is None or second is None or first.type_name() != second.type_name():
        return None
    if [value.type for value in first.ir_values] != [value.type for value in second.ir_values]:
        raise Refusal(f"these two kinds of {first.type_name()} cannot meet at run time", code="unsupported")
    return first, second


class Fork:
    """A run-time `if`. Build inside `then` and `otherwise`, then `join` what each side ended with."""

    def __init__(self, dialect: Dialect, condition: Value) -> None:
        self._dialect = dialect
        self._condition = condition
        self.then, self.otherwise = OpenRegion(), OpenRegion()

    def join(self, labelled: Sequence[tuple[str, object, object]]) -> list[object]:
        """One object for each `(label, then's object, otherwise's object)`."""
        pairs = [self._reconcile(*entry) for entry in labelled]
        firsts, seconds = [a for a, _ in pairs], [b for _, b in pairs]
        results = ops.branch(self._condition, self.then.close(flatten(firsts)), self.otherwise.close(flatten(seconds)))
        joined: list[object] = unflatten(firsts, iter(results))
        return joined

    def _reconcile(self, label: str, a: object, b: object) -> tuple[object, object]:
        if a is ANYTHING or b is ANYTHING:
            return (_stand_in(b), b) if a is ANYTHING else (a, _stand_in(a))
        for side in (a, b):
            if isinstance(side, Unavailable):
                return side, side
        if pair := unify(self._dialect, a, b):
            return pair
        reason = f"{label} is {describe(a)} on one side of a run-time `if` and {describe(b)} on the other"
        if flatten(a) and flatten(b):
            raise Refusal(reason, hint="give it the same dtype and shape on both sides")
        return Unavailable(reason), Unavailable(reason)


def _stand_in(thing: object) -> object:
    """An object like `thing` that can be used on the other side of its branch."""
    builder = current()
    values = (v if builder.is_visible(v) else ops.full(0, v.dtype, v.type.extents) for v in flatten(thing))
    return unflatten(thing, values)
