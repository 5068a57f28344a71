"""What a loop carries, as terms in the number of the trip. No loop is unrolled.

A value that moves by the same amount in each trip is known exactly. One that moves by varying amounts is known to
lie between two bounds. Of any other, only the first trip and how one trip leads to the next are known.
"""

from collections.abc import Callable, Sequence

from ascendcore.ir import Shape
from ascendcore.ir.terms import Call, Symbol, Term
from ascendcore_symbolic.algebra import (
    EXACT,
    all_of,
    any_of,
    cast,
    clamp,
    conjuncts,
    equal,
    exact,
    greatest,
    least,
    less,
    minus,
    negation,
    operands,
    plus,
    postorder,
    quotient,
    select,
    times,
    trip,
    unwidened,
    within,
)
from ascendcore_symbolic.tracer import Ctx, Terms, fresh, lanes

MAX_TRIPS = 2**64
_CARRIED = "a value that changes irregularly in the loop"
ORDERS = {"lt": (0, 1, 0), "le": (0, 1, 1), "gt": (1, 0, 0), "ge": (1, 0, 1)}
"""Each comparison as `operands[lesser] < operands[greater] + slack`."""


def this_trip(ctx: Ctx) -> Symbol:
    return trip(len(ctx.state.loops))


def steps_within(distance: Term, step: Term) -> Term:
    """How many multiples of a positive `step`, from 0 on, are less than `distance`."""
    return quotient(greatest(plus(distance, minus(step, 1)), 0), step)


def carried_values(ctx: Ctx, first: Terms, shapes: Sequence[Shape], advance: Callable[[Terms], Terms]) -> Terms:
    """The values at the start of `this_trip`, of a loop that begins with `first`."""
    if not first:
        return ()
    now = this_trip(ctx)

    def unknowns(*inputs: Term) -> Terms:
        pairs = zip(first, shapes, strict=True)
        return tuple(fresh(ctx, each.dtype, (now, *inputs), lanes(shape), _CARRIED) for each, shape in pairs)

    def rehearse(values: Terms) -> Terms:
        with ctx.state.rehearsing(ctx.op):
            return advance(values)

    def moved(start: Term, distance: Term, result: Term) -> Term:
        value = cast(plus(start, distance), start.dtype)
        if result in ctx.state.origins:
            ctx.state.origins.setdefault(value, ctx.state.origins[result])
        return value

    guesses = unknowns()
    results = rehearse(guesses)
    values, irregular = list(unknowns(*first, *results)), []
    for k, (start, guess, result) in enumerate(zip(first, guesses, results, strict=True)):
        step = _increment(result, guess)
        if step is not None and now not in step.symbols():
            values[k] = moved(start, times(now, step), result)
        elif not start.dtype.is_float:
            irregular.append(k)
    results = rehearse(tuple(values)) if irregular else ()
    for k in irregular:
        if (step := _increment(results[k], values[k])) is not None:
            values[k] = moved(first[k], bounded_sum(ctx, step, now, now, lanes(shapes[k])), results[k])
        else:
            values[k] = select(equal(now, 0), first[k], ctx.state.replace(results[k], {now: minus(now, 1)}))
    return tuple(values)


def some_term(ctx: Ctx, term: Term, over: Symbol, count: Term | int, along: Sequence[Symbol]) -> Term:
    """`term` at an unknown one of the first `count` values of `over`."""
    which = fresh(ctx, EXACT, (term, exact(count)), along)
    return ctx.state.replace(term, {over: clamp(which, 0, minus(count, 1))})


def bounded_sum(ctx: Ctx, term: Term, over: Symbol, count: Term | int, along: Sequence[Symbol]) -> Term:
    """The exact sum of `term` for the first `count` values of `over`: `count` times something between two of them."""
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
        at_least_once = ctx.state.replace(part, {now: exact(0)})
        some = fresh(
            ctx, EXACT, (at_least_once, *(s for s in part.symbols() if s != now)), (), "the length of the loop"
        )
        count = select(
            at_least_once, exact(MAX_TRIPS) if part == at_least_once else clamp(some, 1, MAX_TRIPS), exact(0)
        )
        is_made = less(now, count)
        if counted := _counted(ctx, now, part):
            is_regular, is_short_of_bound, regular_count = counted
            is_made = any_of([all_of([is_regular, is_short_of_bound]), all_of([negation(is_regular), is_made])])
            count = select(is_regular, regular_count, count)
        made.append(is_made)
        trips = least(trips, count)
    return all_of(made), trips


def _counted(ctx: Ctx, now: Symbol, condition: Term) -> tuple[Term, Term, Term] | None:
    """For a counter against a bound: whether they meet without wrapping, and then what `while_trips` gives."""
    if not isinstance(condition, Call) or condition.fn not in ORDERS or now not in condition.symbols():
        return None
    lesser, greater, slack = ORDERS[condition.fn]
    sides = [unwidened(condition.operands[k]) for k in (lesser, greater)]
    slopes = [slope for side in sides if (slope := _slope(side, now)) is not None]
    if len(slopes) < len(sides):
        return None
    starts = [ctx.state.replace(side, {now: exact(0)}) for side in sides]
    distance, step = plus(minus(starts[1], starts[0]), slack), minus(*slopes)
    count = steps_within(distance, step)
    fit = (
        within(plus(start, times(count, slope)), side.dtype.min, side.dtype.max + 1)
        for side, start, slope in zip(sides, starts, slopes, strict=True)
    )
    return all_of([less(0, step), *fit]), less(times(now, step), distance), count
