"""Merges the objects that a variable holds on two run-time paths, where they join. It builds SSA's phi nodes."""

import contextlib
from collections.abc import Iterator, Sequence

from ascendcore import ops
from ascendcore.diagnostics import Refusal
from ascendcore.frontend.cells import Path
from ascendcore.frontend.dialect import Dialect, Traced
from ascendcore.frontend.structure import Unavailable, describe, flatten, is_same, like, map_traced, unflatten
from ascendcore.ir import Value, Values
from ascendcore.ir.builder import OpenRegion, current

ANYTHING = object()
"""A placeholder for an object that will never be read, such as a variable on a path that has returned."""


def unify(
    dialect: Dialect, a: object, b: object, homes: tuple[OpenRegion | None, OpenRegion]
) -> tuple[object, object] | None:
    """`a` and `b` with the same run-time types in the same places, lifting constants that differ.

    `homes` are the regions at whose ends they stand. None is the current one.
    """
    if is_same(a, b):
        return a, b
    if isinstance(a, tuple | list) and isinstance(b, tuple | list) and len(a) == len(b):
        pairs = [pair for members in zip(a, b, strict=True) if (pair := unify(dialect, members[0], members[1], homes))]
        fits = len(pairs) == len(a)
        return (like(a, [x for x, _ in pairs]), like(a, [y for _, y in pairs])) if fits else None
    first, second = dialect.lift_beside(a, b), dialect.lift_beside(b, a)
    if first is None or second is None or first.type_name() != second.type_name():
        return None
    first, second = _meeting(first, second, homes[0]), _meeting(second, first, homes[1])
    if [value.type for value in first.ir_values] != [value.type for value in second.ir_values]:
        raise Refusal(f"these two kinds of {first.type_name()} cannot meet at run time", code="unsupported")
    return first, second


def _meeting(thing: Traced, other: Traced, home: OpenRegion | None) -> Traced:
    with current().inside(home) if home else contextlib.nullcontext():
        return thing.meeting(other)


class Fork:
    """A run-time `if`. Build inside `side(True)` and `side(False)`, then `join` what each side ended with."""

    def __init__(self, dialect: Dialect, condition: Value) -> None:
        self._dialect = dialect
        self._condition = condition
        self._regions = {True: OpenRegion(), False: OpenRegion()}
        self._paths = {True: Path(), False: Path()}

    @contextlib.contextmanager
    def side(self, holds: bool) -> Iterator[None]:
        with current().inside(self._regions[holds]), self._paths[holds].taken():
            yield

    def join(self, labelled: Sequence[tuple[str, object, object]]) -> list[object]:
        """One object for each `(label, then's object, otherwise's object)`. Cells are merged too."""
        then, otherwise = self._paths.values()
        cells = list(dict.fromkeys((*then.changed, *otherwise.changed)))
        entries = [
            *((label, a, b) if a is b else (label, then.frozen(a), otherwise.frozen(b)) for label, a, b in labelled),
            *((str(cell), then.held(cell), otherwise.held(cell)) for cell in cells),
        ]
        merged = [self._reconcile(*entry) for entry in entries]
        sides = (
            self._regions[True].close(value for _, values, _ in merged for value in values),
            self._regions[False].close(value for _, _, values in merged for value in values),
        )
        joined: list[object] = unflatten([model for model, _, _ in merged], iter(ops.branch(self._condition, *sides)))
        for cell, thing in zip(cells, joined[len(labelled) :], strict=True):
            cell.set(thing)
        return joined[: len(labelled)]

    def _reconcile(self, label: str, a: object, b: object) -> tuple[object, Values, Values]:
        """A template for the merged object, and the IR values that each side yields for it."""
        if a is ANYTHING or b is ANYTHING:
            home = self._regions[b is ANYTHING]
            only = map_traced(lambda traced: _meeting(traced, traced, home), a if b is ANYTHING else b)
            values = flatten(only)
            return (only, values, _stand_ins(values)) if b is ANYTHING else (only, _stand_ins(values), values)
        for side in (a, b):
            if isinstance(side, Unavailable):
                return side, (), ()
        if pair := unify(self._dialect, a, b, (self._regions[True], self._regions[False])):
            return pair[0], flatten(pair[0]), flatten(pair[1])
        reason = f"{label} is {describe(a)} on one side of a run-time `if` and {describe(b)} on the other"
        if flatten(a) and flatten(b) and not self._dialect.is_plain_python:
            raise Refusal(reason, hint="give it the same dtype and shape on both sides")
        is_unset = self._dialect.is_plain_python and (a is None or b is None)
        return Unavailable(reason, "unsupported" if is_unset else "compile"), (), ()


def _stand_ins(values: Values) -> Values:
    """Values of the same types that can be used on the other side of their branch."""
    return tuple(v if current().is_visible(v) else ops.full(0, v.dtype, v.shape) for v in values)
