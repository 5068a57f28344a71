"""Finds every path that sizes take through the host's code and the dialect, on their way to a kernel."""

from collections.abc import Callable, Mapping, Sequence

import attrs

from ascendcore import AscendcoreError, KernelError
from ascendcore.backend import Launch, raising
from ascendcore.diagnostics import Location
from ascendcore.estimate import memory_faults
from ascendcore.ir import Kernel
from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import within
from ascendcore_symbolic.intervals import Interval
from ascendcore_symbolic.polynomials import text
from ascendcore_symbolic.prover.search import sizes_note
from ascendcore_symbolic.sizes import Trial, interval, ranges, variables
from ascendcore_symbolic.solver import Clock, OutOfTime, Problem
from ascendcore_symbolic.switch import capturing

MAX_CASES = 256


@attrs.frozen
class Case:
    """What happens for all sizes that give the answers of the trial."""

    trial: Trial
    launches: Sequence[tuple[Kernel, Launch]]
    error: KernelError | None

    @property
    def places(self) -> list[Location]:
        return [self.error.diagnostic.location] if self.error else [kernel.location for kernel, _ in self.launches]


def tried(launch: Callable[[], object], problem: Problem) -> Case:
    """The case of the problem's last solution."""
    trial, error = Trial({size: problem.value(size) for size in variables(*problem.facts)}), None
    with trial.running(), capturing() as launches, raising():
        try:
            launch()
            for kernel, request in launches:
                for fault in memory_faults(kernel, request.settings.chip):
                    request.report(fault)
        except KernelError as raised:
            error = raised
        except Exception as raised:
            sizes = {str(size): trial.value(size) for size in variables(*problem.facts, *trial.answers)}
            for note in sizes_note(sizes, is_smallest=False):
                raised.add_note(note)
            raise
    return Case(trial, launches, error)


def explore(launch: Callable[[], object], given: Sequence[Term]) -> tuple[list[Case], bool]:
    """The cases, and whether there was time to find them all."""
    cases, is_complete = list[Case](), True
    pending: list[Mapping[Term, Interval]] = [{}]
    while pending:
        limits = dict(pending.pop())
        facts = (*given, *(within(term, low, high + 1) for term, (low, high) in limits.items()))
        problem = Problem((*ranges(variables(*facts)), *facts), Clock())
        try:
            if not problem.is_possible():
                continue
        except OutOfTime:
            is_complete = False
            continue
        cases.append(case := tried(launch, problem))
        for term, value in case.trial.answers.items():
            low, high = limits.get(term) or interval(term)
            pending += ({**limits, term: side} for side in ((low, value - 1), (value + 1, high)) if side[0] <= side[1])
            limits[term] = value, value
        if len(cases) > MAX_CASES:
            widest = max(case.trial.answers, key=lambda term: interval(term)[1] - interval(term)[0])
            raise AscendcoreError(
                f"the launch needs to know {text(widest)} exactly, as it does a constexpr, and that makes more than "
                f"{MAX_CASES} cases; narrow its range, or pass it as a run-time argument"
            )
    return cases, is_complete
