"""Carries the journal of an xdist worker on another machine to the process that began the run.

Its new entries travel with each report of a test, so a worker that dies loses at most those of one test.
"""

import pickle
from collections.abc import Generator
from typing import Any

import pytest

from ascendcore.backend import journal, known
from ascendcore.backend.findings import record
from ascendcore.config import Settings
from ascendcore.diagnostics import Finding

_FIELD = "ascendcore_entries"


class Sender:
    def __init__(self, run: journal.Journal) -> None:
        self._follower = journal.Follower(run)

    def _parcel(self) -> bytes:
        return pickle.dumps(list(self._follower.news()))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        setattr(report, _FIELD, self._parcel())
        return report

    def pytest_sessionfinish(self, session: Any) -> None:
        session.config.workeroutput[_FIELD] = self._parcel()


class Receiver:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @pytest.hookimpl(tryfirst=True)  # before a plugin that would log the report
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._take_from(vars(report))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        self._take_from(getattr(node, "workeroutput", {}))

    def _take_from(self, fields: dict[str, Any]) -> None:
        for entry in pickle.loads(fields.pop(_FIELD)) if _FIELD in fields else ():
            match entry:
                case Finding():
                    record(entry)
                case known.Sighting():
                    known.keep(entry, self._settings)
                case _:
                    journal.remember(entry)
