"""`int-overflow`: 32-bit arithmetic wraps, and an address is not what 64-bit arithmetic would have made it.

What a lane has lost is a multiple of 2**32. Its mark holds that, and in the low bits the op that wrapped.
An op that cuts a value down to a small range clears the mark, since that is how a hash ends.
"""

from collections.abc import Callable

import numpy as np

from ascendcore import ops
from ascendcore.diagnostics import Diagnostic, Location
from ascendcore.ir import DType, Op, Value, terms
from ascendcore_numpy.batch import Array, Arrays, Ctx, Wrapping, at, expand, first_true, per_launch
from ascendcore_numpy.check import hook, wrapper
from ascendcore_numpy.events import Access
from ascendcore_numpy.shadows import shadowed, shadows

_NAME = "int-overflow"
_LOW = 2**32 - 1
_CLEAN = np.zeros((), np.int64)

_RING: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "shl": np.left_shift,
}
_TOTALS: dict[str, np.ufunc] = {"add": np.add, "min": np.minimum, "max": np.maximum}
_NOUNS = {"add": "sum", "sub": "difference", "mul": "product", "shl": "shift"}
_HASH_SHIFT = 16
_KEEPS_MARK: dict[str, Callable[[Array, Array], Array | bool]] = {
    "min": lambda lhs, rhs: np.minimum(_exact(lhs), _exact(rhs)) != np.minimum(lhs, rhs),
    "max": lambda lhs, rhs: np.maximum(_exact(lhs), _exact(rhs)) != np.maximum(lhs, rhs),
    "div": lambda lhs, rhs: lhs.dtype.kind == "i",
    "shr": lambda lhs, rhs: (rhs < _HASH_SHIFT) & ((lhs < 0) | (lhs.dtype == np.int32)),
    "and": lambda lhs, rhs: ((lhs < 0) & (_marks(lhs) == 0)) | ((rhs < 0) & (_marks(rhs) == 0)),  # as in x & ~15
    "or": lambda lhs, rhs: True,
}
"""For the other ops of index arithmetic, the lanes in which a wrapped operand makes a wrong result."""


def _culprits(_: Ctx) -> dict[Op, int]:
    return {}


def _marks(array: Array) -> Array:
    return shadows(array).get(_NAME, _CLEAN)


def _any_mark(array: Array) -> Array:
    marks = _marks(array)
    return np.asarray(marks.max() or marks.min())


def _exact(array: Array) -> Array:
    return array.astype(np.int64) + (_marks(array) & ~_LOW)


def _compared(ctx: Ctx, result: Array, exact: Array, inherited: Array) -> Array:
    """`result`, marked where it is not `exact`. The first op to wrap keeps the blame."""
    culprits = per_launch(ctx, _culprits)
    blamed = np.where(inherited, inherited & _LOW, culprits.setdefault(ctx.op, len(culprits) + 1))
    lost = (exact - result.astype(np.int64)) & ~_LOW
    return shadowed(result, {_NAME: np.where(lost, lost | blamed, 0)})


def _ends(array: Array) -> tuple[int, ...]:
    return (array.item(),) if array.size == 1 else (int(array.min()), int(array.max()))


def _may_wrap(fn: str, dtype: DType, lhs: Array, rhs: Array) -> bool:
    others = _ends(rhs)
    return any(not dtype.min <= terms.ARITHMETIC[fn](a, b) <= dtype.max for a in _ends(lhs) for b in others)


def _is_remainder(ctx: Ctx) -> bool:
    """Whether the op is the subtraction of `h - h // n * n`."""

    def operands(fn: str, value: Value) -> tuple[Value, ...]:
        op = ctx.walker.liveness.definition(value)
        return op.operands if op and op.spec is ops.binary and op.args["fn"] == fn else ()

    if not (difference := operands("sub", ctx.op.result)) or not (factors := operands("mul", difference[1])):
        return False
    return any(operands("div", quotient) == (difference[0], n) for quotient, n in (factors, factors[::-1]))


@wrapper
def binary(ctx: Ctx, fn: str, lhs: Array, rhs: Array) -> Wrapping[Array]:
    result = yield
    if result.dtype.kind not in "iu" or result.itemsize < 4:
        return result
    left, right = _marks(lhs), _marks(rhs)
    is_marked = left is not _CLEAN or right is not _CLEAN
    if is_marked and _is_remainder(ctx):
        return result
    if fn in _RING and (is_marked or (result.itemsize == 4 and _may_wrap(fn, ctx.op.result.dtype, lhs, rhs))):
        return _compared(ctx, result, _RING[fn](_exact(lhs), _exact(rhs)), np.where(left, left, right))
    if is_marked and fn in _KEEPS_MARK:
        return shadowed(result, {_NAME: np.where(left, left, right) * _KEEPS_MARK[fn](lhs, rhs)})
    return result


@wrapper
def unary(ctx: Ctx, fn: str, tile: Array) -> Wrapping[Array]:
    result = yield
    marks = _marks(tile)
    if fn != "not" or marks is _CLEAN:
        return result
    lost = marks & ~_LOW  # ~x is a constant less x, so it gains what x lost
    return _compared(ctx, result, result.astype(np.int64) - lost, marks)


@wrapper
def cast(ctx: Ctx, tile: Array, dtype: DType) -> Wrapping[Array]:
    result = yield
    if tile.dtype.kind not in "iu" or result.dtype.kind not in "iu" or result.itemsize < 4:
        return result
    marks = _marks(tile)
    if result.itemsize < tile.itemsize:
        return _compared(ctx, result, _exact(tile), marks)
    # A change of sign alone is meant, and may even undo a wrap.
    if marks is _CLEAN:
        return result
    return _compared(ctx, result, np.where(marks, _exact(tile), result.astype(np.int64)), marks)


def _totalled(ctx: Ctx, fn: str, tile: Array, result: Array, total: Callable[[np.ufunc, Array], Array]) -> Array:
    may_wrap = fn == "add" and tile.dtype.kind in "iu" and tile.itemsize == 4
    if fn not in _TOTALS or not (may_wrap or _marks(tile) is not _CLEAN):
        return result
    exact = total(_TOTALS[fn], expand(_exact(tile), ctx.op.args["tile"].shape))
    if fn == "add":
        return _compared(ctx, result, exact, _any_mark(tile))
    return shadowed(result, {_NAME: _any_mark(tile) * (exact != result.astype(np.int64))})


@wrapper
def reduce(ctx: Ctx, fn: str, tile: Array, axis: int) -> Wrapping[Array]:
    return _totalled(ctx, fn, tile, (yield), lambda combine, exact: combine.reduce(exact, axis + 1))


@wrapper
def scan(ctx: Ctx, fn: str, tile: Array, axis: int) -> Wrapping[Array]:
    return _totalled(ctx, fn, tile, (yield), lambda combine, exact: combine.accumulate(exact, axis + 1))


@wrapper
def sort(tile: Array) -> Wrapping[Array]:
    result = yield
    if _marks(tile) is _CLEAN:
        return result
    lanes, marks = np.broadcast_arrays(tile, _marks(tile))
    return shadowed(result, {_NAME: np.take_along_axis(marks, lanes.argsort(), -1)})


def _wrap(ctx: Ctx, mark: int, goal: str, use: str, location: Location) -> Diagnostic:
    op = list(per_launch(ctx, _culprits))[(mark & _LOW) - 1]
    text = f"this {_NOUNS.get(op.args.get('fn', ''), 'conversion')} wraps in {op.result.dtype}, on its way to {goal}"
    hint = "widen an operand before the arithmetic, as in tl.program_id(0).to(tl.int64) * stride"
    return Diagnostic(_NAME, text, op.location, hint, details=(use,), related=(location,))


@hook
def access(access: Access) -> None:
    marks = access.marks("offsets").get(_NAME)
    if marks is not None and (lane := access.first_live(marks)):
        use = f"the {access.kind} at line {access.location.line} gets offset {access.offset(lane)}"
        use += f" of {access.buffer.name!r}"
        access.report(_wrap(access.ctx, at(marks, lane), "an address", use, access.location), lane)


@hook
def decide(ctx: Ctx, scalars: Arrays) -> None:
    """A loop's start hands its mark to the index. Its step decides which addresses there are at all."""
    if ctx.op.spec is not ops.for_loop or scalars[0].itemsize != 4:
        return None
    if (marks := _marks(scalars[2])) is not _CLEAN:
        row = first_true(marks != 0)
        use = f"the loop at line {ctx.location.line} gets the step {at(scalars[2], row)}"
        return ctx.state.report(_wrap(ctx, at(marks, row), "the step of a loop", use, ctx.location), row[0])
    dtype, (start, stop, step) = ctx.op.args["start"].dtype, (each.astype(np.int64) for each in scalars)
    trips = np.maximum(-((start - stop) // np.where(step, step, 1)), 0)
    end = start + trips * step
    if (wraps := (end < dtype.min) | (end > dtype.max)).any():
        row = first_true(wraps)
        text = f"the index of this loop wraps in {dtype} after its last trip, so the device does not stop there"
        use = f"it goes from {at(end - step, row)} by {at(step, row)}, to end at {at(stop, row)}"
        ctx.state.report(Diagnostic(_NAME, text, ctx.location, "give range an int64 bound", details=(use,)), row[0])
    return None
