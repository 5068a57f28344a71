"""Copies the arguments of `prove` with plain values in place of the sizes, wherever in them those are."""

import contextlib
import copy
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

from ascendcore_symbolic.callers import is_users
from ascendcore_symbolic.sizes import Size
from ascendcore_symbolic.tensors import Tensor

_MAX_DEPTH = 24


class Arguments:
    """Follows containers, the attributes of the user's objects, and what the user's functions capture."""

    def __init__(self, root: object) -> None:
        self._root = root
        self._holders: dict[int, tuple[object, dict[Any, object]]] = {}
        """Each object that leads to a size or a `tensor`, after its members that do. Only these are copied."""
        self._visit(root, {}, 0)
        self.sizes = [each for each, _ in self._holders.values() if isinstance(each, Size)]
        self.tensors = [each for each, _ in self._holders.values() if isinstance(each, Tensor)]

    def _visit(self, value: object, seen: dict[int, object], depth: int) -> bool:
        if id(value) not in seen and depth < _MAX_DEPTH:
            seen[id(value)] = value
            members = {key: member for key, member in _members(value) if self._visit(member, seen, depth + 1)}
            if members or type(value) in (Size, Tensor):
                self._holders[id(value)] = value, members
        return id(value) in self._holders

    def converted(self, convert: Callable[[Any], object]) -> Any:
        """A copy of the root. `convert` gets each size, and then each `tensor` with its sizes converted."""
        copies: dict[int, object] = {}
        for key, (value, members) in self._holders.items():
            new = _with(value, {name: copies[id(member)] for name, member in members.items()}) if members else value
            copies[key] = convert(new) if type(new) in (Size, Tensor) else new
        return copies.get(id(self._root), self._root)


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names(inner) if isinstance(inner, types.CodeType) else ()


def _members(value: Any) -> Iterator[tuple[Any, object]]:
    kind = type(value)
    if issubclass(kind, tuple | list | dict):
        yield from value.items() if issubclass(kind, dict) else enumerate(value)
    elif kind is functools.partial:
        yield from enumerate((value.func, value.args, value.keywords))
    elif kind is types.MethodType:
        yield from enumerate((value.__func__, value.__self__))
    elif kind is types.FunctionType and is_users(value.__globals__.get("__name__")):
        yield from ((name, value.__globals__.get(name)) for name in _names(value.__code__))
        yield from enumerate((value.__defaults__, value.__kwdefaults__, value.__closure__))
    elif kind is types.CellType:
        with contextlib.suppress(ValueError):  # a variable that is not yet assigned
            yield 0, value.cell_contents
    elif kind in (Tensor, types.SimpleNamespace) or (is_users(kind.__module__) and not issubclass(kind, type)):
        state = object.__getstate__(value)  # the instance's dict, or a pair of that and its slots
        for attributes in state if isinstance(state, tuple) else (state,):
            yield from (attributes or {}).items()


def _with(value: Any, changed: dict[Any, Any]) -> object:
    """A shallow copy of `value`, with these of its `_members` replaced."""
    kind = type(value)
    parts = [changed.get(key, member) for key, member in _members(value)]
    if issubclass(kind, tuple):
        return tuple.__new__(kind, parts)
    if kind is functools.partial:
        return kind(parts[0], *parts[1], **parts[2])
    if kind in (types.MethodType, types.CellType):
        return kind(*parts)
    if kind is types.FunctionType:
        scope = value.__globals__ | {name: new for name, new in changed.items() if isinstance(name, str)}
        function = kind(value.__code__, scope, value.__name__, parts[-3], parts[-1])
        function.__kwdefaults__, function.__dict__ = parts[-2], value.__dict__
        return function
    new = copy.copy(value)
    for key, member in changed.items():
        (kind.__setitem__ if issubclass(kind, list | dict) else object.__setattr__)(new, key, member)
    return new
