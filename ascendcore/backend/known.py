"""Holds a run to its baseline: which findings it admits, which entries occurred, and which no longer do.

A run may be partial, so an entry that does not occur proves little. Each entry names one *occasion* that shows it, and
is dropped only when that occasion has run to its end without it, or when its line has gone.
"""

import collections
import contextlib
import os
import pathlib
from collections.abc import Collection, Iterator

import attrs

from ascendcore.backend import journal
from ascendcore.config import Settings
from ascendcore.diagnostics import AscendcoreError, Diagnostic, Level, Location
from ascendcore.reports import files
from ascendcore.reports.baseline import Baseline, Entries, Entry
from ascendcore.reports.formats import counted

_OCCASION = "_ASCENDCORE_OCCASION"  # in the environment, so that it reaches a test's child processes


@attrs.frozen
class Sighting:
    entry: Entry
    occasion: str


@attrs.frozen
class _Completion:
    occasion: str


_noted: set[tuple[journal.Journal, str, Location, str]] = set()


def baseline_of(settings: Settings) -> Baseline | None:
    return None if settings.baseline is None else Baseline(pathlib.Path(settings.baseline).absolute())


def admits(code: str, settings: Settings, location: Location | None) -> bool:
    """With no location, whether it may."""
    if (baseline := baseline_of(settings)) is None:
        return False
    if (run := journal.current()) and run.updates_baseline:
        return True
    entries = baseline.entries()
    return baseline.entry(code, location) in entries if location else any(each.code == code for each in entries)


def note(diagnostic: Diagnostic, settings: Settings) -> bool:
    """Whether it is the first on this occasion."""
    run, baseline, occasion = journal.current(), baseline_of(settings), os.environ.get(_OCCASION, "")
    if not (run and baseline) or (key := (run, diagnostic.code, diagnostic.location, occasion)) in _noted:
        return False
    _noted.add(key)
    keep(Sighting(baseline.entry(diagnostic.code, diagnostic.location), occasion), settings)
    return True


def keep(sighting: Sighting, settings: Settings) -> None:
    """An update takes it in at once, since the run may yet be killed."""
    if (run := journal.current()) and (baseline := baseline_of(settings)):
        run.append(sighting)
        if run.updates_baseline and run.is_open:
            baseline.update(lambda entries: {sighting.entry: sighting.occasion, **entries})


@contextlib.contextmanager
def occasion(settings: Settings, way: str, file: str, rest: str) -> Iterator[None]:
    """Inside, the test or script in `file` runs. `way` is the verb or options, and `rest` its name or arguments."""
    if (baseline := baseline_of(settings)) is None:
        yield
        return
    outer = os.environ.get(_OCCASION, "")
    target = baseline.relative(file) if os.path.exists(file) else file
    os.environ[_OCCASION] = f"{target}{rest} ({way} on {settings.backend}, {settings.chip.name})"
    try:
        yield
    finally:
        os.environ[_OCCASION] = outer


def note_completed() -> None:
    """The occasion has run to its end."""
    if (run := journal.current()) and (name := os.environ.get(_OCCASION)):
        run.append(_Completion(name))


@attrs.frozen
class Comparison:
    """Of a run with the baseline that it began with."""

    baseline: Baseline
    before: Entries
    updates: bool
    ignored: Collection[str]
    """The codes that this run cannot show."""

    @classmethod
    def begin(cls, settings: Settings, *, updates: bool) -> "Comparison | None":
        """It refuses a bad file before anything runs."""
        if (baseline := baseline_of(settings)) is None:
            if updates:
                raise AscendcoreError("there is no baseline to update; name a file with the option or key `baseline`")
            return None
        if updates:
            files.require_writable(baseline.path)
        before = {} if updates and not baseline.path.exists() else baseline.entries()
        return cls(
            baseline, before, updates, {code for code, level in settings.levels.items() if level is Level.IGNORED}
        )

    def end(self, run: journal.Journal, launched: Collection[tuple[str, str]]) -> list[str]:
        """Completes an update. `launched` has the file and name of each kernel. Gives lines for the summary."""
        seen: dict[Entry, set[str]] = collections.defaultdict(set)
        for sighting in run.entries(Sighting):
            seen[sighting.entry].add(sighting.occasion)
        completed = {each.occasion for each in run.entries(_Completion)}
        unseen = sorted(self.before.keys() - seen.keys())
        sought = {each for each in unseen if each.code not in self.ignored}
        mended = {each for each in sought if self.before[each] in completed}
        gone = [each for each in unseen if each in mended or not self.baseline.has_line_of(each)]
        ran = {(self.baseline.relative(file), name) for file, name in launched}
        doubtful = [each for each in sorted(sought) if each not in gone and (each.file, each.function) in ran]
        if self.updates:
            # An entry keeps its occasion while that may still show it, so that the file changes little.
            shown = {
                entry: old if (old := self.before.get(entry)) and (old in names or old not in completed) else min(names)
                for entry, names in seen.items()
            }
            self.baseline.update(lambda now: {entry: now[entry] for entry in now if entry not in gone} | shown)
        added = sorted(seen.keys() - self.before.keys()) if self.updates else []
        counts = [counted(len(seen) - len(added), "known finding"), *([f"{len(added)} added"] if self.updates else [])]
        if unreached := len(unseen) - len(gone) - len(doubtful):
            counts.append(f"{unreached} that this run did not reach")
        groups = {
            "added": added,
            "no longer occurs, and was removed" if self.updates else "no longer occurs": gone,
            "no longer occurs here, but is kept for a test or script that did not run": doubtful,
        }
        lines = [f"  {label}: {entry}" for label, entries in groups.items() for entry in entries]
        return [f"ascendcore: baseline {self.baseline.path.name}: {', '.join(counts)}", *lines]
