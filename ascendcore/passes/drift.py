"""Strength reduction: a loop that adds a scalar to a whole integer tile carries only that scalar, the *drift*.

`pointers += step` in a loop becomes `origin + drift`, which the affine analysis can read.
"""

from collections.abc import Callable, Mapping
from typing import Any

import attrs

from ascendcore import ops
from ascendcore.ir import Kernel, Op, OpSpec, Region, Value, Values, inline, region
from ascendcore.ir.builder import current
from ascendcore.ir.nodes import Outputs
from ascendcore.ir.rewrite import rewrite
from ascendcore.ops import apply, constant, uniform
from ascendcore.ops.control import recarry


def carry_drifts(kernel: Kernel, *, is_faithful: bool = False) -> Kernel:
    """With `is_faithful` only 64-bit tiles change, so that a narrower sum wraps in the op that the user wrote."""

    def may_drift(value: Value) -> bool:
        return value.rank > 0 and value.dtype.is_int and (value.dtype.bits == 64 or not is_faithful)

    def rule(op: Op, args: Mapping[str, Any]) -> Outputs | None:
        spec = op.spec
        if spec is ops.binary:
            return _merge(**args) if may_drift(op.result) else None
        if spec is ops.branch:
            return _through_branch(may_drift, **args)
        return _through_loop(may_drift, spec, args) if spec in (ops.for_loop, ops.while_loop) else None

    joined = (result for op in kernel.body.walk() if op.regions for result in op.results)
    return rewrite(kernel, rule) if any(map(may_drift, joined)) else kernel


def _split(tile: Value) -> tuple[Value, Value]:
    """A tile and a scalar whose sum is `tile`."""
    source = current().definition(tile)
    if source and source.spec is ops.binary and source.args["fn"] == "add" and (drift := uniform(source.args["rhs"])):
        return source.args["lhs"], drift
    return tile, constant(0, tile.dtype)


def _shift(tile: Value, step: Value, fn: str = "add") -> Value:
    origin, drift = _split(tile)
    return apply("add", origin, apply(fn, drift, step))


def _merge(fn: str, lhs: Value, rhs: Value) -> Value | None:
    if fn not in ("add", "sub"):
        return None
    if step := uniform(rhs):
        return _shift(lhs, step, fn)
    step = uniform(lhs)
    return _shift(rhs, step) if step and fn == "add" else None


def _through_branch(
    may_drift: Callable[[Value], bool], condition: Value, then: Region, otherwise: Region
) -> Values | None:
    origins = {
        k: _split(a)[0]
        for k, (a, b) in enumerate(zip(then.results, otherwise.results, strict=True))
        if may_drift(a) and _split(a)[0] is _split(b)[0]
    }
    if not origins:
        return None

    def drifts(side: Region) -> Region:
        results = tuple(_split(result)[1] if k in origins else result for k, result in enumerate(side.results))
        return region(lambda: inline(attrs.evolve(side, results=results)))

    results = ops.branch(condition, drifts(then), drifts(otherwise))
    return tuple(_shift(origins[k], result) if k in origins else result for k, result in enumerate(results))


def _through_loop(
    may_drift: Callable[[Value], bool], loop: OpSpec[..., Values], args: Mapping[str, Any]
) -> Values | None:
    initial: Values = args["carried"]
    body: Region = args["body"]
    steps = {
        k: _split(result)[1]
        for k, (param, result) in enumerate(zip(ops.carried_params(body), body.results, strict=True))
        if may_drift(param) and _split(result)[0] is param
    }
    if not steps:
        return None
    stepping = attrs.evolve(body, results=tuple(steps.get(k, result) for k, result in enumerate(body.results)))
    return recarry(
        loop,
        {**args, "body": stepping},
        [constant(0, first.dtype) if k in steps else first for k, first in enumerate(initial)],
        lambda new: tuple(_shift(initial[k], value) if k in steps else value for k, value in enumerate(new)),
        lambda new, results: [apply("add", new[k], value) if k in steps else value for k, value in enumerate(results)],
    )
