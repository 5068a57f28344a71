"""Ops that combine the lanes along one axis."""

import math

from ascendcore.diagnostics import require
from ascendcore.ir import DType, Kind, Number, Region, Runs, TileType, Value, Values, dtypes, op, region
from ascendcore.ops._rules import require_kind, without_axis
from ascendcore.ops.control import check
from ascendcore.ops.conversion import cast, in_float32
from ascendcore.ops.elementwise import BINARY, apply, binary, where
from ascendcore.ops.shape import lanes, reshape

REDUCTIONS = ("add", "mul", "min", "max", "fmin", "fmax", "and", "or", "xor")
"""The functions of `binary` that `reduce` takes."""


def identity(fn: str, dtype: DType) -> Number:
    """The value that a reduction starts from."""
    least, greatest = (-math.inf, math.inf) if dtype.is_float else (dtype.min, dtype.max)
    starts = {"mul": 1, "and": -1, "min": greatest, "fmin": greatest, "max": least, "fmax": least}
    return dtype.convert(starts.get(fn, 0))


@op()
def reduce_with(tiles: Values, axis: int, combine: Region) -> tuple[TileType, ...]:
    """Reduces tiles of one shape along `axis`, by a region from two sets of scalars to one.

    `combine(*earlier, *later)` must be associative: lanes keep their order, but may be grouped in any way.
    """
    require(len({tile.shape for tile in tiles}) == 1, "tiles that are reduced together must have one shape")
    scalars = [TileType(tile.dtype) for tile in tiles]
    given = [result.type for result in combine.results]
    names = [", ".join(map(str, types)) for types in (scalars, given)]
    require(given == scalars, f"the combine function must return ({names[0]}), not ({names[1]})")
    for step in combine.walk():
        is_action = step.spec.effects.writes or not (step.results or step.regions or step.spec is check)
        require(not is_action, f"a combine function runs any number of times, so it cannot {step.name}")
    return tuple(without_axis(tile, axis) for tile in tiles)


@op()
def reduce(fn: str, tile: Value, axis: int) -> TileType:
    """`identity(fn)` and the lanes along `axis`, combined by `binary(fn)` in any order.

    So `fmax` of nothing but NaN is -inf. Floats narrower than float32 are combined in float32 and rounded once.
    """
    require(fn in REDUCTIONS, f"{fn!r} is not a reduction")
    require_kind(f"a reduction by {fn}", tile, BINARY[fn])
    return without_axis(tile, axis)


def combining(fn: str, dtype: DType) -> Region:
    return region(lambda a, b: [binary(fn, a, b)], TileType(dtype), TileType(dtype), runs=Runs.REPEATEDLY)


@reduce.default
def _reduce_with_binary(fn: str, tile: Value, axis: int) -> Value:
    wide = in_float32(tile)
    (total,) = reduce_with((wide,), axis, combining(fn, wide.dtype))
    return cast(apply(fn, identity(fn, wide.dtype), total), tile.dtype)


@op()
def arg_reduce(fn: str, tile: Value, axis: int) -> TileType:
    """The first position along `axis`, as int32, of the `min` or `max`. NaN is skipped; nothing but NaN gives 0."""
    require(fn in ("min", "max"), f"{fn!r} does not pick a lane")
    require_kind(f"arg{fn}", tile, Kind.NUMBER)
    return without_axis(tile, axis).of(dtypes.int32)


@arg_reduce.default
def _first_match(fn: str, tile: Value, axis: int) -> Value:
    shape, extent = tile.shape, tile.shape[axis]
    best = reduce(f"f{fn}" if tile.dtype.is_float else fn, tile, axis)
    matches = apply("eq", tile, reshape(best, (*shape[:axis], 1, *shape[axis + 1 :])))
    first = reduce("min", where(matches, lanes(shape, axis), extent), axis)
    return where(apply("lt", first, extent), first, 0)


@op()
def histogram(vector: Value, bins: int) -> TileType:
    """How many lanes of a 1-D int64 tile hold each of `range(bins)`, as int32. Other values are not counted."""
    require(vector.rank == 1 and vector.dtype is dtypes.int64, f"histogram counts a 1-D tile, not {vector.type}")
    return TileType(dtypes.int32, (bins,))


@histogram.default
def _count_matches(vector: Value, bins: int) -> Value:
    matches = apply("eq", vector, cast(lanes((bins, 1), 0), dtypes.int64))
    return reduce("add", cast(matches, dtypes.int32), 1)
