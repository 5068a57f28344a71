"""What Python's own syntax and built-ins mean inside a Triton kernel."""

import ast
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import (
    atomics,
    control,
    conversion,
    elementwise,
    extra_math,
    gather,
    indexing,
    math,
    memory,
    outer_names,
    reduce,
    refusals,
    scan,
    shape,
    types,
)
from ascendcore.dialects.triton.blocks import BlockPointer
from ascendcore.dialects.triton.builtin import call_op
from ascendcore.dialects.triton.tensor import static, tensor, to_tensor, truth
from ascendcore.frontend import Dialect, JitFunction, Traced
from ascendcore.ir import Value

_METHODS: dict[str, Callable[..., object]] = {
    **{
        name: getattr(family, name)
        for family in (shape, math, reduce, indexing, gather, memory, atomics, extra_math, scan)
        for name in family.__all__
    },
    **{name: getattr(elementwise, name) for name in ("sigmoid", "logical_and", "logical_or")},
    "to": conversion.cast,
    "cast": conversion.cast,
}
"""The functions that are also methods of a tensor."""


def _extreme(python: Callable[..., object], pairwise: Callable[..., object]) -> Callable[..., object]:
    def extreme(*args: Any, **kwargs: Any) -> object:
        if not any(isinstance(arg, tensor) for arg in args):
            return python(*args, **kwargs)
        require(len(args) > 1, f"{python.__name__} takes two values", f"reduce a tile with tl.{python.__name__}")
        return functools.reduce(functools.partial(pairwise, **kwargs), args)

    return extreme


def _is_number(thing: object) -> bool:
    return isinstance(thing, bool | int | float | np.number | np.bool_)


class _Triton(Dialect):
    drops_surplus = ignores_result = True
    replacements = {  # noqa: RUF012
        id(range): control.range,
        id(min): _extreme(min, elementwise.minimum),
        id(max): _extreme(max, elementwise.maximum),
        id(float): lambda thing: float(static(thing, "the argument of float()")),
    }

    call_op = staticmethod(call_op)

    def admit(self, node: ast.expr | ast.stmt) -> None:
        match node:
            case ast.BoolOp(values=[_, _, _, *_]):
                refusals.note("`and` or `or` with three operands")
            case ast.ListComp():
                refusals.note("a list comprehension")
            case ast.Compare(ops=[ast.In() | ast.NotIn()]):
                refusals.note("the operator `in`")

    def admit_global(self, name: str, thing: object, scope: dict[str, object]) -> None:
        outer_names.admit(name, thing, scope)

    def shows_through(self, outer: object) -> bool:
        return isinstance(outer, JitFunction | types.constexpr)

    def unwrap(self, thing: object) -> object:
        # Triton's lists are tuples. One that changed under a run-time `if` could not be merged.
        thing = types.unwrap(thing)
        return tuple(thing) if isinstance(thing, list) else thing

    def attribute(self, thing: object, name: str) -> object:
        if isinstance(thing, tensor):
            if name == "T":
                return shape.trans(thing)
            if name in _METHODS:
                return functools.partial(_METHODS[name], thing)
        elif isinstance(thing, BlockPointer) and name in memory.__all__:
            return functools.partial(_METHODS[name], thing)
        elif name == "value" and not hasattr(thing, name):  # of a constexpr, which is already unwrapped
            return thing
        elif name in ("to", "dtype", "logical_and", "logical_or") and _is_number(thing):
            return self.attribute(to_tensor(thing), name)
        return getattr(thing, name)

    def assigned(self, thing: object, annotation: object = None) -> object:
        """A number becomes a scalar of its own type, as on the device, unless it is marked as a constexpr."""
        return to_tensor(thing) if _is_number(thing) and annotation is not types.constexpr else thing

    def lift(self, thing: object) -> Traced | None:
        return thing if isinstance(thing, Traced) else to_tensor(thing) if _is_number(thing) else None

    def condition(self, thing: Traced) -> Value:
        holds = truth(thing)
        require(holds.size == 1, f"a condition must be a scalar, not {thing}", "choose lane by lane with tl.where")
        return ops.reshape(holds, ())

    def logical(self, fn: str, *operands: Any) -> object:
        if fn == "not":  # bitwise on integers, as on the device
            return ~operands[0]
        return (elementwise.logical_and if fn == "and" else elementwise.logical_or)(*operands)

    def assertion(self, condition: Traced, message: str) -> None:
        control.device_assert(condition, message)


TRITON = _Triton()
