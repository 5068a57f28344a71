"""Arguments that are compiled into a kernel, and so are part of its key in the cache."""

import numbers
from collections.abc import Hashable
from typing import Any, TypeGuard

import attrs
import numpy as np

from ascendcore.backend.buffers import as_buffer
from ascendcore.diagnostics import Refusal

_PLAIN = frozenset({int, bool, str, type(None)})


def is_symbolic(value: object) -> TypeGuard[Any]:
    """An integer of a plugin's type, which stands for many. It is passed on as it is, unless the IR depends on it."""
    return not isinstance(value, (int, np.generic)) and isinstance(value, numbers.Integral)


def as_constant(value: Any) -> Any:
    if type(value) in (tuple, list) and any(map(is_symbolic, value)):
        return type(value)(map(as_constant, value))
    return value.item() if is_symbolic(value) else value


@attrs.frozen
class Static:
    value: object = attrs.field(eq=False)
    key: Hashable

    @classmethod
    def of(cls, name: str, value: object) -> "Static":
        if type(value) in _PLAIN:
            return cls(value, (type(value), value))
        value = value.item() if isinstance(value, np.generic) else as_constant(value)
        return cls(value, _key(name, value))


def _key(name: str, value: object) -> Hashable:
    """Equal only for values that a kernel cannot tell apart: 1, 1.0 and True all differ."""
    if isinstance(value, tuple | list):
        return type(value), tuple(_key(name, member) for member in value)
    if isinstance(value, dict):
        return dict, _key(name, list(value.items()))
    if isinstance(value, float):
        return repr(value), float
    if not isinstance(value, Hashable) or as_buffer(name, value):
        kind = type(value).__name__
        raise Refusal(f"the constexpr argument {name!r} cannot be a {kind}", hint="pass a number, a string or a tuple")
    return type(value), value
