"""Triton's names in the installed toolchain, whose version may keep them elsewhere or lack them."""

from __future__ import annotations

import functools
import importlib
import inspect
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

_LANGUAGE, _MATH = "triton.language", "triton.language.math"
_ASCEND, _CANN = f"{_LANGUAGE}.extra.ascend.libdevice", f"{_LANGUAGE}.extra.cann.libdevice"
_EXTENSION = f"{_LANGUAGE}.extra.cann.extension"

_MOVED = {
    _EXTENSION: (_LANGUAGE, _MATH, _ASCEND),
    _CANN: (_MATH, _ASCEND),
    _ASCEND: (_CANN, _EXTENSION),
    _LANGUAGE: (_EXTENSION,),
}
"""Where other versions keep the names of a module."""

_PARAMETERS = {
    "gather_out_to_ub": [("index", "index_tile"), ("end_offset", "index_shape"), ("start_offset", "offsets")],
}
"""The names that one parameter has in different versions."""

_PACKAGES = {path.rpartition(".")[0] for path in _MOVED} | set(_MOVED)


class Lacking(Exception):
    """The kernel uses a name that this toolchain does not have."""


class _Absent:
    """Only its use raises, so a dead branch may mention it."""

    __module__ = _LANGUAGE  # or the front end would refuse it as a global that is not a constexpr

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise Lacking(self.__name__)

    def __getattr__(self, name: str) -> _Absent:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Absent(f"{self.__name__}.{name}")


def is_absent(value: object) -> bool:
    return isinstance(value, _Absent)


def _installed(path: str) -> types.ModuleType | None:
    try:
        return importlib.import_module(path)
    except ImportError:
        return None


def _respelled(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    if name not in _PARAMETERS:
        return function
    known = inspect.signature(function).parameters
    renamed = {other: own for names in _PARAMETERS[name] for own in names if own in known for other in names}

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **{renamed.get(key, key): value for key, value in kwargs.items()})

    return call


def look_up(spellings: Sequence[Sequence[str]]) -> Any:
    """`spellings` are pairs of a module and a name, all of which mean the same."""
    moved: Iterable[Sequence[str]] = ((other, name) for path, name in spellings for other in _MOVED.get(path, ()))
    for path, name in (*spellings, *moved):
        if f"{path}.{name}" in _PACKAGES:
            return module(f"{path}.{name}")
        if (found := getattr(_installed(path), name, None)) is not None:
            return module(f"{path}.{name}") if isinstance(found, types.ModuleType) else _respelled(name, found)
    return _Absent(".".join(spellings[0]))


def module(path: str) -> types.ModuleType:
    """A real module object, since the front end takes no subclass."""

    def attribute(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return look_up([(path, name)])

    view = types.ModuleType(path)
    vars(view)["__getattr__"] = attribute
    return view
