"""`prove`: one launch, for all the sizes in some ranges."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from ascendcore import AscendcoreError, KernelError
from ascendcore.backend import Launch, raising
from ascendcore.diagnostics import FATAL, Diagnostic, Level
from ascendcore.estimate import memory_faults
from ascendcore.ir import Kernel, dtypes
from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import all_of, cast, negation
from ascendcore_symbolic.polynomials import text
from ascendcore_symbolic.prover.judge import judge, lowered, refused
from ascendcore_symbolic.prover.search import sizes_note
from ascendcore_symbolic.prover.verdicts import Answer, Objection, Verdict, merged
from ascendcore_symbolic.scene import Scene, terms_of
from ascendcore_symbolic.sizes import Size, Trial, ranges, term_of, variables
from ascendcore_symbolic.solver import Clock, OutOfTime, Problem, one_at_a_time
from ascendcore_symbolic.switch import capturing

__tracebackhide__ = True

MAX_CASES = 256


@attrs.frozen(repr=False)
class Proof:
    """True if everything is proved."""

    verdicts: tuple[Verdict, ...]

    @property
    def answer(self) -> Answer:
        return Answer.worst(verdict.answer for verdict in self.verdicts)

    @property
    def diagnostic(self) -> Diagnostic | None:
        """The fault with the smallest sizes, or else the first doubt."""
        return self._first.diagnostic if self._first else None

    @property
    def sizes(self) -> Mapping[str, int]:
        """The smallest that break the kernel, by name. Empty unless it is refuted."""
        return self._first.sizes if self._first else {}

    def require(self) -> None:
        """Raises `KernelError` unless everything is proved."""
        if self.diagnostic:
            raise KernelError(self.diagnostic)

    @property
    def _first(self) -> Objection | None:
        objections = (each for verdict in self.verdicts for each in verdict.objections)
        return min(objections, key=lambda each: each.rank, default=None)

    def __bool__(self) -> bool:
        return self.answer is Answer.PROVED

    def __repr__(self) -> str:
        summary = "\n  ".join((self.answer, *map(str, self.verdicts)))
        level = Level.ERROR if self.answer is Answer.REFUTED else Level.WARNING
        return f"{summary}\n{self.diagnostic.render(level)}" if self.diagnostic else summary


@attrs.frozen
class _Case:
    """The sizes for which the host's code takes one path."""

    facts: Sequence[Term]
    launches: Sequence[tuple[Kernel, Launch]]
    error: KernelError | None


def prove(kernel: Any, grid: object, /, *args: object, assume: Sequence[Size] | Size = (), **kwargs: object) -> Proof:
    """Decides `kernel[grid](*args, **kwargs)` for all sizes that meet the conditions in `assume`. Nothing is run.

    With None for the grid it is `kernel(*args, **kwargs)`, which may be any function that launches kernels.
    """
    launch = functools.partial(kernel if grid is None else kernel[grid], *args, **kwargs)
    given = [cast(term_of(each), dtypes.bool_) for each in (assume if isinstance(assume, Sequence) else [assume])]
    with one_at_a_time:
        try:
            cases = list(_cases(launch, given))
        except OutOfTime:
            raise AscendcoreError("the solver ran out of time on the conditions alone; make them simpler") from None
        if not cases:
            raise AscendcoreError("no sizes meet the conditions in `assume`, so there is nothing to prove")
        if not any(case.launches or case.error for case in cases):
            raise AscendcoreError(f"{kernel!r} launched no kernel, so there is nothing to prove")
        if all(case.error and case.error.code in FATAL for case in cases) and cases[0].error:
            raise cases[0].error
        sizes = _sizes(cases, given)
        return Proof(merged(verdict for case in cases for verdict in _verdicts(launch, case, [*sizes, *given])))


def _problem(facts: Sequence[Term]) -> Problem:
    return Problem((*ranges(variables(*facts)), *facts), Clock())


def _tried(launch: functools.partial[object], problem: Problem) -> _Case:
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
    return _Case(trial.facts, launches, error)


def _cases(launch: functools.partial[object], given: Sequence[Term]) -> Iterator[_Case]:
    left = list(given)
    while (problem := _problem(left)).is_possible():
        yield (case := _tried(launch, problem))
        left.append(negation(all_of(case.facts)))
        if len(left) - len(given) > MAX_CASES:
            raise AscendcoreError(
                f"the launch needs to know a size exactly ({text(case.facts[-1])}), as a constexpr does, and that "
                f"makes more than {MAX_CASES} cases; narrow its range, or pass it as a run-time argument"
            )


def _sizes(cases: Sequence[_Case], given: Sequence[Term]) -> list[Term]:
    """The ranges of all sizes that matter in any case, so that each counterexample names the same ones."""
    terms = [*given, *(fact for case in cases for fact in case.facts)]
    sizes = variables(*terms, *(each for case in cases for _, request in case.launches for each in terms_of(request)))
    if len({str(size) for size in sizes}) < len(sizes):
        raise AscendcoreError(f"two sizes have one name: {', '.join(map(str, sizes))}; make each size once")
    return ranges(sizes)


def _verdicts(launch: functools.partial[object], case: _Case, given: Sequence[Term]) -> Iterator[Verdict]:
    facts = (*given, *case.facts)
    if case.error:
        problem, sizes = _problem(facts), variables(*facts)
        problem.is_possible()
        is_smallest = problem.shrink(sizes)
        fault = (_tried(launch, problem).error or case.error).diagnostic
        values = {str(size): problem.value(size) for size in sizes}
        details = (*sizes_note(values, is_smallest=is_smallest), *fault.details)
        yield Verdict(fault.location, "launch", (Objection(attrs.evolve(fault, details=details), values),))
    for kernel, request in case.launches:
        try:
            walker = lowered(kernel)
            yield from judge(walker, request, Scene.of(walker, request, facts))
        except KernelError as error:
            yield refused(kernel, error)
