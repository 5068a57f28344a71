"""`prove`: one launch, for all the sizes in some ranges."""

import contextlib
import functools
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from ascendcore import AscendcoreError, KernelError
from ascendcore.diagnostics import FATAL, Diagnostic, Level
from ascendcore.ir import dtypes
from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import cast
from ascendcore_symbolic.prover.cases import Case, explore, tried
from ascendcore_symbolic.prover.judge import judge, lowered, refused
from ascendcore_symbolic.prover.search import doubt, sizes_note
from ascendcore_symbolic.prover.verdicts import Answer, Objection, Verdict, merged
from ascendcore_symbolic.scene import Scene, tensors_fit, terms_of
from ascendcore_symbolic.sizes import Size, ranges, term_of, variables
from ascendcore_symbolic.solver import Clock, OutOfTime, Problem, one_at_a_time

__tracebackhide__ = True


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


def prove(kernel: Any, grid: object, /, *args: object, assume: Sequence[Size] | Size = (), **kwargs: object) -> Proof:
    """Decides `kernel[grid](*args, **kwargs)` for all sizes that meet the conditions in `assume`. Nothing is run.

    With None for the grid it is `kernel(*args, **kwargs)`, which may be any function that launches kernels.
    """
    if not (callable(kernel) or hasattr(kernel, "__getitem__")) or isinstance(kernel, Sequence):
        raise AscendcoreError(f"prove() takes a kernel or a function that launches kernels, not {kernel!r}")
    if grid is not None and not hasattr(kernel, "__getitem__"):
        raise AscendcoreError(f"{kernel!r} takes no grid; pass None in its place")
    conditions = assume if isinstance(assume, Sequence) else [assume]
    if not all(isinstance(each, numbers.Integral) for each in conditions):
        raise AscendcoreError(f"`assume` is a comparison of sizes or a list of them, not {assume!r}")
    launch = functools.partial(kernel if grid is None else kernel[grid], *args, **kwargs)
    given = [cast(term_of(each), dtypes.bool_) for each in conditions]
    with one_at_a_time:
        cases, is_complete = explore(launch, given)
        if not cases:
            reason = "no sizes meet" if is_complete else "the solver ran out of time on"
            raise AscendcoreError(f"{reason} the conditions in `assume`, so there is nothing to prove")
        if not (places := [place for case in cases for place in case.places]):
            raise AscendcoreError(f"{kernel!r} launched no kernel, so there is nothing to prove")
        if all(case.error and case.error.code in FATAL for case in cases) and cases[0].error:
            raise cases[0].error
        facts = [*_ranges(cases, given), *given]
        if all(_is_too_large(case, facts) for case in cases):
            raise AscendcoreError(
                "all these sizes make a tensor of more than 2**52 bytes, so there is nothing to prove"
            )
        verdicts = [verdict for case in cases for verdict in _verdicts(launch, case, facts)]
    if not is_complete:
        verdicts.append(Verdict(places[0], "launch", (doubt(places[0], "no other sizes take another path", ()),)))
    return Proof(merged(verdicts))


def _ranges(cases: Sequence[Case], given: Sequence[Term]) -> list[Term]:
    """Of all sizes that matter in any case, so that each counterexample names the same ones."""
    passed = (term for case in cases for _, request in case.launches for term in terms_of(request))
    sizes = variables(*given, *(fact for case in cases for fact in case.trial.facts), *passed)
    if len({str(size) for size in sizes}) < len(sizes):
        raise AscendcoreError(f"two sizes have one name: {', '.join(map(str, sizes))}; make each size once")
    return ranges(sizes)


def _is_too_large(case: Case, given: Sequence[Term]) -> bool:
    """A scene leaves out the sizes at which a tensor does not fit. With none left, anything would be proved."""
    fit = [fact for _, request in case.launches for fact in tensors_fit(request)]
    return not case.error and Problem((*given, *case.trial.facts, *fit), Clock()).is_excluded()


def _verdicts(launch: Callable[[], object], case: Case, given: Sequence[Term]) -> Iterator[Verdict]:
    facts = (*given, *case.trial.facts)
    if case.error:
        yield _refusal(launch, case, facts)
    for kernel, request in case.launches:
        try:
            walker = lowered(kernel)
            yield from judge(walker, request, Scene.of(walker, request, facts), will_run=False)
        except KernelError as error:
            yield refused(kernel, error)


def _refusal(launch: Callable[[], object], case: Case, facts: Sequence[Term]) -> Verdict:
    """On the sizes for which a launch does not even start."""
    problem, sizes, is_smallest = Problem(facts, Clock()), variables(*facts), False
    with contextlib.suppress(OutOfTime):
        if problem.is_possible():
            is_smallest, case = problem.shrink(sizes), tried(launch, problem)
    assert case.error
    fault, values = case.error.diagnostic, {str(size): case.trial.value(size) for size in sizes}
    details = (*sizes_note(values, is_smallest=is_smallest), *fault.details)
    if fault.code == "unsupported":
        return Verdict(fault.location, "launch", (doubt(fault.location, "all sizes launch", (), reason=fault.text),))
    return Verdict(fault.location, "launch", (Objection(attrs.evolve(fault, details=details), values),))
