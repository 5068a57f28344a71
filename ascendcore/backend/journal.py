"""The findings and counters of all the processes of one run. A run is one verb, or one session of pytest.

They append to one file at once, so a worker that is killed loses nothing.
"""

import collections
import contextlib
import json
import os
import pickle
import tempfile
import threading
from collections.abc import Iterator
from typing import TypeVar

import attrs

T = TypeVar("T")

_VARIABLE = "_ASCENDCORE_JOURNAL"  # a spawned process inherits nothing but the environment


@attrs.frozen
class _Count:
    key: tuple[str, ...]
    amount: int


@attrs.frozen
class Journal:
    path: str
    collects: bool
    """Whether kernels go on after an error, where that is safe."""
    owner: int
    """The id of the process that began the run."""

    @property
    def is_in_worker(self) -> bool:
        """Whether an exception that is raised here may never reach the code that began the run."""
        return os.getpid() != self.owner or threading.current_thread() is not threading.main_thread()

    def append(self, entry: object) -> None:
        with contextlib.suppress(FileNotFoundError):  # a child may outlive the run
            file = os.open(self.path, os.O_WRONLY | os.O_APPEND)
            try:
                os.write(file, pickle.dumps(entry))  # in one call, so that entries never mix
            finally:
                os.close(file)

    def entries(self, kind: type[T]) -> Iterator[T]:
        with open(self.path, "rb") as file, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                if isinstance(entry := pickle.load(file), kind):
                    yield entry

    def counts(self) -> collections.Counter[tuple[str, ...]]:
        totals: collections.Counter[tuple[str, ...]] = collections.Counter()
        for entry in self.entries(_Count):
            totals[entry.key] += entry.amount
        return totals


_journals = [Journal(*json.loads(os.environ[_VARIABLE]))] if _VARIABLE in os.environ else []


def current() -> Journal | None:
    return _journals[-1] if _journals else None


@contextlib.contextmanager
def keeping(*, collects: bool) -> Iterator[Journal]:
    """Begins a run. Processes that are started inside belong to it."""
    file, path = tempfile.mkstemp(prefix="ascendcore-")
    os.close(file)
    _journals.append(journal := Journal(path, collects, os.getpid()))
    _export()
    try:
        yield journal
    finally:
        if os.getpid() == journal.owner:  # a forked child unwinds through here too
            _journals.pop()
            _export()
            os.unlink(path)


def _export() -> None:
    if journal := current():
        os.environ[_VARIABLE] = json.dumps(attrs.astuple(journal))
    else:
        os.environ.pop(_VARIABLE, None)


def count(*key: str, amount: int = 1) -> None:
    """Adds to a counter of this run, for the hook `ascendcore_summary`. Start the key with your plugin's name."""
    if journal := current():
        journal.append(_Count(key, amount))
