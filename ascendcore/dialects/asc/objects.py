"""The two shapes that the dialect's objects share."""

from typing import Any, Self, TypeVar

import attrs

from ascendcore.diagnostics import Refusal
from ascendcore.frontend import Cell, Traced
from ascendcore.ir import Values
from ascendcore.ir.builder import current

T = TypeVar("T")


@attrs.frozen(eq=False)
class State(Traced):
    """What an object's cell holds. Control flow can merge two states of one kind."""

    values: Values
    kind: str = "set"

    @property
    def ir_values(self) -> Values:
        return self.values

    def with_ir_values(self, values: Values) -> Self:
        return attrs.evolve(self, values=values)

    def type_name(self) -> str:
        return self.kind


class Unique(Traced):
    """An object that changes in place, and that no other can stand for at run time."""

    def __init__(self) -> None:
        self.number = current().unique_number()

    def __repr__(self) -> str:
        return self.type_name()

    @property
    def ir_values(self) -> Values:
        return ()

    def with_ir_values(self, values: Values) -> Self:
        return self

    def type_name(self) -> str:
        return f"{type(self).__name__} number {self.number}"

    def assigned_to(self, name: str) -> None:
        for cell in vars(self).values():
            if isinstance(cell, Cell) and cell.name is None:
                cell.name = name
                if isinstance(held := cell.peek(), Traced):
                    held.assigned_to(name)


def expect(what: str, given: object, *kinds: type[T]) -> T:
    if not isinstance(given, kinds):
        wanted: Any = " or ".join(kind.__name__ for kind in kinds)
        raise Refusal(f"{what} must be a {wanted}, not {given!r}")
    return given
