"""The simplifications that the device's compiler makes and the IR does not, since they change the need for memory."""

import operator
from collections.abc import Callable, Collection, Mapping
from typing import Any

import attrs

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Value, Values, dtypes, inline
from ascendcore.ir.builder import Builder, OpenRegion, current
from ascendcore.ir.nodes import Outputs
from ascendcore.ir.rewrite import Replay
from ascendcore.passes.accumulate import fold_accumulators
from ascendcore.passes.dead_code import remove_dead_code

_ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_IDENTITIES = {"add": 0, "sub": 0, "mul": 1, "div": 1, "pow": 1}


def simplified(kernel: Kernel, ones: Collection[str]) -> Kernel:
    """The arguments named in `ones` become the constant 1. The result is for the estimate, and is not run."""
    builder, old = Builder(kernel.location, kernel), kernel.body.params
    with builder.inside(OpenRegion(param.type for param in old)) as body:
        pairs = zip(old, body.params, strict=True)
        params = [ops.constant(1, new.dtype) if kernel.names.get(param) in ones else new for param, new in pairs]
        Replay(builder, _rule).inline(kernel.body, params)
    kernel = attrs.evolve(kernel, body=body.close(), names=builder.names)
    return remove_dead_code(fold_accumulators(remove_dead_code(kernel)))


def _rule(op: Op, args: Mapping[str, Any]) -> Outputs | None:
    return _RULES[op.spec](**args) if op.spec in _RULES else None


def _binary(fn: str, lhs: Value, rhs: Value) -> Value | None:
    left, right = ops.known(lhs), ops.known(rhs)
    if lhs is rhs and fn in ("max", "min", "fmax", "fmin"):
        return lhs
    if not lhs.dtype.is_float:
        return None
    if left is not None and right is not None and fn in _ARITHMETIC:
        return ops.full(_ARITHMETIC[fn](left, right), lhs.dtype, lhs.shape)
    if right is not None and right == _IDENTITIES.get(fn):
        return lhs
    if fn in ("add", "mul") and left == _IDENTITIES[fn]:
        return rhs
    return ops.binary("mul", lhs, lhs) if fn == "pow" and right is not None else None  # no constant power costs less


def _cast(tile: Value, dtype: dtypes.DType) -> Value | None:
    """A float that is widened and narrowed again is itself."""
    inner = current().definition(tile)
    is_exact = inner and inner.spec is ops.cast and tile.dtype is dtypes.float32 and dtype.is_narrow_float
    return inner.operands[0] if inner and is_exact and inner.operands[0].dtype is dtype else None


def _for_loop(start: Value, stop: Value, step: Value, carried: Values, **args: Any) -> Values | None:
    """A loop of one trip is its body."""
    first, end, stride = map(ops.known, (start, stop, step))
    if first is None or end is None or not stride or (trips := range(int(first), int(end), int(stride)))[1:]:
        return None
    return inline(args["body"], start, *carried) if trips else carried


_RULES: dict[object, Callable[..., Outputs | None]] = {ops.binary: _binary, ops.cast: _cast, ops.for_loop: _for_loop}
