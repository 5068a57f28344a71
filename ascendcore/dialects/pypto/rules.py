"""What Python's own syntax and built-ins mean inside a PyPTO kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascendcore import ops, scalars
from ascendcore.diagnostics import Refusal
from ascendcore.dialects.modules import NotBuilt
from ascendcore.dialects.pypto.op_calls import call_op
from ascendcore.dialects.pypto.scope import scope
from ascendcore.dialects.pypto.symbolic import SymbolicScalar, combine, keys, lowered, truth
from ascendcore.frontend import Dialect, Traced
from ascendcore.ir import Value
from ascendcore.ir.terms import Symbol, Term


def _extreme(python: Callable[..., object]) -> Callable[..., object]:
    def extreme(*args: Any, **kwargs: Any) -> object:
        members = list(args[0]) if len(args) == 1 else args
        if any(isinstance(member, SymbolicScalar) for member in members) and not kwargs:
            return combine(python.__name__, *members, members[0])
        return python(members, **kwargs)

    return extreme


def _named_axis(symbol: Symbol) -> Term:
    axis = scope().named_axes.get(symbol.key) if isinstance(symbol.key, str) else None
    return symbol if axis is None else axis.term


class _PyPTO(Dialect):
    is_plain_python = True
    call_op = staticmethod(call_op)
    replacements = {  # noqa: RUF012
        id(print): print,  # while the kernel is built, as on the device
        id(breakpoint): NotBuilt("breakpoint()", "would show the tensors of a PyPTO kernel", "move one to an argument"),
        id(min): _extreme(min),
        id(max): _extreme(max),
    }

    def is_mutable(self, thing: object) -> bool:
        return True

    def unwrap(self, thing: object) -> object:
        """A symbol that an annotation gave as an extent becomes that extent."""
        if isinstance(thing, SymbolicScalar) and not scope().named_axes.keys().isdisjoint(keys(thing)):
            return SymbolicScalar(scalars.substitute(thing.term, _named_axis))
        return thing

    def attribute(self, thing: object, name: str) -> object:
        return getattr(thing, name)

    def assigned(self, thing: object, annotation: object = None) -> object:
        return thing

    def lift(self, thing: object) -> Traced | None:
        return (
            thing
            if isinstance(thing, Traced)
            else SymbolicScalar(thing)
            if isinstance(thing, int | np.integer)
            else None
        )

    def condition(self, thing: Traced) -> Value:
        if not isinstance(thing, SymbolicScalar):
            raise Refusal("a Tensor is not a condition", hint="choose element by element with pypto.where")
        return truth(lowered(thing))

    def logical(self, fn: str, *operands: Any) -> object:
        return combine(fn, *operands)

    def assertion(self, condition: Traced, message: str) -> None:
        ops.check(self.condition(condition), "assertion", message.replace("{", "{{").replace("}", "}}"))


PYPTO = _PyPTO()
