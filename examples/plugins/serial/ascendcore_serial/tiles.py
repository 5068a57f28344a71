"""The ops that only compute. A pass has already moved arithmetic on narrow floats to float32."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ascendcore.backend import Block
from ascendcore.ir import DType, Number, Shape, dtypes, terms
from ascendcore_serial.machine import Array, Arrays, Ctx, hook

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "not": np.invert,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": np.vectorize(math.erf),
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "rem": np.fmod,
    "min": np.minimum,
    "max": np.maximum,
    "pow": np.power,
    **{f"a{fn}": getattr(np, f"arc{fn}") for fn in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
}
"""NumPy has each of the other functions under the op's name for it."""


def _each_lane(function: Callable[..., Number], dtype: DType, *tiles: Array) -> Array:
    lanes = map(function, *(tile.ravel().tolist() for tile in tiles))
    return np.array([*map(dtype.convert, lanes)], dtype.numpy).reshape(tiles[0].shape)


def arithmetic(fn: str, dtype: DType, lhs: Array, rhs: Array) -> Array:
    if dtype.is_float:
        return np.asarray((_FUNCTIONS.get(fn) or getattr(np, fn))(lhs, rhs))
    return _each_lane(terms.ARITHMETIC[fn], dtype, lhs, rhs)


@hook
def constant(value: Number, dtype: DType) -> Array:
    return np.array(value, dtype.numpy)


@hook
def iota(extent: int) -> Array:
    return np.arange(extent, dtype=np.int32)


@hook
def broadcast(tile: Array, shape: Shape) -> Array:
    return np.broadcast_to(tile, shape)


@hook
def reshape(tile: Array, shape: Shape) -> Array:
    return tile.reshape(shape)


@hook
def permute(tile: Array, order: Shape) -> Array:
    return tile.transpose(order)


@hook
def take(vector: Array, indices: Array) -> Array:
    padded = np.concatenate([vector, np.zeros(1, vector.dtype)])
    return np.asarray(padded[indices.clip(-1, len(vector))])


@hook
def unary(fn: str, tile: Array) -> Array:
    return np.asarray((_FUNCTIONS.get(fn) or getattr(np, fn))(tile), tile.dtype)


@hook
def binary(ctx: Ctx, fn: str, lhs: Array, rhs: Array) -> Array:
    return arithmetic(fn, ctx.op.result.dtype, lhs, rhs)


@hook
def compare(fn: str, lhs: Array, rhs: Array) -> Array:
    return np.asarray(getattr(lhs, f"__{fn}__")(rhs))


@hook
def select(condition: Array, if_true: Array, if_false: Array) -> Array:
    return np.where(condition, if_true, if_false)


@hook
def cast(ctx: Ctx, tile: Array, dtype: DType) -> Array:
    """NumPy leaves it open what becomes of a float that an integer cannot hold, and gives float8_e4m3fn NaN."""
    is_open = (dtype.is_int and ctx.op.args["tile"].dtype.is_float) or dtype is dtypes.float8_e4m3fn
    return _each_lane(float, dtype, tile) if is_open else tile.astype(dtype.numpy)


@hook
def bitcast(tile: Array, dtype: DType) -> Array:
    return tile.view(dtype.numpy)


@hook
def scan_with(tiles: Arrays, axis: int, combine: Block) -> Arrays:
    totals = tuple(tile.copy() for tile in tiles)
    for lane in np.ndindex(tiles[0].shape):
        if lane[axis]:
            before = (*lane[:axis], lane[axis] - 1, *lane[axis + 1 :])
            combined = combine(*(np.asarray(total[at]) for at in (before, lane) for total in totals))
            for total, value in zip(totals, combined, strict=True):
                total[lane] = value
    return totals


@hook
def reduce_with(tiles: Arrays, axis: int, combine: Block) -> Arrays:
    return tuple(np.asarray(total.take(-1, axis)) for total in scan_with(tiles, axis, combine))
