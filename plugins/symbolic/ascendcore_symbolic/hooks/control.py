"""Each region is traced once, under its path condition."""

from collections.abc import Callable

from ascendcore.backend import Block, faults
from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import Shape, TileType, Value, Values
from ascendcore.ir.terms import Constant, Term
from ascendcore_symbolic.algebra import (
    TRUE,
    all_of,
    any_of,
    at_most,
    cast,
    exact,
    less,
    minus,
    negation,
    plus,
    select,
    times,
    within,
)
from ascendcore_symbolic.induction import MAX_TRIPS, carried_values, steps_within, this_trip, while_trips
from ascendcore_symbolic.tracer import Carry, Check, Ctx, Loop, Terms, hook


def _with_registers(ctx: Ctx, values: Terms) -> Terms:
    """Appends the tracer's registers, so that branches and loops merge them like other values."""
    return *values, *ctx.state.registers.values()


def _without_registers(ctx: Ctx, state: Terms) -> Terms:
    own = len(state) - len(ctx.state.registers)
    ctx.state.registers = dict(zip(ctx.state.registers, state[own:], strict=True))
    return state[:own]


@hook
def branch(ctx: Ctx, condition: Term, then: Block, otherwise: Block) -> Terms:
    if isinstance(condition, Constant):
        return (then if condition.value else otherwise)()
    before, sides = _with_registers(ctx, ()), []
    for side, fact in ((then, condition), (otherwise, negation(condition))):
        with ctx.state.assuming(fact):
            sides.append(_with_registers(ctx, side(*_without_registers(ctx, before))))
    return _without_registers(ctx, tuple(select(condition, *pair) for pair in zip(*sides, strict=True)))


def _params(ctx: Ctx) -> Values:
    params: Values = ctx.op.args["body"].params
    return params[len(params) - len(ctx.op.args["carried"]) :]


def _in_each_trip(
    ctx: Ctx, carried: Terms, body: Callable[..., Terms], goes_on: Callable[..., Terms], trips: Term
) -> Terms:
    return carried_values(
        ctx,
        _with_registers(ctx, carried),
        (*_params(ctx), *(Value(TileType(each.dtype)) for each in ctx.state.registers.values())),
        lambda state: _with_registers(ctx, body(*_without_registers(ctx, state))),
        lambda state: all_of(goes_on(*_without_registers(ctx, state))),
        trips,
    )


def _record_trip(ctx: Ctx, first: Terms, results: Terms) -> None:
    for param, *values in zip(_params(ctx), first, results, strict=True):
        ctx.state.record(Carry, ctx.op, param.shape, param, tuple(values))


def _after(ctx: Ctx, state: Terms, trips: Term) -> Terms:
    return _without_registers(ctx, tuple(ctx.state.replace(value, {this_trip(ctx): trips}) for value in state))


@hook
def for_loop(ctx: Ctx, start: Term, stop: Term, step: Term, carried: Terms, body: Block) -> Terms:
    now = this_trip(ctx)
    position = plus(start, times(now, step))
    index, rises, falls = cast(position, start.dtype), less(0, step), less(step, 0)
    is_made = any_of([all_of([rises, less(position, stop)]), all_of([falls, less(stop, position)])])
    downward = select(falls, steps_within(minus(start, stop), minus(0, step)), exact(0))
    trips = select(rises, steps_within(minus(stop, start), exact(step)), downward)
    ctx.state.record(Loop, ctx.op, (), (start, stop, step), trips)
    state = _in_each_trip(
        ctx, carried, lambda *values: body(index, *values), lambda *_: (at_most(0, now), is_made), trips
    )
    with ctx.state.assuming(within(now, 0, MAX_TRIPS), is_made, loop=ctx.op):
        _record_trip(ctx, carried, body(index, *_without_registers(ctx, state)))
    return _after(ctx, state, trips)


@hook
def while_loop(ctx: Ctx, carried: Terms, condition: Block, body: Block) -> Terms:
    now = this_trip(ctx)
    state = _in_each_trip(ctx, carried, body, lambda *values: (at_most(0, now), *condition(*values)), exact(MAX_TRIPS))
    with ctx.state.dry_run(ctx.op):
        (goes_on,) = condition(*_without_registers(ctx, state))
    is_made, trips = while_trips(ctx, now, goes_on)
    ctx.state.record(Loop, ctx.op, (), (), trips)
    with ctx.state.assuming(within(now, 0, MAX_TRIPS), loop=ctx.op):
        with ctx.state.assuming(at_most(now, trips)):
            (goes_on,) = condition(*_without_registers(ctx, state))
        with ctx.state.assuming(is_made, goes_on):
            _record_trip(ctx, carried, body(*_without_registers(ctx, state)))
    return _after(ctx, state, trips)


@hook
def check(ctx: Ctx, condition: Term, values: Terms) -> None:
    op = ctx.op
    shape, code = op.args["condition"].shape, op.args["code"]
    ctx.state.record(Check, op, shape, condition, code, values, lambda *numbers: faults.failed_check(op, numbers))


def check_bounds(ctx: Ctx, shape: Shape, is_inside: Term, explain: Callable[..., Diagnostic], *values: Term) -> None:
    if is_inside != TRUE:
        ctx.state.record(Check, ctx.op, shape, is_inside, "out-of-bounds", values, explain)
