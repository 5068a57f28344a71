"""An op as a function that a kernel may call."""

import functools
from collections.abc import Callable
from typing import Any

from ascendcore.diagnostics import Refusal
from ascendcore.frontend.dialect import Dialect
from ascendcore.ir import OpSpec, Value


def as_function(spec: OpSpec[..., Any], dialect: Dialect) -> Callable[..., object]:
    return functools.partial(_call, spec, dialect)


def _call(spec: OpSpec[..., Any], dialect: Dialect, /, *args: object, **kwargs: object) -> object:
    try:
        arguments = spec.signature.bind(*args, **kwargs).arguments
    except TypeError as error:
        raise Refusal(f"bad call of the op {spec.name!r}: {error}") from None
    return dialect.call_op(spec, arguments)


def takes_value(spec: OpSpec[..., Any], name: str) -> bool:
    """Whether a number that is given for this parameter must become a scalar."""
    return spec.signature.parameters[name].annotation in (Value, "Value")


def results_as(wrap: Callable[[Value], object], outputs: Value | tuple[Value, ...]) -> object:
    """One of the dialect's objects, a tuple of them, or None."""
    return wrap(outputs) if isinstance(outputs, Value) else tuple(map(wrap, outputs)) or None
