"""Limits how many items a built-in such as `sum` takes, since nothing can count or interrupt its loop."""

import itertools
import types
from collections.abc import Iterator

from ascendcore.diagnostics import Refusal
from ascendcore.frontend.trust import is_trusted

MAX_ITEMS = 1 << 20

_TAKE_FEW_OR_NONE = frozenset(
    map(id, (
        bool, enumerate, filter, getattr, hasattr, hash, id, isinstance, iter, len, map, next, print, repr, reversed,
        str, type, zip, itertools.chain, itertools.cycle, itertools.islice, itertools.takewhile,
    ))
)  # fmt: skip


def bounded(callee: object, argument: object) -> object:
    """What `callee` gets in place of `argument`."""
    is_lazy = type(argument) is range or (hasattr(type(argument), "__next__") and is_trusted(type(argument)))
    if not is_lazy or id(callee) in _TAKE_FEW_OR_NONE or not _is_built_in(callee):
        return argument
    if isinstance(argument, Iterator):
        return itertools.chain(itertools.islice(argument, MAX_ITEMS), _refusing_more(argument))
    if isinstance(argument, range) and argument[MAX_ITEMS:]:
        raise _too_many()
    return argument


def _is_built_in(callee: object) -> bool:
    return isinstance(callee, types.BuiltinFunctionType) or (isinstance(callee, type) and is_trusted(callee))


def _refusing_more(items: Iterator[object]) -> Iterator[object]:
    for _ in items:
        raise _too_many()
    yield from ()


def _too_many() -> Refusal:
    text = f"a built-in function can take at most {MAX_ITEMS} items at compile time"
    return Refusal(text, code="unsupported", hint="use a run-time loop, or compute it before the launch")
