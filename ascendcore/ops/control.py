"""Control flow, and checks at run time. A hook receives each region as a `Block` that it can call."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from ascendcore.config import is_code
from ascendcore.diagnostics import require
from ascendcore.ir import Kind, OpSpec, Region, Runs, TileType, Trait, Value, Values, dtypes, inline, op, region
from ascendcore.ir.builder import current
from ascendcore.ops._rules import BOOL, require_kind, require_type
from ascendcore.ops.conversion import cast
from ascendcore.ops.elementwise import apply, where
from ascendcore.ops.shape import known


def _types(values: Sequence[Value]) -> tuple[TileType, ...]:
    return tuple(value.type for value in values)


@op(traits=Trait.BRANCH)
def branch(condition: Value, then: Region, otherwise: Region) -> tuple[TileType, ...]:
    """Runs `then` if the scalar `condition` holds and `otherwise` if not, and gives that region's results."""
    require_type("the condition", BOOL, condition)
    require(_types(then.results) == _types(otherwise.results), "both sides of a branch must give the same types")
    return _types(then.results)


@branch.fold
def _fold_branch(condition: Value, then: Region, otherwise: Region) -> Values | None:
    if (choice := known(condition)) is not None:
        return inline(then if choice else otherwise)
    pairs = list(zip(then.results, otherwise.results, strict=True))
    # A result that neither side computes needs no branch.
    is_visible = current().is_visible
    chosen = [a is b or (a.rank == 0 and is_visible(a) and is_visible(b)) for a, b in pairs]
    if not any(chosen):
        return None if then.ops or otherwise.ops or pairs else ()
    sides = (
        attrs.evolve(side, results=tuple(result for result, done in zip(side.results, chosen, strict=True) if not done))
        for side in (then, otherwise)
    )
    rest = iter(branch(condition, *sides))
    return tuple(where(condition, *pair) if done else next(rest) for pair, done in zip(pairs, chosen, strict=True))


@op(observable=True, traits=Trait.LOOP)
def while_loop(carried: Values, condition: Region, body: Region) -> tuple[TileType, ...]:
    """While `condition(*carried)` holds, sets `carried = body(*carried)`. Gives the last `carried`."""
    types = _types(carried)
    require(_types(condition.results) == (BOOL,), "a loop's condition must be one bool")
    same = _types(condition.params) == _types(body.params) == _types(body.results) == types
    require(same, "a loop must keep the types of what it carries")
    return types


@op(traits=Trait.LOOP)
def for_loop(
    start: Value, stop: Value, step: Value, carried: Values, body: Region, hints: tuple[str, ...] = ()
) -> tuple[TileType, ...]:
    """For each `i` of Python's `range(start, stop, step)`, sets `carried = body(i, *carried)`.

    Gives the last `carried`. `i` never wraps, and a step of 0 makes no trips. The `hints` are for the
    device's compiler, such as "parallel"; here the trips always run in order.
    """
    require_kind("a loop", start, Kind.INT)
    require_type("each bound of a loop", TileType(start.dtype), start, stop, step, body.params[0])
    types = _types(carried)
    require(_types(body.params[1:]) == _types(body.results) == types, "a loop must keep the types of what it carries")
    return types


@for_loop.default
def _count_trips(
    start: Value, stop: Value, step: Value, carried: Values, body: Region, hints: tuple[str, ...] = ()
) -> Values:
    rises = apply("gt", step, 0)
    low, high = where(rises, start, stop), where(rises, stop, start)
    distance = apply("sub", cast(high, dtypes.uint64), cast(low, dtypes.uint64))
    stride = cast(step, dtypes.uint64)
    stride = where(rises, stride, apply("sub", 0, stride))
    moves = apply("and", apply("lt", low, high), apply("ne", step, 0))
    trips = where(moves, apply("add", apply("div", apply("sub", distance, 1), stride), 1), 0)

    def trip(left: Value, i: Value, *values: Value) -> Values:
        return apply("sub", left, 1), apply("add", i, step), *inline(body, i, *values)

    state = (trips, start, *carried)
    more = region(lambda left, *_: [apply("ne", left, 0)], *_types(state), runs=Runs.REPEATEDLY)
    return while_loop(state, more, region(trip, *_types(state), runs=Runs.REPEATEDLY))[2:]


def carried_params(body: Region) -> Values:
    """The parameters of a loop's body that its results become in the next trip."""
    return body.params[len(body.params) - len(body.results) :]


def recarry(
    loop: OpSpec[..., Values],
    args: Mapping[str, Any],
    carried: Sequence[Value],
    decode: Callable[[Values], Values],
    advance: Callable[[Values, Values], Sequence[Value]],
) -> Values:
    """Build a loop again so that it carries other values, and return what the old one would have.

    `decode(new)` gives the old carried values. `advance(new, the old body's results)` gives the next `new`.
    """

    def rebuilt(old: Region, finish: Callable[[Values, Values], Sequence[Value]]) -> Region:
        own = len(old.params) - len(args["carried"])
        return region(
            lambda *params: finish(params[own:], inline(old, *params[:own], *decode(params[own:]))),
            *_types((*old.params[:own], *carried)),
            runs=Runs.REPEATEDLY,
        )

    changes = {"carried": tuple(carried), "body": rebuilt(args["body"], advance)}
    if loop is while_loop:
        changes["condition"] = rebuilt(args["condition"], lambda _, results: results)
    return decode(loop(**{**args, **changes}))


def _drop_invariants(loop: OpSpec[..., Values], args: Mapping[str, Any]) -> Values | None:
    initial, body = args["carried"], args["body"]
    trips = zip(initial, carried_params(body), body.results, strict=True)
    varying = [k for k, (first, param, result) in enumerate(trips) if result not in (first, param)]
    if len(varying) == len(initial):
        return None
    return recarry(
        loop,
        args,
        [initial[k] for k in varying],
        lambda new: tuple(new[varying.index(k)] if k in varying else first for k, first in enumerate(initial)),
        lambda _, results: [results[k] for k in varying],
    )


for_loop.fold_rule = lambda **args: _drop_invariants(for_loop, args)
while_loop.fold_rule = lambda **args: _drop_invariants(while_loop, args)


@op(observable=True)
def check(condition: Value, code: str, text: str, values: Values = (), hint: str = "") -> None:
    """Reports the diagnostic `code` at the first lane where `condition` is false.

    Its message is `text.format(*values)` in that lane. The values are int64, of the shape of `condition`.
    """
    require(is_code(code), f"there is no diagnostic {code!r}")
    require_type("the condition", condition.type.of(dtypes.bool_), condition)
    require_type("each value of a check", condition.type.of(dtypes.int64), *values)


@check.fold
def _fold_check(condition: Value, code: str, text: str, values: Values = (), hint: str = "") -> Values | None:
    return () if known(condition) is True else None
