"""What becomes of a diagnostic: it is raised, printed once, or dropped."""

import contextlib
import contextvars
import sys
from collections.abc import Iterator

import attrs

from ascendcore.backend import journal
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
    if level is not Level.ERROR:
        return False
    is_collecting = _collections or ((run := journal.current()) and run.collects)
    return code in _MEANINGLESS_AFTER or not is_collecting or _is_raising.get()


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
        if run := journal.current():
            run.append(Finding(diagnostic, level))


def note_raised(error: KernelError) -> None:
    """An error that leaves a launch in a worker is a finding of the run, since the script may never see it."""
    if (run := journal.current()) and run.collects and run.is_in_worker and not _is_raising.get():
        run.append(Finding(error.diagnostic, Level.ERROR))


def findings_in(run: journal.Journal) -> list[Finding]:
    """One for each line and code, however many processes met it. An error takes the place of a warning."""
    found: dict[tuple[str, int, str], Finding] = {}
    for finding in run.entries(Finding):
        where = finding.diagnostic.location
        first = found.setdefault(key := (where.file, where.line, finding.diagnostic.code), finding)
        if first.level is Level.WARNING and finding.level is Level.ERROR:
            found[key] = finding
    return list(found.values())
