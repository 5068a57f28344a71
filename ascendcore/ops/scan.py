"""Running totals along one axis."""

from ascendcore.diagnostics import require
from ascendcore.ir import Region, TileType, Value, Values, op
from ascendcore.ops.conversion import cast, in_float32
from ascendcore.ops.reduce import combining, reduce, reduce_with


@op()
def scan_with(tiles: Values, axis: int, combine: Region) -> tuple[TileType, ...]:
    """Each lane is what `reduce_with` gives for the lanes up to it along `axis`."""
    reduce_with.type_rule(tiles, axis, combine)
    return tuple(tile.type for tile in tiles)


@op()
def scan(fn: str, tile: Value, axis: int) -> TileType:
    """`scan_with` by `add`, `mul` or `and`. Floats narrower than float32 are combined in float32, and rounded once."""
    require(fn in ("add", "mul", "and"), f"{fn!r} is not a scan")
    reduce.type_rule(fn, tile, axis)
    return tile.type


@scan.default
def _scan_with_binary(fn: str, tile: Value, axis: int) -> Value:
    wide = in_float32(tile)
    return cast(scan_with((wide,), axis, combining(fn, wide.dtype))[0], tile.dtype)
