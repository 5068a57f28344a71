"""How a plugin describes a backend and marks its hooks."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import attrs
import pluggy

from ascendcore.backend.launch import Launch
from ascendcore.backend.walker import Context, Walker
from ascendcore.diagnostics import AscendcoreError
from ascendcore.ir import TileType
from ascendcore.passes import Pass

F = TypeVar("F", bound=Callable[..., Any])

OPS_PROJECT = "ascendcore_op"

Executable: TypeAlias = Callable[[Launch], None]


@attrs.frozen(kw_only=True)
class Backend:
    name: str
    summary: str
    compile: Callable[[Walker], Executable] | None = None
    """Called once for each kernel. A backend without it computes nothing."""
    emit: Callable[[Walker], Mapping[str, str]] | None = None
    """Gives source text by file name, the kernel's own file first."""
    needs_memory: bool = True
    """If False, the backend also takes launches whose arguments are torch `meta` tensors."""
    extends: str | None = None
    """Another backend, whose hooks, wrappers, listeners, `events`, `shortcuts` and `errors` this one has too.

    Its own hook for an op takes that backend's place. With no `compile` and no `emit`, it runs as that one does.
    """
    events: tuple[Callable[..., None], ...] = ()
    """The signatures of hooks that are not ops. Any number of plugins may listen to each, with `implements`."""
    shortcuts: tuple[str, ...] = ()
    """The ops whose hooks announce no events. Once anyone listens, they are left to their defaults.

    A backend that extends this one may give one a hook that serves its own listeners. That stays while they are alone.
    """
    errors: tuple[str, ...] = ()
    """The warnings that are errors on this backend, unless the user gives them a level."""
    sees_unwritten: bool = False
    """Whether it asks `Buffer.unwritten`. If so, `torch.empty` on `npu` marks its memory, which takes time."""
    gaps: Mapping[str, str] = attrs.field(factory=dict)
    """Why it fails some conformance cases, by a pattern for "OP" or "OP: CASE"."""
    passes: tuple[Pass, ...] | None = None
    """The passes that lower its kernels, in order. By default, those of the base backend, or `STANDARD_PASSES`."""
    mismatch: Callable[[Context[Any], object, TileType], str | None] | None = None
    """Checks a hook's result against a type. It returns None if they agree, and otherwise describes the result."""
    checks_hooks: bool = False
    """Whether the results of other plugins' hooks are always checked, as all are in conformance."""


def inherit(base: Backend, backend: Backend) -> Backend:
    """`backend`, with what it takes from the one that it extends."""
    if not (backend.compile or backend.emit):
        backend = attrs.evolve(backend, compile=base.compile, emit=base.emit, needs_memory=base.needs_memory)
    return attrs.evolve(
        backend,
        events=tuple(dict.fromkeys((*base.events, *backend.events))),
        shortcuts=tuple(dict.fromkeys((*base.shortcuts, *backend.shortcuts))),
        errors=tuple(dict.fromkeys((*base.errors, *backend.errors))),
        passes=base.passes if backend.passes is None else backend.passes,
        mismatch=backend.mismatch or base.mismatch,
        checks_hooks=backend.checks_hooks or base.checks_hooks,
        sees_unwritten=base.sees_unwritten or backend.sees_unwritten,
    )


def implements(
    backend: str, op: str | None = None, *, wrapper: bool = False, optional: bool = False
) -> Callable[[F], F]:
    """Mark a function as `backend`'s hook for the op or event of the same name, or for `op`.

    It takes any of the op's parameters and `ctx`. A `wrapper` is a pluggy hook wrapper around the backend's hook,
    or else the op's default. An `optional` hook is for another plugin's op or backend, and is dropped without it.
    """
    if not isinstance(backend, str):
        raise AscendcoreError('`implements` takes the name of a backend, as in @implements("numpy")')

    def mark(function: F) -> F:
        purpose, marks = (backend, op, wrapper), vars(function)
        if marks.get("ascendcore_purpose", purpose) != purpose and "__wrapped__" not in marks:
            raise AscendcoreError(f"{function.__name__} is marked twice with `implements`; give each hook a function")
        marks["ascendcore_purpose"] = purpose
        marker = pluggy.HookimplMarker(OPS_PROJECT)
        return marker(specname=op, wrapper=wrapper, optionalhook=optional)(function)

    return mark
