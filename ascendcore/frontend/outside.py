"""Objects that outlive a trace. The IR holds only while what the kernel read of them stays the same."""

import inspect
import operator
from collections.abc import Collection
from typing import Any

from ascendcore.ir.builder import current

_MISSING = object()


def watch(thing: object) -> None:
    """Notes that `thing` comes from outside the kernel, and so do its members."""
    builder = current()
    if id(thing) in builder.outside:
        return
    builder.outside[id(thing)] = thing
    if not isinstance(thing, tuple | list | set | dict):
        return
    held = tuple(_members(thing))
    if not isinstance(thing, tuple):
        builder.assumptions[id(thing)] = lambda: _are_same(_members(thing), held)
    for member in held:
        watch(member)


def watch_attribute(owner: object, name: str, found: object) -> None:
    """Only stored attributes are watched, since asking for any other would run the user's code at each launch."""
    if id(owner) not in current().outside:
        return
    stored = inspect.getattr_static(owner, name, _MISSING)
    if stored is found or inspect.ismemberdescriptor(stored):
        current().assumptions.setdefault((id(owner), name), lambda: getattr(owner, name, _MISSING) is found)
        watch(found)


def _members(container: Collection[Any]) -> Collection[object]:
    return (*container, *container.values()) if isinstance(container, dict) else container


def _are_same(now: Collection[object], before: Collection[object]) -> bool:
    return len(now) == len(before) and all(map(operator.is_, now, before))
