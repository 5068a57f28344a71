"""Induction variable analysis: loop-carried values as terms in the trip number, without unrolling.

A value with a constant increment gets a closed form. A value with a varying increment gets a lower and an upper
bound. Any other value is a `Recurrence`.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence

from ascendcore.ir import Values
from ascendcore.ir.terms import Call, Symbol, Term
from ascendcore_symbolic.algebra import (
    EXACT,
    TRUE,
    all_of,
    any_of,
    at_most,
    cast,
    clamp,
    conjuncts,
    equal,
    exact,
    greatest,
    least,
    less,
    lineage,
    minus,
    negation,
    operands,
    plus,
    postorder,
    quotient,
    remainder,
    select,
    source_of,
    sources,
    times,
    trip,
    unwidened,
    within,
)
from ascendcore_symbolic.recurrences import (
    MAX_FOLLOWED,
    Prefix,
    Recurrence,
    bounded,
    confined,
    constant_prefixes,
    unrolled,
)
from ascendcore_symbolic.tracer import Ctx, Terms, fresh, lanes

MAX_TRIPS = 2**64
_CARRIED = "a value that changes irregularly in the loop"
ORDERS = {"lt": (0, 1, 0), "le": (0, 1, 1), "gt": (1, 0, 0), "ge": (1, 0, 1), "ne": (0, 1, 0)}
"""Each comparison as `operands[lesser] < operands[greater] + slack`. For `ne`, a falling counter swaps the two."""


def this_trip(ctx: Ctx) -> Symbol:
    return trip(len(ctx.state.loops))


def steps_within(distance: Term, step: Term) -> Term:
    """How many multiples of a positive `step`, from 0 on, are less than `distance`."""
    return quotient(greatest(plus(distance, minus(step, 1)), 0), step)


def carried_values(
    ctx: Ctx,
    first: Terms,
    params: Values,
    advance: Callable[[Terms], Terms],
    goes_on: Callable[[Terms], Term],
    trips: Term,
) -> Terms:
    """The values of `params` at the start of `this_trip`, in a loop from `first` with at most `trips` trips."""
    if not first:
        return ()
    now = this_trip(ctx)

    def unknown(k: int, *inputs: Term) -> Term:
        return fresh(ctx, first[k].dtype, inputs, (now, *lanes(params[k].shape)), _CARRIED, params[k])

    def advance_dry(values: Sequence[Term]) -> Terms:
        with ctx.state.dry_run(ctx.op):
            return advance(tuple(values))

    def moved(start: Term, distance: Term, result: Term) -> Term:
        return ctx.state.computed(cast(plus(start, distance), start.dtype), ctx.state.origins.get(result, ctx.op))

    guesses = [unknown(k) for k in range(len(first))]
    results, values, irregular = advance_dry(guesses), [], []
    for k, (start, guess, result) in enumerate(zip(first, guesses, results, strict=True)):
        if (step := _increment(result, guess)) is not None and now not in step.symbols():
            values.append(moved(start, times(now, step), result))
        else:
            values.append(
                unknown(k, *(each[j] for j in _dependencies(k, guesses, results) for each in (first, results)))
            )
            irregular += [k] * (not start.dtype.is_float)
    if not irregular:
        return tuple(values)
    results = advance_dry(values)
    recurrences = {Recurrence(first[k], values[k], results[k], params[k].shape): k for k in irregular}
    if known := unrolled(ctx.state, list(recurrences), now, trips):
        return _updated(values, {recurrences[each]: value for each, value in known.items()})
    followed, unbounded, unknowns = constant_prefixes(list(recurrences)), [], tuple(values)
    few = {} if all(prefix.period for prefix in followed.values()) else confined(list(recurrences))
    for each, k in recurrences.items():
        if followed[each].period:
            continue
        if (step := _increment(each.result, each.value)) is not None:
            values[k] = moved(each.first, _sum_so_far(ctx, step, now, lanes(each.shape)), each.result)
        elif not any(source.carried in params for source in sources(each.result)):
            values[k] = ctx.state.replace(each.result, {now: minus(now, 1)})
        elif each in few:
            values[k] = few[each]
        else:
            unbounded.append(each)
    if unbounded:
        with ctx.state.dry_run(ctx.op):
            is_made = goes_on(unknowns)
        for each, value in bounded(ctx.state, unbounded, is_made).items():
            values[recurrences[each]] = value
    return _updated(values, {k: followed[each].at(now, values[k]) for each, k in recurrences.items()})


def _updated(values: Sequence[Term], changes: Mapping[int, Term]) -> Terms:
    return tuple(changes.get(k, value) for k, value in enumerate(values))


def _sum_so_far(ctx: Ctx, step: Term, now: Symbol, along: Sequence[Symbol]) -> Term:
    """The sum of `step` over earlier trips. It is exact while the steps are constants, as under `if i > 0`."""
    steps = (ctx.state.replace(step, {now: exact(count)}) for count in range(MAX_FOLLOWED))
    sums = itertools.accumulate(itertools.takewhile(lambda each: not each.symbols(), steps), plus, initial=exact(0))
    return Prefix(list(sums), 0).at(now, bounded_sum(ctx, step, now, now, (now, *along)))


def _dependencies(k: int, values: Sequence[Term], results: Terms) -> list[int]:
    """`k`, and the positions of the carried values that the `k`th depends on, directly or not."""
    found = [k]
    for each in found:
        used = lineage(results[each])
        found += (j for j, value in enumerate(values) if j not in found and source_of(value) in used)
    return found


def some_term(ctx: Ctx, term: Term, over: Symbol, count: Term | int, along: Sequence[Symbol]) -> Term:
    """`term` at an unknown one of the first `count` values of `over`."""
    which = fresh(ctx, EXACT, (term, exact(count)), along)
    return ctx.state.replace(term, {over: clamp(which, 0, minus(count, 1))})


def bounded_sum(ctx: Ctx, term: Term, over: Symbol, count: Term | int, along: Sequence[Symbol]) -> Term:
    """The sum of `term` over the first `count` values of `over`, bounded by `count` times two of the summands."""
    if over not in term.symbols():
        return times(count, term)
    low, high = (times(count, some_term(ctx, term, over, count, along)) for _ in range(2))
    return clamp(fresh(ctx, EXACT, (term, exact(count)), along), low, high)


def _keeps_low_bits(term: Call) -> bool:
    return term.fn == "cast" and term.operands[0].dtype.bits >= term.dtype.bits


def _increment(result: Term, value: Term) -> Term | None:
    """A `step` for which `result` is `value + step`, wrapped to their type."""
    if not value.dtype.is_int:
        return None
    steps: dict[Term, Term] = {value: exact(0)}
    mark = operands(value)[0]
    for term in postorder([result], steps, lambda each: operands(each) if mark in each.symbols() else ()):
        if not isinstance(term, Call) or term.dtype.bits < value.dtype.bits:
            continue
        match term.fn, term.operands:
            case "cast", (a,) if a in steps:
                steps[term] = steps[a]
            case "add", (a, b) if a in steps:
                steps[term] = plus(steps[a], b)
            case "add", (a, b) if b in steps:
                steps[term] = plus(steps[b], a)
            case "sub", (a, b) if a in steps:
                steps[term] = minus(steps[a], b)
            case "select", (condition, a, b) if a in steps and b in steps:
                steps[term] = select(condition, steps[a], steps[b])
    return steps.get(result)


def _slope(whole: Term, now: Symbol) -> Term | None:
    """A `slope` for which `whole` is its value in the first trip plus `now * slope`, wrapped to its type."""
    slopes: dict[Term, Term] = {now: exact(1)}
    for term in postorder([whole], slopes, lambda each: operands(each) if now in each.symbols() else ()):
        moving = [part for part in operands(term) if now in part.symbols()]
        if not moving:
            slopes[term] = exact(0)
        elif not isinstance(term, Call) or any(part not in slopes for part in term.operands):
            return None
        elif _keeps_low_bits(term):
            slopes[term] = slopes[moving[0]]
        elif term.fn in ("add", "sub"):
            slopes[term] = (plus if term.fn == "add" else minus)(*(slopes[part] for part in term.operands))
        elif term.fn == "mul" and len(moving) == 1:
            slopes[term] = times(slopes[moving[0]], term.operands[term.operands[0] == moving[0]])
        else:
            return None
    return slopes[whole]


def while_trips(ctx: Ctx, now: Symbol, condition: Term) -> tuple[Term, Term]:
    """Whether trip `now` is made, and how many are, by a loop that goes on while `condition` holds."""
    made: list[Term] = []
    trips = exact(MAX_TRIPS)
    for part in conjuncts(condition):
        count = _first_failure(ctx, now, part)
        is_made = less(now, count)
        if counted := _counted(ctx, now, part):
            is_regular, is_short_of_bound, regular_count = counted
            is_made = any_of([all_of([is_regular, is_short_of_bound]), all_of([negation(is_regular), is_made])])
            count = select(is_regular, regular_count, count)
        made.append(is_made)
        trips = least(trips, count)
    return all_of(made), trips


def _first_failure(ctx: Ctx, now: Symbol, condition: Term) -> Term:
    """The first trip in which `condition` is false."""
    for count in range(MAX_FOLLOWED):
        holds = ctx.state.replace(condition, {now: exact(count)})
        if holds != TRUE:
            break
    some = fresh(ctx, EXACT, [condition], (), "the length of the loop")
    return select(holds, exact(MAX_TRIPS) if holds == condition else clamp(some, count + 1, MAX_TRIPS), exact(count))


def _counted(ctx: Ctx, now: Symbol, condition: Term) -> tuple[Term, Term, Term] | None:
    """For `counter < bound` and the like: whether the loop ends without overflow, then the results of `while_trips`."""
    if not isinstance(condition, Call) or condition.fn not in ORDERS or now not in condition.symbols():
        return None
    lesser, greater, slack = ORDERS[condition.fn]
    sides = [unwidened(condition.operands[k]) for k in (lesser, greater)]
    slopes = [slope for side in sides if (slope := _slope(side, now)) is not None]
    if len(slopes) < len(sides):
        return None
    starts = [ctx.state.replace(side, {now: exact(0)}) for side in sides]
    distance, step = plus(minus(starts[1], starts[0]), slack), minus(*slopes)
    hits = TRUE
    if condition.fn == "ne":
        distance, step = (select(less(step, 0), minus(0, each), each) for each in (distance, step))
        hits = all_of([at_most(0, distance), equal(remainder(distance, step), 0)])
    count = steps_within(distance, step)
    fit = (
        within(plus(start, times(count, slope)), side.dtype.min, side.dtype.max + 1)
        for side, start, slope in zip(sides, starts, slopes, strict=True)
    )
    return all_of([less(0, step), hits, *fit]), less(times(now, step), distance), count
