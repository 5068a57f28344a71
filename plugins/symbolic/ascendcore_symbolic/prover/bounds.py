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
from ascendcore_symbolic.prover.search import Search, open_sources, shown, unproved
from ascendcore_symbolic.prover.verdicts import Objection
from ascendcore_symbolic.scene import SymbolicBuffer
from ascendcore_symbolic.solver import OutOfTime
from ascendcore_symbolic.tracer import Access, Check

_SECONDS_FOR_A_RANGE = 2.0
_NO_WRAP = "no 32-bit arithmetic wraps on its way to this address"


def judge_access(search: Search, access: Access, codes: frozenset[str]) -> Iterator[Objection]:
    memory, location = access.memory, access.op.location
    if memory is None:
        yield unproved(location, f"this {access.kind} is inside a tensor", sources(access.buffer))
        return
    start, stop = memory.extent(access.element)
    claim = f"this {access.kind} stays inside {memory.name!r}"
    rule = f"its offset, {shown(access.offset)}, must lie in {shown(start)} to {shown(minus(stop, 1))}"
    try:
        with search.about(access.offset):
            yield from _judge_address(search, access, memory, codes, (claim, rule))
    except OutOfTime:
        yield unproved(location, claim, open_sources(access.offset), rule)
    for table in (each for each in search.scene.memories if each.is_table and each.storage == memory.storage):
        if access.writes and not search.problem(access.live).is_excluded():
            yield unproved(
                location, f"the addresses in {table.name!r} stay as they are", (), reason="this writes there"
            )


def _judge_address(
    search: Search, access: Access, memory: SymbolicBuffer, codes: frozenset[str], wording: tuple[str, str]
) -> Iterator[Objection]:
    live, fitting = access.live, search.fitting(access)
    is_outside = negation(within(access.offset, *memory.extent(access.element))) if "out-of-bounds" in codes else FALSE
    widening = overflow.Widening.of(search, access)
    wraps = widening.is_wrong if "int-overflow" in codes else FALSE
    wrapped = search.find(live, wraps, fitting)
    if wrapped and wrapped.is_certain:
        yield overflow.refutation(search, access, widening, wrapped)
    # An address that overflows is usually also out of bounds. That is not reported as a second fault.
    outside = search.find(live, both(is_outside, negation(wraps)) if wrapped else is_outside, fitting)
    if outside and outside.is_certain:
        buffer = attrs.evolve(memory.buffer, stop=outside[memory.stop])
        offset, source = outside[access.offset], search.tracer.walker.source
        fault = faults.outside_storage(access.op, buffer, offset, source, operand=access.operand)
        yield search.refutation(fault, access, outside)
    elif outside:
        yield _unproved(search, access, live, any_of([is_outside, wraps]), *wording)
    elif wrapped and not wrapped.is_certain:
        yield _unproved(search, access, live, wraps, _NO_WRAP, f"its offset is {shown(access.offset)}")
    elif not wrapped and "int-overflow" in codes and overflow.may_carry_a_wrap(search, widening):
        yield unproved(access.op.location, _NO_WRAP, widening.carried, hint="carry it as int64")


def judge_check(search: Search, check: Check) -> Iterator[Objection]:
    fault, claim = negation(check.condition), f"there is no {check.code} here"
    try:
        with search.about(fault):
            point = search.find(check.facts, fault)
        if point and point.is_certain:
            yield search.refutation(check.explain(*(point[each] for each in check.values)), check, point)
        elif point:
            wording = check.explain(*map(_Shown, check.values)).text
            yield _unproved(search, check, check.facts, fault, claim, f"it may be that {wording}")
    except OutOfTime:
        yield unproved(check.op.location, claim, open_sources(fault))


@attrs.frozen
class _Shown:
    """Prints a term where a message expects a number."""

    term: Term

    def __format__(self, spec: str) -> str:
        return shown(self.term)

    def __sub__(self, other: int) -> "_Shown":
        return _Shown(minus(self.term, other))


def _unproved(
    search: Search, step: Access | Check, given: Sequence[Term], fault: Term, claim: str, *rules: str
) -> Objection:
    causes = open_sources(fault) or open_sources(*given)
    unknowns = [each for each in unknowns_in(fault) or unknowns_in(*given) if each.dtype.is_int]
    hint = ""
    if len(unknowns) == 1 and (source := source_of(unknowns[0])):
        with contextlib.suppress(OutOfTime):
            if safe := _safe_range(search, unknowns[0], (*given, fault)):
                rules = f"it holds if {shown(unknowns[0])} {safe}", *rules
        hint = "clamp or mask the index, or state its range with tensor(values=...)" if source.is_data else ""
    return unproved(step.op.location, claim, causes, *rules, hint=hint)


def _safe_range(search: Search, unknown: Term, faulty: Sequence[Term]) -> str:
    """Describes the range of values around 0 for which there is no fault."""
    clock = search.clock.part(_SECONDS_FOR_A_RANGE)

    def nearest_fault(origin: int, sign: int) -> int | None:
        distance = minus(unknown, origin) if sign > 0 else minus(origin, unknown)
        problem = search.problem((*faulty, at_most(0, distance)), clock=clock)
        return origin + sign * problem.minimise(distance) if problem.is_possible() else None

    for anchor in (0, 1):
        if (above := nearest_fault(anchor, 1)) != anchor:
            below = nearest_fault(anchor, -1)
            if above is None:
                return "" if below is None else f"is at least {below + 1}"
            if below is None and unknown.dtype.min < 0:
                return f"is at most {above - 1}"
            return f"lies in {0 if below is None else below + 1} to {above - 1}"
    return ""
