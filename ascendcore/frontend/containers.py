"""Detects changes to a list, dict or object inside a run-time block: they would happen at compile time, always."""

import contextlib
import contextvars
import types
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import attrs

from ascendcore.diagnostics import Refusal
from ascendcore.frontend.dialect import Traced
from ascendcore.frontend.structure import Unavailable

_Container: TypeAlias = list[Any] | dict[Any, Any]

_HINT = "hold it in a plain variable, or change a tensor in place with `t[:] = ...`"
_LEFT_BEHIND = Unavailable("this was stored inside a run-time `if` or loop, and is used after it", "unsupported")


@attrs.frozen
class _Snapshot:
    container: _Container
    before: dict[Any, object]
    read: set[object] = attrs.field(factory=set)
    """The keys of the slots that the block read while they still held what they did before it."""


_blocks: contextvars.ContextVar[tuple[dict[int, _Snapshot], ...]] = contextvars.ContextVar("blocks", default=())


@contextlib.contextmanager
def watching(roots: Iterable[object]) -> Iterator[None]:
    """Wraps a run-time block. It may put a run-time value in a slot that it has not read, for its own use alone."""
    snapshots = {id(container): _Snapshot(container, _slots(container)) for container in _reachable(roots)}
    token = _blocks.set((*_blocks.get(), snapshots))
    try:
        yield
    finally:
        _blocks.reset(token)
    for container, before, read in (attrs.astuple(each, recurse=False) for each in snapshots.values()):
        after = _slots(container)
        for key in before.keys() | after.keys():
            old, new = before.get(key), after.get(key)
            if old is new or not (_is_run_time(old) or _is_run_time(new)):
                continue
            if key in read or (isinstance(container, list) and len(before) != len(after)):
                text = "a run-time value cannot be carried out of this block in a list, a dict or an attribute"
                raise Refusal(text, code="unsupported", hint=_HINT)
            container[key] = _LEFT_BEHIND


def note_read(container: Any, key: object) -> None:
    for snapshots in _blocks.get():
        if (snapshot := snapshots.get(id(container))) and isinstance(key, int | str):
            slot = key + len(container) if isinstance(container, list) and isinstance(key, int) and key < 0 else key
            old = snapshot.before.get(slot)
            if old is not None and _slots(container).get(slot) is old:
                snapshot.read.add(slot)


def _slots(container: _Container) -> dict[Any, object]:
    return dict(enumerate(container) if isinstance(container, list) else container)


def _is_run_time(thing: object) -> bool:
    return any(map(_is_run_time, thing)) if isinstance(thing, list | tuple) else isinstance(thing, Traced)


def _reachable(roots: Iterable[object]) -> Iterator[_Container]:
    pending, seen = list(roots), set[int]()
    while pending:
        thing = pending.pop()
        if id(thing) in seen or isinstance(thing, Traced | types.ModuleType | type | types.FunctionType):
            continue
        seen.add(id(thing))
        container = thing if isinstance(thing, tuple | list | dict) else getattr(thing, "__dict__", ())
        if isinstance(container, tuple):
            pending += container
        else:
            yield container
            pending += _slots(container).values()
