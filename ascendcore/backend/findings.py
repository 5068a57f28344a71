"""What becomes of a diagnostic: it is raised, printed once, admitted by the baseline, or dropped."""

import contextlib
import contextvars
import pathlib
from collections.abc import Hashable, Iterator

from ascendcore.backend import journal, known
from ascendcore.config import Settings, usual_levels
from ascendcore.diagnostics import FATAL, LEVELS, Diagnostic, Finding, KernelError, Level, Location
from ascendcore.progress import print_above
from ascendcore.reports import files
from ascendcore.reports.formats import FORMATS, Outcome

_MEANINGLESS_AFTER = FATAL | {"assertion", "bad-operand", "misaligned"}
"""After one of these errors, further findings would only be its echoes."""


_UMBRELLA = "device-differs"
"""It covers unrelated faults, which their hints tell apart."""

warned: set[Hashable] = set()
"""The findings that this process has printed and gone on from."""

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


def _goes_on() -> bool:
    """After an error, where that is safe."""
    return bool(_collections or ((run := journal.current()) and run.collects)) and not _is_raising.get()


def _stops(code: str, level: Level) -> bool:
    return level is Level.ERROR and (code in _MEANINGLESS_AFTER or not _goes_on())


def _is_known(code: str, settings: Settings, location: Location | None) -> bool:
    return code not in FATAL and not _is_raising.get() and known.admits(code, settings, location)


def is_error(code: str, settings: Settings, *locations: Location) -> bool:
    """Whether `report` would raise. With no line, it is false if the baseline has the code at any line."""
    level = level_of(code, settings, *locations)
    return _stops(code, level) and not _is_known(code, settings, locations[0] if locations else None)


def error_policy(settings: Settings) -> object:
    """All that `is_error` goes by. A baseline is a file that may change, so with one no two policies are equal."""
    return (settings.levels, _goes_on()) if settings.baseline is None else object()


def _topic(diagnostic: Diagnostic) -> Hashable:
    """Findings of one topic are repeats of each other."""
    where, code = diagnostic.location, diagnostic.code
    return where.file, where.line, code, diagnostic.hint if code == _UMBRELLA else ""


def report(diagnostic: Diagnostic, settings: Settings) -> None:
    """Raise an error. Print a warning, once for each line and code, and return."""
    code, where = diagnostic.code, diagnostic.location
    level = level_of(code, settings, where, *diagnostic.related)
    if level is Level.IGNORED:
        return
    if _is_known(code, settings, where):
        if known.note(diagnostic, settings):
            record(Finding(diagnostic, level, is_known=True))
    elif _stops(code, level):
        raise KernelError(diagnostic)
    elif (key := (_topic(diagnostic), level)) not in warned:
        warned.add(key)
        print_above(diagnostic.render(level))
        for collection in _collections:
            collection.append(Finding(diagnostic, level))
        record(Finding(diagnostic, level))


def record(finding: Finding) -> None:
    """Adds it to the run, and to the run's report at once, since the run may yet be killed."""
    if (run := journal.current()) is None:
        return
    run.append(finding)
    if run.report and run.is_open and files.is_replaceable(pathlib.Path(run.report)):
        write_report(run)


def write_report(run: journal.Journal, outcome: Outcome | None = None) -> None:
    """With no `outcome`, it has the findings so far."""
    if run.report:
        with files.locked(path := pathlib.Path(run.report)):
            files.write(path, FORMATS[run.format](outcome or outcome_of(run)))


def note_raised(error: KernelError) -> None:
    """An error that leaves a launch in a worker is a finding of the run, since the script may never see it."""
    if (run := journal.current()) and run.collects and run.is_in_worker and not _is_raising.get():
        record(Finding(error.diagnostic, Level.ERROR))


def outcome_of(run: journal.Journal, status: int | None = None, *, is_complete: bool = False) -> Outcome:
    """It has one finding for each line and code, however many processes met it. An error replaces a warning."""
    found: dict[Hashable, Finding] = {}
    for finding in run.entries(Finding):
        first = found.setdefault(key := (_topic(finding.diagnostic), finding.is_known), finding)
        if first.level is Level.WARNING and finding.level is Level.ERROR:
            found[key] = finding
    return Outcome(list(found.values()), status, is_complete, pathlib.Path(run.root))
