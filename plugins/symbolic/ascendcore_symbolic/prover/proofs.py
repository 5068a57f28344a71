"""`prove`: one launch, for all the sizes in some ranges."""

import contextlib
import functools
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from ascendcore import AscendcoreError, KernelError, use
from ascendcore.backend import Launch, Walker, working
from ascendcore.diagnostics import FATAL, Diagnostic, Level
from ascendcore.ir.terms import Symbol, Term
from ascendcore_symbolic.exclusive import exclusive, keeping_interrupts
from ascendcore_symbolic.prover.cases import explore
from ascendcore_symbolic.prover.data import index_tensors, with_data
from ascendcore_symbolic.prover.judge import judge, lowered, refused
from ascendcore_symbolic.prover.runs import Run, run
from ascendcore_symbolic.prover.search import sizes_note, unproved
from ascendcore_symbolic.prover.verdicts import Answer, Objection, Verdict, merged, qualified
from ascendcore_symbolic.scene import Scene, tensors_fit, terms_of
from ascendcore_symbolic.sizes import Size, Trial, condition_of, ranges, term_of, variables
from ascendcore_symbolic.solver import Clock, OutOfTime, Problem
from ascendcore_symbolic.switch import is_on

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
        """The fault with the smallest sizes, or else the first `unproved` warning."""
        return self._first.diagnostic if self._first else None

    @property
    def sizes(self) -> Mapping[str, int]:
        """The smallest sizes that cause a fault, by name. Empty unless the answer is `refuted`."""
        return self._first.sizes if self._first else {}

    @property
    def given(self) -> tuple[str, ...]:
        """The tensors whose actual values the answer relies on. If empty, it holds for any data."""
        return tuple(dict.fromkeys(name for verdict in self.verdicts for name in verdict.given))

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
        summary = "\n  ".join((qualified(self.answer, self.given), *map(str, self.verdicts)))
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
    launch = functools.partial(_launch, kernel, grid, args, kwargs)
    with working("proving"), keeping_interrupts(), use(prove=True):
        return Proof(merged(_decide(kernel, grid, launch, [condition_of(term_of(each)) for each in conditions])))


def _launch(kernel: Any, grid: object, args: Sequence[object], kwargs: Mapping[str, object]) -> None:
    (kernel if grid is None else kernel[grid])(*args, **kwargs)


def _decide(kernel: object, grid: object, launch: Callable[[], object], given: Sequence[Term]) -> Iterator[Verdict]:
    found = explore(launch, given)
    cases, places = found.cases, [place for case in found.cases for place in case.places]
    if not found.unproved:
        if not cases:
            reason = "no sizes meet" if found.is_complete else "the solver ran out of time on"
            raise AscendcoreError(f"{reason} the conditions in `assume`, so there is nothing to prove")
        if not places:
            raise AscendcoreError(f"{kernel!r} launched no kernel, so there is nothing to prove")
        if all(case.error and case.error.code in FATAL for case in cases) and cases[0].error:
            raise cases[0].error
    facts = [*_ranges(cases, given), *given]
    if not found.unproved and all(_is_too_large(case, facts) for case in cases):
        raise AscendcoreError("all these sizes make a tensor of more than 2**52 bytes, so there is nothing to prove")
    for case in cases:
        is_direct = all(grid is not None or (each.call and each.call.function is kernel) for _, each in case.launches)
        yield from _verdicts(launch, case, (*facts, *case.trial.facts), is_direct=is_direct)
    yield from found.unproved
    if not (found.is_complete or found.unproved):
        yield Verdict(places[0], "launch", (unproved(places[0], "no other sizes take another path", ()),))


def _ranges(cases: Sequence[Run], given: Sequence[Term]) -> list[Term]:
    """The ranges of the sizes of all cases, so that every counterexample lists the same sizes."""
    passed = (term for case in cases for _, request in case.launches for term in terms_of(request))
    sizes = variables(*given, *(fact for case in cases for fact in case.trial.facts), *passed)
    if len({str(size) for size in sizes}) < len(sizes):
        raise AscendcoreError(f"two sizes have one name: {', '.join(map(str, sizes))}; make each size once")
    return ranges(sizes)


@exclusive()
def _is_too_large(case: Run, given: Sequence[Term]) -> bool:
    """Whether every size of the case makes a tensor too large. A proof of it would be vacuous."""
    fit = [fact for _, request in case.launches for fact in tensors_fit(request)]
    return not case.error and Problem((*given, *case.trial.facts, *fit), Clock()).is_excluded()


def _verdicts(launch: Callable[[], object], case: Run, facts: Sequence[Term], *, is_direct: bool) -> list[Verdict]:
    """Only a direct launch has known data. A function may compute it from the outputs of kernels that did not run."""
    verdicts = [_refusal(launch, case, facts)] if case.error else []
    with exclusive():
        for kernel, request in case.launches:
            try:
                reads_data = is_direct and not is_on(request.settings, "prove_any_data")
                verdicts += _judge_launch(lowered(kernel), request, facts, reads_data=reads_data)
            except KernelError as error:
                verdicts.append(refused(kernel, error))
    return verdicts


def _judge_launch(walker: Walker, launch: Launch, facts: Sequence[Term], *, reads_data: bool) -> Sequence[Verdict]:
    scene = Scene.of(walker, launch, facts)
    general = merged(judge(walker, launch, scene, will_run=False))
    actual = scene.with_contents(index_tensors(walker, scene, general) if reads_data else ())
    return with_data(walker, launch, actual, general, will_run=False) if actual.given else general


@exclusive()
def _smallest(facts: Sequence[Term]) -> tuple[dict[Symbol, int], bool]:
    """The smallest sizes that meet `facts`, and whether there was time to find them. Empty if none were found."""
    problem, sizes = Problem(facts, Clock()), variables(*facts)
    with contextlib.suppress(OutOfTime):
        if problem.is_possible():
            is_smallest = problem.shrink(sizes)
            return {size: problem.value(size) for size in sizes}, is_smallest
    return {}, False


def _refusal(launch: Callable[[], object], case: Run, facts: Sequence[Term]) -> Verdict:
    """The verdict on a case whose launch is refused before the kernel starts."""
    (smallest, is_smallest), sizes = _smallest(facts), variables(*facts)
    if smallest and (again := run(launch, Trial(smallest), is_traced=False)).error:
        case = again
    assert case.error
    fault, values = case.error.diagnostic, {str(size): case.trial.value(size) for size in sizes}
    details = (*sizes_note(values, is_smallest=is_smallest), *fault.details)
    if fault.code == "unsupported":
        return Verdict(fault.location, "launch", (unproved(fault.location, "all sizes launch", (), reason=fault.text),))
    return Verdict(fault.location, "launch", (Objection(attrs.evolve(fault, details=details), values),))
