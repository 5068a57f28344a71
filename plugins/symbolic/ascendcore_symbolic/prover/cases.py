"""Splits the sizes into cases: one for each path that they take through the launching code and the dialect."""

from collections.abc import Callable, Mapping, Sequence

import attrs

from ascendcore import AscendcoreError
from ascendcore.diagnostics import Location
from ascendcore.ir import dtypes
from ascendcore.ir.terms import Symbol, Term
from ascendcore_symbolic.algebra import within
from ascendcore_symbolic.exclusive import exclusive
from ascendcore_symbolic.intervals import Interval
from ascendcore_symbolic.polynomials import text
from ascendcore_symbolic.prover.arguments import Arguments
from ascendcore_symbolic.prover.replay import first_difference, replay
from ascendcore_symbolic.prover.runs import Run, run
from ascendcore_symbolic.prover.search import sizes_note, unproved
from ascendcore_symbolic.prover.verdicts import Verdict
from ascendcore_symbolic.sizes import Trial, interval, ranges, variables
from ascendcore_symbolic.solver import Clock, OutOfTime, Problem

MAX_CASES = 256

_HINT = "use sizes as numbers and tensors for their shapes, or prove the kernel's launch itself"


@attrs.define
class Exploration:
    cases: list[Run] = attrs.field(factory=list)
    """Each symbolic run holds for all sizes that meet the path conditions of its trial."""
    unproved: list[Verdict] = attrs.field(factory=list)
    """One for each further case, whose launches are not known."""
    is_complete: bool = True
    """False if the solver ran out of time before it found all cases."""

    def add_unproved(self, location: Location, reason: str) -> None:
        objection = unproved(location, "all sizes launch as they do here", (), reason=reason, hint=_HINT)
        self.unproved.append(Verdict(location, "launch", (objection,)))


def explore(launch: Callable[[], object], given: Sequence[Term]) -> Exploration:
    found, arguments = Exploration(), Arguments(launch)
    pending: list[Mapping[Term, Interval]] = [{}]
    while pending:
        limits = dict(pending.pop())
        values = _solution((*given, *(within(term, low, high + 1) for term, (low, high) in limits.items())))
        if isinstance(values, bool):
            found.is_complete &= values
            continue
        trial = _add_case(found, launch, arguments, values, given)
        for term, value in trial.conditions.items():
            low, high = limits.get(term) or interval(term)
            pending += ({**limits, term: side} for side in ((low, value - 1), (value + 1, high)) if side[0] <= side[1])
            limits[term] = value, value
        if len(found.cases) + len(found.unproved) > MAX_CASES:
            widest = max(trial.conditions, key=lambda term: interval(term)[1] - interval(term)[0])
            if widest not in trial.observed:
                raise AscendcoreError(
                    f"the launch needs to know {text(widest)} exactly, as it does a constexpr, and that makes more "
                    f"than {MAX_CASES} cases; narrow its range, or pass it as a run-time argument"
                )
            location, use = trial.observed[widest]
            found.add_unproved(location, f"{use} {text(widest)} makes more than {MAX_CASES} cases")
            break
    return found


@exclusive()
def _solution(facts: Sequence[Term]) -> dict[Symbol, int] | bool:
    """Values for the sizes that meet `facts`. Without any, whether it was shown in time that there are none."""
    problem, sizes = Problem((*ranges(variables(*facts)), *facts), Clock()), variables(*facts)
    try:
        return {size: problem.value(size) for size in sizes} if problem.is_possible() else True
    except OutOfTime:
        return False


def _add_case(
    found: Exploration,
    launch: Callable[[], object],
    arguments: Arguments,
    values: dict[Symbol, int],
    given: Sequence[Term],
) -> Trial:
    # Plain ints go first: they fill the function's own caches, and a debugger can step through this run.
    first, trial = replay(arguments, values, is_traced=False), Trial(values)
    comparisons = (each.term for each in arguments.sizes if each.term.dtype is dtypes.bool_)
    trial.conditions |= {term: trial.value(term) for term in comparisons}  # so that replays try each one both ways
    case = run(launch, trial)
    if case.raised and not case.error and (first.raised or not case.paths):
        sizes = {str(size): trial.value(size) for size in variables(*values, *trial.conditions)}
        for note in sizes_note(sizes, is_smallest=False):
            case.raised.add_note(note)
        raise case.raised
    if unfollowed := next(iter(trial.unfollowed), None) or first_difference(arguments, case, first, given):
        found.add_unproved(*unfollowed)
    else:
        found.cases.append(case)
    return trial
