from collections.abc import Callable
from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Array, Case
from ascendcore.conformance.cases import Cases, in_numpy
from ascendcore.conformance.samples import small_values
from ascendcore.ir import Runs, TileType, Value, Values, dtypes, region
from ascendcore.ops.elementwise import BINARY
from ascendcore.ops.reduce import REDUCTIONS

_NAN, _INF = np.nan, np.inf
_SPECIAL = np.array([[1, _NAN, 3, 3], [_NAN] * 4, [_INF, 2, -_INF, -_INF], [_NAN, 5, 4, _NAN]], np.float32)


def reduce() -> Cases:
    for fn in REDUCTIONS:
        for dtype in (dtypes.bool_, dtypes.int8, dtypes.uint64, dtypes.float32):
            if dtype.kind in BINARY[fn]:
                x = small_values(dtype, (3, 5))
                build = partial(ops.reduce, fn, axis=1)
                yield Case(f"{fn} {dtype}", build, [x], in_numpy(fn).reduce(x, 1, x.dtype), ulps=0)
    for shape, axis in (((1,), 0), ((131,), 0), ((5, 33), 0), ((3, 70), 1), ((3, 4, 5), 1)):
        x = small_values(dtypes.float32, shape)
        yield Case(f"add along {axis} of {shape}", partial(ops.reduce, "add", axis=axis), [x], x.sum(axis), ulps=0)
    for fn, start in (("add", 0), ("min", _INF), ("max", -_INF), ("fmin", _INF), ("fmax", -_INF)):
        expected = in_numpy(fn).reduce(_SPECIAL, 1, initial=start)
        yield Case(f"{fn} with NaN", partial(ops.reduce, fn, axis=1), [_SPECIAL], expected)
    x = np.array([2048, *[1] * 6], np.float16)
    yield Case("add float16 rounds once", partial(ops.reduce, "add", axis=0), [x], np.float16(2054))


def arg_reduce() -> Cases:
    for fn, first in (("min", np.argmin), ("max", np.argmax)):
        for dtype, axis in ((dtypes.int32, 0), (dtypes.uint8, 1), (dtypes.float16, 1)):
            x = small_values(dtype, (21, 37))
            yield Case(f"{fn} {dtype}", partial(ops.arg_reduce, fn, axis=axis), [x], first(x, axis).astype(np.int32))
    for fn, expected in (("min", [0, 0, 2, 2]), ("max", [2, 0, 0, 1])):
        yield Case(f"{fn} with NaN", partial(ops.arg_reduce, fn, axis=1), [_SPECIAL], np.array(expected, np.int32))


def histogram() -> Cases:
    x = np.append(small_values(dtypes.int64, (70,)), [2**32, -(2**63)])
    for bins in (1, 6, 20):
        counts = np.array([np.sum(x == each) for each in range(bins)], np.int32)
        yield Case(f"{bins} bins", partial(ops.histogram, bins=bins), [x], counts)


def _compose(a: Value, b: Value, c: Value, d: Value) -> Values:
    return ops.apply("mul", a, c), ops.apply("add", ops.apply("mul", b, c), d)


def _composing(op: Callable[..., Values], axis: int, *tiles: Value) -> Values:
    return op(tiles, axis, region(_compose, *[TileType(dtypes.int32)] * 4, runs=Runs.REPEATEDLY))


def compositions(op: Callable[..., Values], finish: Callable[[Array, int], Array]) -> list[Case]:
    """Each lane is a map `x * a + b`. Composing them is associative, and wrong in any other order."""
    made = []
    for shape, axis in (((1,), 0), ((37,), 0), ((5, 3), 0), ((2, 6, 3), 1), ((4, 16), 1)):
        a, b = small_values(dtypes.int32, shape) | 1, small_values(dtypes.int32, shape, seed=1)
        slopes, heights = (np.moveaxis(each, axis, 0).copy() for each in (a, b))
        for k in range(1, shape[axis]):
            slopes[k], heights[k] = slopes[k - 1] * slopes[k], heights[k - 1] * slopes[k] + heights[k]
        expected = [finish(each, axis) for each in (slopes, heights)]
        made.append(Case(f"along {axis} of {shape}", partial(_composing, op, axis), [a, b], expected))
    return made


def reduce_with() -> Cases:
    yield from compositions(ops.reduce_with, lambda running, _: running[-1])
