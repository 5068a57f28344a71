"""What becomes of a diagnostic: it is raised, printed once, or dropped."""

import contextlib
import contextvars
import sys
from collections.abc import Iterator

import attrs

from ascendcore.config import Settings, usual_levels
from ascendcore.diagnostics import FATAL, LEVELS, Diagnostic, KernelError, Level, Location

_MEANINGLESS_AFTER = FATAL | {"assertion", "bad-operand", "misaligned"}
"""After one of these errors, further findings would only be its echoes."""


@attrs.frozen
class Finding:
    diagnostic: Diagnostic
    level: Level


warned: dict[tuple[str, int, str], Diagnostic] = {}
"""The diagnostics that this process has printed and gone on from, by file, line and code."""

_collections: list[list[Finding]] = []  # not a context variable, so that it reaches a script's threads


@contextlib.contextmanager
def collecting() -> Iterator[list[Finding]]:
    """Inside, an error is printed like a warning, and not raised, if it is safe to go on. Gives what is printed."""
    warned.clear()
    _collections.append([])
    try:
        yield _collections[-1]
    finally:
        _collections.pop()


_is_raising = contextvars.ContextVar("is_raising", default=False)


@contextlib.contextmanager
def raising() -> Iterator[None]:
    """Inside, every error is raised, even while findings are being collected."""
    token = _is_raising.set(True)
    try:
        yield
    finally:
        _is_raising.reset(token)


def level_of(code: str, settings: Settings, *locations: Location) -> Level:
    """A code that no plugin declares is a warning."""
    if locations and code not in FATAL and any(location.ignores(code) for location in locations):
        return Level.IGNORED
    return settings.levels.get(code) or LEVELS.get(code) or usual_levels().get(code, Level.WARNING)


def stops(code: str, level: Level) -> bool:
    return level is Level.ERROR and (code in _MEANINGLESS_AFTER or not _collections or _is_raising.get())


def report(diagnostic: Diagnostic, settings: Settings) -> None:
    """Raise an error. Print a warning, once for each line and code, and return."""
    code, where = diagnostic.code, diagnostic.location
    level = level_of(code, settings, where, *diagnostic.related)
    if stops(code, level):
        raise KernelError(diagnostic)
    if level is not Level.IGNORED and (key := (where.file, where.line, code)) not in warned:
        warned[key] = diagnostic
        print(diagnostic.render(level), file=sys.stderr)
        for collection in _collections:
            collection.append(Finding(diagnostic, level))
