"""Mutable state of a dialect's objects. Where control flow joins, a cell is merged like a variable."""

import contextlib
import contextvars
import itertools
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from ascendcore.diagnostics import Refusal
from ascendcore.frontend.structure import Unavailable, flatten, map_traced
from ascendcore.ir.builder import current

T = TypeVar("T")

_writes: contextvars.ContextVar[dict["Cell[Any]", object]] = contextvars.ContextVar("writes")
_births = itertools.count()


class Cell(Generic[T]):
    """A mutable slot for anything that a variable can hold. None means that it has not been set."""

    def __init__(self, initial: T, name: str | None = None) -> None:
        self.name = name
        self._initial = initial
        self._birth = next(_births)

    def __str__(self) -> str:
        return repr(self.name) if self.name else "an object"

    def peek(self) -> object:
        return _writes.get({}).get(self, self._initial)

    def get(self) -> T:
        if isinstance(held := self.peek(), Unavailable):
            raise Refusal(held.reason, code="unsupported", hint="set it before the run-time `if` or loop too")
        return held  # type: ignore[return-value]

    def set(self, thing: T | Unavailable) -> None:
        if (writes := _writes.get(None)) is None:  # on the host
            self._initial = thing  # type: ignore[assignment]
            return
        writes[self] = thing
        for value in flatten(thing):
            current().name(value, self.name)


class Path:
    """One control-flow path. Its writes to cells are visible only while that path is being built."""

    def __init__(self) -> None:
        self._before = _writes.get({})
        self._writes = dict(self._before)
        self._birth = next(_births)

    @contextlib.contextmanager
    def taken(self) -> Iterator["Path"]:
        token = _writes.set(self._writes)
        try:
            yield self
        finally:
            _writes.reset(token)

    @property
    def changed(self) -> list[Cell[Any]]:
        """The cells that existed before this path began, and that it wrote."""
        return [cell for cell in self._written() if cell._birth < self._birth]

    def held(self, cell: Cell[Any]) -> object:
        with self.taken():
            return cell.peek()

    def frozen(self, thing: object) -> object:
        """A snapshot of `thing` at the end of the path, which stays valid outside it."""
        if not self._written():
            return thing
        with self.taken():
            return map_traced(lambda traced: traced.with_ir_values(traced.ir_values), thing)

    def _written(self) -> list[Cell[Any]]:
        before = self._before
        return [cell for cell, held in self._writes.items() if cell not in before or before[cell] is not held]
