"""Gets the verdict on a job: from memory, from the disk, or from the toolchain in a thread of its own."""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future

import attrs

from ascendcore.backend import Call, Settings
from ascendcore.diagnostics import Location
from ascendcore_npuir import advice, cache, keys, toolchain
from ascendcore_npuir.jobs import Job, job_for
from ascendcore_npuir.reading import Reader, Transcript
from ascendcore_npuir.sources import NotPortable
from ascendcore_npuir.verdicts import Verdict, not_compiled


@attrs.frozen
class Case:
    """A specialisation whose verdict has been asked for."""

    name: tuple[str, str]
    """The kernel, and what tells this specialisation from its others."""
    toolchain: str
    verdict: Future[Verdict] = attrs.field(eq=False)


class _Judge:
    def __init__(self, tools: toolchain.Toolchain, seconds: float, wanted_version: str | None) -> None:
        self._tools, self._seconds = tools, seconds
        self._is_other_version = wanted_version == "latest" and tools.front_end_version == "3.2.0"
        self._front_end = f"Triton-Ascend {tools.front_end_version}"
        self._asked: dict[tuple[str, bool], Future[Verdict]] = {}

    def ask(self, job: Job, *, with_advice: bool) -> Future[Verdict]:
        future = self._asked.setdefault((job.digest, with_advice), new := Future[Verdict]())
        if future is new:
            work = functools.partial(self._advised if with_advice else self._verdict, job)
            # Not an executor: its queue would hold up Ctrl-C, and it refuses the work of threads that outlive main.
            threading.Thread(target=_fulfil, args=(future, work), daemon=True).start()
        return future

    def _advised(self, job: Job) -> Verdict:
        return advice.with_block_size(job, lambda trial: self.ask(trial, with_advice=False).result())

    def _verdict(self, job: Job) -> Verdict:
        if (verdict := cache.load(job, self._tools)) is None:
            verdict = Reader(job, Transcript(**self._tools.run(job, self._seconds)), self._front_end).verdict()
            if verdict.is_repeatable:
                cache.store(job, self._tools, verdict)
        if verdict.is_of_front_end and self._is_other_version:
            (refusal,) = verdict.findings
            hint = f'toolchain is "latest", so set {keys.PYTHON.key} to an environment that has that version'
            return not_compiled(f"only an older version is installed, and {refusal.text}", refusal.location, hint)
        return verdict


def _fulfil(future: Future[Verdict], work: Callable[[], Verdict]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)


_judge = functools.cache(_Judge)


def submit(call: Call, location: Location, settings: Settings, *, with_advice: bool) -> Case:
    """Advice on an overflow costs several more compilations."""
    tools, kernel = toolchain.chosen(settings), f"{location} {location.function}"
    try:
        job = job_for(call, settings.chip)
    except NotPortable as reason:
        (known := Future[Verdict]()).set_result(not_compiled(str(reason), location))
        return Case((kernel, str(reason)), tools.name, known)
    verdict = _judge(tools, settings[keys.TIMEOUT], settings.toolchain).ask(job, with_advice=with_advice)
    return Case((kernel, job.digest), tools.name, verdict)
