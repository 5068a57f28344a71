"""The interface between the front end and a dialect."""

import abc
import ast
import contextlib
from collections.abc import Callable, Collection, Mapping
from typing import Any, Self

import attrs

from ascendcore.ir import OpSpec, Region, Value, Values
from ascendcore.ir.builder import current


class Traced(abc.ABC):
    """A dialect's object for something that is known only at run time. Its Python operators build ops."""

    @property
    @abc.abstractmethod
    def ir_values(self) -> Values: ...

    @abc.abstractmethod
    def with_ir_values(self, values: Values) -> Self:
        """An object of the same type that wraps other IR values."""

    @abc.abstractmethod
    def type_name(self) -> str:
        """The type as users know it. Control flow can merge two objects only if theirs are equal."""

    def meeting(self, other: "Traced") -> Self:
        """This object in a form that can be merged with `other`, or itself. It may build ops, on its own path."""
        return self

    def is_view_of(self, other: "Traced") -> bool:
        """Whether this is `other` itself under another type, so that a loop need not carry it."""
        return False

    def viewed_again(self, other: "Traced") -> "Traced":
        """If it `is_view_of(other)`: the same view, built at the current place."""
        raise NotImplementedError

    def assigned_to(self, name: str) -> None:
        """Called when this object is assigned to a variable, to name its IR values."""
        for value in self.ir_values:
            current().name(value, name)


@attrs.frozen
class RuntimeRange:
    """A `for` over this becomes a loop in the IR. Any other iterable is unrolled."""

    start: Value
    stop: Value
    step: Value
    wrap: Callable[[Value], object]
    """Makes the dialect's object for the loop variable."""
    hints: tuple[str, ...] = ()
    then: "RuntimeRange | None" = None
    """A further loop with the same body."""
    around: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
    """Entered while the body is built."""
    merged: "Callable[[], RuntimeRange] | None" = None
    """One loop in place of this and `then`, for a body that ignores the second member of its loop variable."""


@attrs.frozen
class Enclosure:
    """A context manager whose `with` body becomes a region."""

    enclose: Callable[[Region, Collection[str]], Values]
    """Builds the op. It also gets the names of the keywords that were given as literals."""


@attrs.frozen
class Repetition:
    """A `with` of this makes its body a loop. Each trip starts from the variables that there were before it."""

    trips: RuntimeRange


class Dialect(abc.ABC):
    replacements: Mapping[int, Callable[..., object]]
    """What to call in place of a function such as Python's `range`, by the function's `id`."""

    returns_early = True
    """A `return` may stand inside a run-time `if`."""

    ignores_result = False
    """A kernel that is launched may return a value, which is dropped."""

    drops_surplus = False
    """Unpacking into too few names leaves the last values out, where Python refuses it."""

    is_plain_python = False
    """Kernels are ordinary Python: they call undecorated functions, and may give a variable another type at will."""

    def admit(self, node: ast.expr | ast.stmt) -> None:  # noqa: B027
        """Refuses syntax that the front end knows and this language lacks. Dead code never comes here."""

    def admit_global(self, name: str, thing: object, scope: dict[str, object]) -> None:  # noqa: B027
        """Told of each name that is read from outside a function, whose globals are `scope`."""

    def shows_through(self, outer: object) -> bool:
        """Whether this global is seen where a local variable of its name has no value. In Python it is not."""
        return False

    def is_mutable(self, thing: object) -> bool:
        """Whether a kernel may assign to its items and attributes. Such an object keeps them in cells."""
        return False

    @abc.abstractmethod
    def unwrap(self, thing: object) -> object:
        """A global, an attribute or a result, without any wrapper that marks it as a compile-time value."""

    @abc.abstractmethod
    def call_op(self, spec: OpSpec[..., Any], arguments: Mapping[str, object]) -> object:
        """Builds an op that a kernel calls, such as a plugin's. Arguments and results are the dialect's objects."""

    @abc.abstractmethod
    def attribute(self, thing: object, name: str) -> object: ...

    @abc.abstractmethod
    def assigned(self, thing: object, annotation: object = None) -> object:
        """Converts `thing` for assignment to a variable."""

    @abc.abstractmethod
    def lift(self, thing: object) -> Traced | None:
        """`thing` as a run-time object, if it can be one."""

    def lift_beside(self, thing: object, other: object) -> Traced | None:
        """Like `lift`, for a variable that holds `other` on another control-flow path."""
        return self.lift(thing)

    @abc.abstractmethod
    def condition(self, thing: Traced) -> Value:
        """The bool scalar that decides an `if` or a `while`."""

    @abc.abstractmethod
    def logical(self, fn: str, *operands: Any) -> object:
        """`and`, `or` or `not` of run-time objects."""

    @abc.abstractmethod
    def assertion(self, condition: Traced, message: str) -> None:
        """An `assert` that is decided at run time."""
