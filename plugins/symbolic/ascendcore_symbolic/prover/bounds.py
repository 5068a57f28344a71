"""Whether an access stays inside its storage, and whether the conditions that ops check hold."""

import contextlib
from collections.abc import Iterator, Sequence

import attrs

from ascendcore.backend import faults
from ascendcore.ir.terms import Term
from ascendcore_symbolic.algebra import (
    FALSE,
    any_of,
    at_most,
    both,
    minus,
    negation,
    source_of,
    sources,
    unknowns_in,
    within,
)
from ascendcore_symbolic.prover import overflow
from ascendcore_symbolic.prover.search import Search, doubt, shown
from ascendcore_symbolic.prover.verdicts import Objection
from ascendcore_symbolic.solver import OutOfTime
from ascendcore_symbolic.tracer import Access, Check

_SECONDS_FOR_A_RANGE = 2.0


def judge_access(search: Search, access: Access, codes: frozenset[str]) -> Iterator[Objection]:
    memory, live, location = access.memory, access.live, access.op.location
    if memory is None:
        yield doubt(location, f"this {access.op.name} is inside a tensor", sources(access.buffer))
        return
    claim = f"this {access.op.name} stays inside {memory.name!r}"
    start, stop = memory.extent(access.element)
    is_outside = negation(within(access.offset, start, stop)) if "out-of-bounds" in codes else FALSE
    try:
        fitting = search.fitting(access)
        widening = overflow.Widening(access.offset, search.problem(live, fitting).intervals)
        wraps = widening.is_wrong if "int-overflow" in codes else FALSE
        wrapped = search.find(live, wraps, fitting)
        if wrapped and wrapped.is_certain:
            yield overflow.refutation(search, access, widening, wrapped)
        # An address that wraps is mostly outside too, which is no second fault.
        outside = search.find(live, both(is_outside, negation(wraps)) if wrapped else is_outside, fitting)
        if outside and outside.is_certain:
            buffer = attrs.evolve(memory.buffer, stop=outside[memory.stop])
            diagnostic = faults.outside_storage(access.op, buffer, outside[access.offset])
            yield search.refutation(diagnostic, access, outside)
        elif (outside or wrapped) and not (wrapped and wrapped.is_certain):
            rule = f"its offset, {shown(access.offset)}, must lie in {shown(start)} to {shown(minus(stop, 1))}"
            rules = [rule] * bool(outside) + ["no 32-bit part of its offset may wrap"] * bool(wrapped)
            fault = any_of([is_outside, wraps])
            yield _doubt(search, access, claim if outside else "this offset does not wrap", live, fault, *rules)
        elif not wrapped and "int-overflow" in codes and overflow.may_carry_a_wrap(search, widening):
            yield doubt(location, "this offset does not wrap", widening.carried, hint="carry it as int64")
    except OutOfTime:
        yield doubt(location, claim, ())
    if memory.is_table and access.writes:
        yield doubt(
            location, f"the addresses in {memory.name!r} stay as they are", (), reason="the kernel writes there"
        )


def judge_check(search: Search, check: Check) -> Iterator[Objection]:
    fault, args = negation(check.condition), check.op.args
    claim = f"there is no {args['code']} here"
    try:
        point = search.find(check.facts, fault)
        if point and point.is_certain:
            yield search.refutation(faults.failed_check(check.op, [point[each] for each in check.values]), check, point)
        elif point:
            wording = faults.failed_check(check.op, [_Shown(each) for each in check.values]).text  # type: ignore[misc]
            yield _doubt(search, check, claim, check.facts, fault, f"it may be that {wording}")
    except OutOfTime:
        yield doubt(check.op.location, claim, ())


@attrs.frozen
class _Shown:
    """Stands for a number in a message, whatever the format."""

    term: Term

    def __format__(self, spec: str) -> str:
        return shown(self.term)


def _doubt(
    search: Search, step: Access | Check, claim: str, given: Sequence[Term], fault: Term, *rules: str
) -> Objection:
    causes = [each for each in sources(fault) if not each.is_free] or sources(*given)
    unknowns = [each for each in unknowns_in(fault) or unknowns_in(*given) if each.dtype.is_int]
    hint = ""
    if len(unknowns) == 1 and (source := source_of(unknowns[0])):
        with contextlib.suppress(OutOfTime):
            if safe := _safe_range(search, unknowns[0], (*given, fault)):
                rules = f"it holds if {shown(unknowns[0])} lies in {safe[0]} to {safe[1]}", *rules
        hint = "clamp or mask the index, or state its range with tensor(values=...)" if source.is_data else ""
    return doubt(step.op.location, claim, causes, *rules, hint=hint)


def _safe_range(search: Search, unknown: Term, faulty: Sequence[Term]) -> tuple[int, int] | None:
    """The values nearest to 0 for which there is no fault."""
    clock = search.clock.part(_SECONDS_FOR_A_RANGE)

    def nearest_fault(origin: int, sign: int) -> int | None:
        distance = minus(unknown, origin) if sign > 0 else minus(origin, unknown)
        problem = search.problem((*faulty, at_most(0, distance)), clock=clock)
        return origin + sign * problem.minimise(distance) if problem.is_possible() else None

    for anchor in (0, 1):
        if (above := nearest_fault(anchor, 1)) != anchor:
            below = nearest_fault(anchor, -1)
            return unknown.dtype.min if below is None else below + 1, unknown.dtype.max if above is None else above - 1
    return None
