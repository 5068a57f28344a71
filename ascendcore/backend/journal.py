"""The findings and counters of all the processes of one run. A run is one verb, or one session of pytest.

They write to shared files at once, so a worker that is killed loses nothing.
"""

import collections
import contextlib
import itertools
import json
import os
import pickle
import shutil
import tempfile
import threading
from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

import attrs

from ascendcore.backend import counters
from ascendcore.backend.counters import Counter, Counters
from ascendcore.reports.formats import WITH_SECTIONS

T = TypeVar("T")

_VARIABLE = "_ASCENDCORE_JOURNAL"  # a spawned process inherits nothing but the environment


class Entries(Protocol):
    def __call__(self, kind: type[T], /) -> Iterator[T]:
        """What all processes of the run gave to `remember`, of exactly this class."""


@attrs.frozen
class _Count:
    """What a process on another machine has added to a counter."""

    key: tuple[str, ...]
    amount: int


@attrs.frozen
class Journal:
    path: str
    """A folder, with a file for each kind of entry."""
    collects: bool
    """Whether kernels go on after an error, where that is safe."""
    owner: int
    """The id of the process that began the run."""
    root: str
    """The folder in which it began."""
    report: str | None = None
    """The file that is rewritten after each new finding, in `format`."""
    format: str = "text"
    updates_baseline: bool = False

    @property
    def is_in_worker(self) -> bool:
        """Whether an exception that is raised here may never reach the code that began the run."""
        return os.getpid() != self.owner or threading.current_thread() is not threading.main_thread()

    @property
    def is_open(self) -> bool:
        """A child may outlive the run."""
        return os.path.isdir(self.path)

    def _file(self, kind: type) -> str:
        return os.path.join(self.path, f"{kind.__module__}.{kind.__qualname__}")

    def append(self, entry: object) -> None:
        with contextlib.suppress(FileNotFoundError):
            file = os.open(self._file(type(entry)), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                os.write(file, pickle.dumps(entry))  # in one call, so that entries never mix
            finally:
                os.close(file)

    def entries(self, kind: type[T]) -> Iterator[T]:
        return (entry for entry, _ in _read(self._file(kind), 0))

    def counts(self) -> collections.Counter[tuple[str, ...]]:
        totals: collections.Counter[tuple[str, ...]] = collections.Counter()
        local = list(self.entries(Counter))
        for counter, value in zip(local, counters.values(self.path, local), strict=True):
            totals[counter.key] += value
        for entry in self.entries(_Count):
            totals[entry.key] += entry.amount
        return totals


class Follower:
    """Reads a journal as it grows, for another journal to take in."""

    def __init__(self, run: Journal) -> None:
        self._folder = run.path
        self._places: dict[str, int] = {}
        self._counters: list[Counter] = []
        self._values: list[int] = []

    def news(self) -> Iterator[object]:
        """The entries of every kind that are new since the last call."""
        for name in sorted(each for each in os.listdir(self._folder) if not each.endswith(counters.SUFFIX)):
            for entry, end in _read(os.path.join(self._folder, name), self._places.get(name, 0)):
                self._places[name] = end
                if isinstance(entry, Counter):
                    self._counters.append(entry)
                else:
                    yield entry
        before, self._values = self._values, counters.values(self._folder, self._counters)
        for counter, old, new in itertools.zip_longest(self._counters, before, self._values):
            if new != old:
                yield _Count(counter.key, new - (old or 0))


def _read(path: str, start: int) -> Iterator[tuple[Any, int]]:
    """Each entry, with the place at which it ends."""
    with contextlib.suppress(FileNotFoundError, EOFError, pickle.UnpicklingError), open(path, "rb") as file:
        file.seek(start)
        while True:
            yield pickle.load(file), file.tell()


_journals = [Journal(*json.loads(os.environ[_VARIABLE]))] if _VARIABLE in os.environ else []
_counters: dict[str, Counters] = {}
"""This process's, by the path of their journal."""
os.register_at_fork(after_in_child=_counters.clear)


def current() -> Journal | None:
    return _journals[-1] if _journals else None


@contextlib.contextmanager
def keeping(*, collects: bool, **fields: Any) -> Iterator[Journal]:
    """Begins a run. Processes that are started inside belong to it."""
    path = tempfile.mkdtemp(prefix="ascendcore-")
    _journals.append(journal := Journal(path, collects, os.getpid(), os.getcwd(), **fields))
    _export()
    try:
        yield journal
    finally:
        if os.getpid() == journal.owner:  # a forked child unwinds through here too
            _journals.pop()
            _counters.pop(path, None)
            _export()
            shutil.rmtree(path, ignore_errors=True)


def _export() -> None:
    if journal := current():
        os.environ[_VARIABLE] = json.dumps(attrs.astuple(journal))
    else:
        os.environ.pop(_VARIABLE, None)


def count(*key: str, amount: int = 1) -> None:
    """Adds to a counter of this run, for the hook `ascendcore_summary`. Start the key with your plugin's name."""
    if journal := current():
        if journal.path not in _counters:
            _counters[journal.path] = Counters(journal.path, journal.append)
        _counters[journal.path].add(key, amount)


def remember(entry: object) -> None:
    """Keeps an object that can be pickled, for the hooks `ascendcore_summary` and `ascendcore_report` of this run."""
    if journal := current():
        journal.append(entry)


def has_sections() -> bool:
    """Whether this run will call the hook `ascendcore_report`. If not, what only that needs can be left undone."""
    return (journal := current()) is not None and journal.format in WITH_SECTIONS
