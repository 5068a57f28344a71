"""The shapes that the dialect's objects share."""

from typing import Any, NoReturn, Self, TypeVar

import attrs

from ascendcore.diagnostics import Refusal
from ascendcore.dialects.modules import NotBuilt
from ascendcore.frontend import Cell, Traced
from ascendcore.ir import Values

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

    def __repr__(self) -> str:
        return self.type_name()

    @property
    def ir_values(self) -> Values:
        return ()

    def with_ir_values(self, values: Values) -> Self:
        return self

    def type_name(self) -> str:
        return type(self).__name__

    def meeting(self, other: Traced) -> Any:
        return other if isinstance(other, Undecided) else Undecided(self.type_name())

    def assigned_to(self, name: str) -> None:
        for cell in vars(self).values():
            if isinstance(cell, Cell) and cell.name is None:
                cell.name = name
                if isinstance(held := cell.peek(), Traced):
                    held.assigned_to(name)


class Undecided(Unique):
    """One of two such objects, chosen at run time. A variable may hold it, as long as nothing uses it."""

    _kind: str

    def __init__(self, kind: str) -> None:
        vars(self)["_kind"] = kind

    def __call__(self, *_: object) -> NoReturn:
        text = f"this is one of two {self._kind} objects, chosen at run time, which is not built"
        raise Refusal(text, code="unsupported", hint="use each under an `if` of its own")

    __getattr__ = __setattr__ = __getitem__ = __setitem__ = __len__ = __call__

    def type_name(self) -> str:
        return self._kind

    def meeting(self, other: Traced) -> Self:
        return self


def expect(what: str, given: object, *kinds: type[T]) -> T:
    if isinstance(given, NotBuilt | Undecided):
        given()
    if not isinstance(given, kinds):
        wanted: Any = " or ".join(kind.__name__ for kind in kinds)
        raise Refusal(f"{what} must be {'an' if wanted[0] in 'AEIOU' else 'a'} {wanted}, not {given!r}")
    return given
