"""An op as a function that a kernel may call."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from ascendcore.diagnostics import Refusal
from ascendcore.frontend.dialect import Dialect, Traced
from ascendcore.ir import OpSpec, Value
from ascendcore.ir.builder import current


def as_function(spec: OpSpec[..., Any], dialect: Dialect) -> Callable[..., object]:
    return functools.partial(_call, spec, dialect)


def adapter(dialect: Dialect, spec: OpSpec[..., Any], arguments: Iterable[object]) -> Callable[..., object] | None:
    """The front end does not see the calls in code that Python runs, so those are known by their arguments."""
    return as_function(spec, dialect) if _holds_traced(arguments) else None


def _holds_traced(things: Iterable[object]) -> bool:
    for thing in things:
        if Traced in type(thing).__mro__ or (isinstance(thing, (tuple, list)) and _holds_traced(thing)):
            return True  # `isinstance` is slow for an abstract class, and every op comes here
    return False


def _call(spec: OpSpec[..., Any], dialect: Dialect, /, *args: object, **kwargs: object) -> object:
    try:
        arguments = spec.signature.bind(*args, **kwargs).arguments
    except TypeError as error:
        raise Refusal(f"bad call of the op {spec.name!r}: {error}") from None
    builder = current()
    outer, builder.adapter = builder.adapter, None  # the dialect may pass on an object as it is
    try:
        return dialect.call_op(spec, arguments)
    finally:
        builder.adapter = outer


def takes_value(spec: OpSpec[..., Any], name: str) -> bool:
    """Whether a number that is given for this parameter must become a scalar."""
    return spec.signature.parameters[name].annotation in (Value, "Value")


def results_as(wrap: Callable[[Value], object], outputs: Value | tuple[Value, ...]) -> object:
    """One of the dialect's objects, a tuple of them, or None."""
    return wrap(outputs) if isinstance(outputs, Value) else tuple(map(wrap, outputs)) or None
