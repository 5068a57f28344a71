"""Sends each launch to the toolchain, and reports the verdict: at once, or later if the launch may run meanwhile."""

import contextlib
import os
import threading
from collections.abc import Iterable, Iterator

import attrs

from ascendcore import KernelError, ops, plugins
from ascendcore.backend import Call, Launch, Settings, report, working
from ascendcore.diagnostics import Diagnostic
from ascendcore.estimate import memory_faults
from ascendcore.ir import Kernel
from ascendcore_npuir import judge, switch, tally, toolchain
from ascendcore_npuir.verdicts import Outcome

__tracebackhide__ = True

_ESTIMATED = ["ub-overflow", "ub-at-risk"]


@attrs.frozen
class _Waiting:
    case: judge.Case
    kernel_name: str
    estimate: list[Diagnostic] = attrs.field(eq=False)
    """What `check` makes of the kernel's memory. It counts only if there is no verdict."""
    settings: Settings = attrs.field(eq=lambda settings: frozenset(settings.levels.items()))

    def findings(self) -> list[Diagnostic]:
        with working("compiling", self.kernel_name):
            verdict = self.case.verdict.result()
        tally.add(self.case)
        return [*verdict.findings, *(self.estimate if verdict.outcome is Outcome.NOT_COMPILED else ())]


class _Background:
    """The launches that did not wait for their verdicts."""

    def __init__(self, *, reports_early: bool) -> None:
        self._reports_early, self._owner = reports_early, os.getpid()
        self._waiting: dict[_Waiting, None] | None = {}
        self._lock = threading.Lock()

    def exchange(self, launch: _Waiting) -> list[_Waiting]:
        """Takes a launch, and gives those to report now. A child process may be killed at any time, so it waits."""
        if os.getpid() != self._owner:
            return [launch]
        with self._lock:
            if self._waiting is None:
                return [launch]
            self._waiting[launch] = None
            ready = [each for each in self._waiting if each.case.verdict.done()] if self._reports_early else []
            for each in ready:
                del self._waiting[each]
            return ready

    def close(self) -> list[_Waiting]:
        if os.getpid() != self._owner:
            return []
        with self._lock:
            waiting, self._waiting = self._waiting, None
        return list(waiting or ())


_backgrounds: list[_Background] = []  # not a context variable, so that it reaches a script's threads


def begin(settings: Settings) -> None:
    """Raises `AscendcoreError` if there is no toolchain."""
    toolchain.chosen(settings)
    switch.turn_on()


@contextlib.contextmanager
def in_background(*, reports_early: bool) -> Iterator[None]:
    """Inside, kernels run while they are compiled. Verdicts come at the end, or with `reports_early` at any launch."""
    _backgrounds.append(background := _Background(reports_early=reports_early))
    try:
        yield
    except KeyboardInterrupt:
        background.close()
        raise
    finally:
        _backgrounds.remove(background)
        _report(background.close())


def judge_launch(kernel: Kernel, launch: Launch) -> None:
    if launch.call is None:
        return
    settings = launch.settings
    case = judge.submit(launch.call, kernel.location, settings, with_advice=True)
    is_checking = "check" in plugins.registry().lineage(settings.backend)
    needs_estimate = is_checking and (not case.verdict.done() or case.verdict.result().outcome is Outcome.NOT_COMPILED)
    estimate = memory_faults(kernel, settings.chip, launch.call, settings.toolchain) if needs_estimate else []
    waiting = _Waiting(case, kernel.name, estimate, settings)
    if not any(op.spec is ops.alloc for op in kernel.body.walk()):  # the sizes of explicit buffers are no estimate
        launch.settings = settings.updated({"ignore": _ESTIMATED}, "the vendor's compiler")
    _hand_over(waiting)


def judge_warmup(kernel: Kernel, call: Call, settings: Settings) -> None:
    _hand_over(_Waiting(judge.submit(call, kernel.location, settings, with_advice=True), kernel.name, [], settings))


def _hand_over(waiting: _Waiting) -> None:
    background = next(reversed(_backgrounds), None)
    _report(background.exchange(waiting) if background else [waiting])


def _report(launches: Iterable[_Waiting]) -> None:
    """The first error is raised, with the others as its notes."""
    errors: dict[str, KernelError] = {}
    for launch in launches:
        for finding in launch.findings():
            try:
                report(finding, launch.settings)
            except KernelError as error:
                errors.setdefault(f"{finding.location} {finding.code}", error)
    if errors:
        first, *others = errors.values()
        for other in others:
            first.add_note(str(other))
        raise first.with_traceback(None)
