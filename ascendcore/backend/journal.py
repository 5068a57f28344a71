"""The findings and counters of all the processes of one run. A run is one verb, or one session of pytest.

They append to shared files at once, so a worker that is killed loses nothing.
"""

import collections
import contextlib
import json
import os
import pickle
import shutil
import tempfile
import threading
from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

import attrs

from ascendcore.reports.formats import WITH_SECTIONS

T = TypeVar("T")

_VARIABLE = "_ASCENDCORE_JOURNAL"  # a spawned process inherits nothing but the environment


class Entries(Protocol):
    def __call__(self, kind: type[T], /) -> Iterator[T]:
        """What all processes of the run gave to `remember`, of exactly this class."""


@attrs.frozen
class _Count:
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

    def entries_after(self, places: dict[str, int]) -> Iterator[object]:
        """Those of every kind that are new since the last call with `places`, which it updates."""
        for name in sorted(os.listdir(self.path)):
            for entry, end in _read(os.path.join(self.path, name), places.get(name, 0)):
                places[name] = end
                yield entry

    def counts(self) -> collections.Counter[tuple[str, ...]]:
        totals: collections.Counter[tuple[str, ...]] = collections.Counter()
        for entry in self.entries(_Count):
            totals[entry.key] += entry.amount
        return totals


def _read(path: str, start: int) -> Iterator[tuple[Any, int]]:
    """Each entry, with the place at which it ends."""
    with contextlib.suppress(FileNotFoundError, EOFError, pickle.UnpicklingError), open(path, "rb") as file:
        file.seek(start)
        while True:
            yield pickle.load(file), file.tell()


_journals = [Journal(*json.loads(os.environ[_VARIABLE]))] if _VARIABLE in os.environ else []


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
        journal.append(_Count(key, amount))


def remember(entry: object) -> None:
    """Keeps an object that can be pickled, for the hooks `ascendcore_summary` and `ascendcore_report` of this run."""
    if journal := current():
        journal.append(entry)


def has_sections() -> bool:
    """Whether this run will call the hook `ascendcore_report`. If not, what only that needs can be left undone."""
    return (journal := current()) is not None and journal.format in WITH_SECTIONS
