"""The one rule for the keys of cached kernels: two keys are equal only if no kernel can tell their values apart.

So 1, 1.0 and True differ, as do 0.0 and -0.0. Data goes by its contents, as pickle writes them, and code by identity.
"""

import copy
import enum
import io
import numbers
import pickle
import types
from collections.abc import Iterator
from typing import Any, TypeGuard

import attrs
import numpy as np

from ascendcore.frontend.dialect import Traced
from ascendcore.frontend.trust import has_plain_operators

ATOMS = frozenset({int, bool, float, complex, str, bytes, type(None)})

_MAX_OBJECTS, _MAX_ARRAY_BYTES = 10_000, 1 << 20  # past these, building the kernel again is no slower
_ENUMS_OWN = frozenset({"_value_", "_name_", "_sort_order_", "_inverted_", "__objclass__"})
_CODE = (types.ModuleType, type, types.FunctionType, np.ufunc)


def is_symbolic(value: object) -> TypeGuard[Any]:
    """Whether it is a plugin's symbolic integer. One is passed on as it is, unless the IR depends on it."""
    return not issubclass(type(value), (int, np.generic)) and isinstance(value, numbers.Integral)


def as_constant(value: Any) -> Any:
    if type(value) in (tuple, list) and any(map(is_symbolic, value)):
        return type(value)(map(as_constant, value))
    return value.item() if is_symbolic(value) else value


def is_code(thing: object) -> bool:
    """A module, a class or a function, jit functions and ops included. Its attributes are guarded as they are read."""
    if isinstance(thing, types.BuiltinFunctionType):
        return isinstance(thing.__self__, types.ModuleType | None)
    is_ours = callable(thing) and any(base.__module__.startswith("ascendcore.") for base in type(thing).__mro__)
    return (is_ours and not isinstance(thing, Traced)) or isinstance(thing, _CODE)


@attrs.frozen
class Fingerprint:
    _data: bytes
    _code: list[object] = attrs.field(eq=False)
    """Kept alive, since `_data` holds their ids."""
    objects: list[object] = attrs.field(eq=False)
    """The mutable objects that were met."""
    symbolic: list[Any] = attrs.field(eq=False)
    """The symbolic integers that were met."""

    def with_constants(self, thing: object) -> object:
        """A copy of the fingerprinted `thing` with a value for each symbolic integer. It shares all other parts."""
        shared = (each for each in self.objects if not ((part := fingerprint(each)) and part.symbolic))
        copies = {id(each): each for each in (*self._code, *shared)}
        return copy.deepcopy(thing, copies | {id(each): each.item() for each in self.symbolic})


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, most: float) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.code: list[object] = []
        self.objects: list[object] = []
        self.symbolic: list[Any] = []
        self._most = most

    def persistent_id(self, thing: Any) -> object:
        kind: type = type(thing)
        if kind in ATOMS or kind is tuple:
            return None
        if is_symbolic(thing):
            self.symbolic.append(thing)
            return thing.item()
        if not has_plain_operators(thing) or isinstance(thing, Iterator):
            raise pickle.PicklingError
        if is_code(thing):
            self.code.append(thing)
            return id(thing)
        if isinstance(thing, types.MethodType):
            return thing.__func__, thing.__self__
        if isinstance(thing, enum.Enum):
            return kind, thing._value_, *(pair for pair in vars(thing).items() if pair[0] not in _ENUMS_OWN)
        self.objects.append(thing)
        if len(self.objects) > self._most or (isinstance(thing, np.ndarray) and thing.nbytes > _MAX_ARRAY_BYTES):
            raise pickle.PicklingError
        return None


def fingerprint(thing: object, most: float = _MAX_OBJECTS) -> Fingerprint | None:
    """None for what cannot be keyed exactly: a file, a generator, an object whose operators are the user's code."""
    pickler = _Pickler(file := io.BytesIO(), most)
    try:
        pickler.dump(thing)
    except Exception:  # each type refuses in its own way
        return None
    return Fingerprint(file.getvalue(), pickler.code, pickler.objects, pickler.symbolic)
