"""Loop-carried integers without a closed form: their first values, their cycles and their invariant bounds."""

import itertools
import math
from collections.abc import Sequence

import attrs

from ascendcore.ir import Shape
from ascendcore.ir.terms import Constant, Symbol, Term
from ascendcore_symbolic.algebra import (
    at_most,
    cast,
    clamp,
    equal,
    exact,
    greatest,
    least,
    negation,
    remainder,
    select,
    substitution,
    unknowns_in,
)
from ascendcore_symbolic.intervals import Intervals
from ascendcore_symbolic.solver import Problem
from ascendcore_symbolic.tracer import Tracer

MAX_FOLLOWED = 64
"""For how many trips constants are followed."""
_MAX_UNROLLED = 8
_MAX_WIDTH = 8
_SECONDS_FOR_BOUNDS = 2.0


@attrs.frozen(eq=False)
class Recurrence:
    first: Term
    value: Term
    """The unknown for its value at the start of a trip."""
    result: Term
    shape: Shape


@attrs.frozen
class Prefix:
    """The values in the first trips. If `period` is not 0, the last `period` values repeat for ever."""

    values: Sequence[Term]
    period: int

    def at(self, now: Symbol, later: Term) -> Term:
        lead = len(self.values) - self.period
        cycle = self.values[lead:]
        for k, value in enumerate(cycle):
            later = select(equal(remainder(now, self.period), (lead + k) % self.period), value, later) if k else value
        for k in reversed(range(lead)):
            later = select(equal(now, k), self.values[k], later)
        return later


def constant_prefixes(recurrences: Sequence[Recurrence]) -> dict[Recurrence, Prefix]:
    """Evaluates each recurrence while it stays constant, as a flag or the state of a queue does."""
    states = [{each: each.first for each in recurrences if isinstance(each.first, Constant)}]
    period = 0
    while len(states) < MAX_FOLLOWED and not period:
        known = states[-1]
        new = substitution((each.result for each in known), {each.value: value for each, value in known.items()})
        state = {each: value for each in known if isinstance(value := new[each.result], Constant)}
        if state in states:
            period = len(states) - states.index(state)
        else:
            states.append(dict(state))
    return {
        each: Prefix([state[each] for state in states if each in state] or [each.first], period * (each in states[-1]))
        for each in recurrences
    }


def unrolled(tracer: Tracer, recurrences: Sequence[Recurrence], now: Symbol, trips: Term) -> dict[Recurrence, Term]:
    """Exact values, if the loop is short and they depend on no other unknown. Otherwise empty."""
    is_closed = {each.value for each in recurrences}.issuperset(unknowns_in(*(each.result for each in recurrences)))
    if not (is_closed and isinstance(trips, Constant) and trips.value <= _MAX_UNROLLED):
        return {}
    states = [{each.value: each.first for each in recurrences}]
    for count in range(trips.value):
        known = states[-1] | {now: exact(count)}
        states.append({each.value: tracer.replace(each.result, known) for each in recurrences})
    *made, last = states
    return {each: Prefix([state[each.value] for state in made], 0).at(now, last[each.value]) for each in recurrences}


def confined(recurrences: Sequence[Recurrence]) -> dict[Recurrence, Term]:
    """The recurrences that stay in a small range on every path, each clamped to its range."""
    spans = {
        each: (each.first.value,) * 2 for each in recurrences if isinstance(each.first, Constant) and not each.shape
    }
    before = None
    while spans != before:
        before = dict(spans)
        for state in itertools.product(*(range(low, high + 1) for low, high in before.values())):
            values: dict[Term, Term] = {
                each.value: Constant(each.value.dtype, k) for each, k in zip(before, state, strict=True)
            }
            new, intervals = substitution((each.result for each in before), values), Intervals(())
            for each in before:
                ends = (*spans[each], *intervals[new[each.result]])
                spans[each] = min(ends), max(ends)
        widths = {each: high - low + 1 for each, (low, high) in spans.items()}
        while widths and (max(widths.values()) > _MAX_WIDTH or math.prod(widths.values()) > MAX_FOLLOWED):
            widest = max(widths, key=widths.__getitem__)
            del widths[widest], spans[widest]
    return {each: each.first if low == high else clamp(each.value, low, high) for each, (low, high) in spans.items()}


@attrs.frozen(eq=False)
class _Bound:
    of: Recurrence
    limit: Term
    is_upper: bool

    def holds(self, term: Term) -> Term:
        return at_most(term, self.limit) if self.is_upper else at_most(self.limit, term)


def bounded(tracer: Tracer, recurrences: Sequence[Recurrence], is_made: Term) -> dict[Recurrence, Term]:
    """Clamps each value to the candidate bounds that are inductive invariants (the Houdini algorithm)."""
    clock = tracer.clock.part(_SECONDS_FOR_BOUNDS)

    def facts(each: Recurrence) -> tuple[Term, ...]:
        return *tracer.scene.facts, *tracer.facts(each.shape)

    def may_break(bound: _Bound, term: Term, *given: Term) -> bool:
        return not Problem((*facts(bound.of), *given, negation(bound.holds(term))), clock).is_excluded()

    guesses = [
        _Bound(each, limit, is_upper)
        for each in recurrences
        for limit, is_upper in _guesses(each, recurrences, facts(each))
    ]
    kept, count = [bound for bound in guesses if not may_break(bound, bound.of.first)], None
    while count != len(kept):
        count = len(kept)
        for bound in list(kept):
            # A lane of another shape may be past the end of that tile, where nothing is known.
            given = (each.holds(each.of.value) for each in kept if each.of.shape in ((), bound.of.shape))
            if may_break(bound, bound.of.result, is_made, *given):
                kept.remove(bound)
    values = {each: exact(each.value) for each in recurrences}
    for bound in kept:
        values[bound.of] = (least if bound.is_upper else greatest)(values[bound.of], bound.limit)
    return {each: cast(value, each.value.dtype) for each, value in values.items()}


def _guesses(each: Recurrence, others: Sequence[Recurrence], facts: Sequence[Term]) -> list[tuple[Term, bool]]:
    intervals = Intervals(facts)
    ends = (*intervals[each.first], *intervals[each.result])
    firsts = [exact(other.first) for other in others if other.shape in ((), each.shape)]
    lower, upper = (exact(0), exact(min(ends)), *firsts), (exact(max(ends)), *firsts)
    dtype = each.value.dtype
    guesses = [(limit, False) for limit in lower if not limit.is_constant(dtype.min)]
    return list(dict.fromkeys(guesses + [(limit, True) for limit in upper if not limit.is_constant(dtype.max)]))
