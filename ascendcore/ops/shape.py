"""Ops that rearrange a tile's elements and compute nothing."""

import itertools
import math

from ascendcore.diagnostics import Refusal, require
from ascendcore.ir import DType, Number, Shape, TileType, Trait, Value, op
from ascendcore.ir.builder import current
from ascendcore.ops.creation import constant, iota


@op(traits=Trait.VIEW)
def broadcast(tile: Value, shape: Shape) -> TileType:
    """`tile` repeated along new leading axes, and along its axes of extent 1, to fill `shape`."""
    if tile.rank and tile.shape != shape:
        pairs = zip(reversed(tile.shape), reversed(shape), strict=False)
        if tile.rank > len(shape) or any(have not in (1, want) for have, want in pairs):
            raise Refusal(f"{tile.type} cannot be broadcast to the shape {list(shape)}")
    return TileType(tile.dtype, shape)


@broadcast.fold
def _fold_broadcast(tile: Value, shape: Shape) -> Value | None:
    if tile.shape == shape:
        return tile
    source = current().definition(tile)
    return broadcast(source.args["tile"], shape) if source and source.spec is broadcast else None


@op(traits=Trait.VIEW)
def reshape(tile: Value, shape: Shape) -> TileType:
    """The elements of `tile`, in row-major order, in a new shape."""
    if math.prod(shape) != tile.size:
        raise Refusal(f"{tile.type} cannot be reshaped to {list(shape)}: the sizes differ")
    return TileType(tile.dtype, shape)


@reshape.fold
def _fold_reshape(tile: Value, shape: Shape) -> Value | None:
    if tile.shape == shape:
        return tile
    if scalar := uniform(tile):
        return broadcast(scalar, shape)
    source = current().definition(tile)
    return reshape(source.args["tile"], shape) if source and source.spec is reshape else None


@op(traits=Trait.VIEW)
def permute(tile: Value, order: tuple[int, ...]) -> TileType:
    """`tile` with its axes reordered: axis `k` of the result is axis `order[k]` of `tile`."""
    require(sorted(order) == list(range(tile.rank)), f"{list(order)} is not an order of the axes of {tile.type}")
    return TileType(tile.dtype, tuple(tile.shape[axis] for axis in order))


@permute.fold
def _fold_permute(tile: Value, order: tuple[int, ...]) -> Value | None:
    return tile if order == tuple(range(tile.rank)) else None


def uniform(tile: Value) -> Value | None:
    """The scalar that every lane of `tile` is known to hold."""
    source = current().definition(tile)
    if source and source.spec is broadcast:
        tile = source.args["tile"]
    return tile if tile.rank == 0 else None


def known(tile: Value) -> Number | None:
    """The constant that every lane of `tile` is known to hold."""
    scalar = uniform(tile)
    source = scalar and current().definition(scalar)
    return source.args["value"] if source and source.spec is constant else None


def full(value: Number, dtype: DType, shape: Shape = ()) -> Value:
    return broadcast(constant(value, dtype), shape)


def along(vector: Value, axis: int, rank: int) -> Value:
    """A 1-D tile turned to run along `axis` of a tile of `rank`."""
    return reshape(vector, tuple(vector.size if other == axis else 1 for other in range(rank)))


def lanes(shape: Shape, axis: int) -> Value:
    """Each lane's position along `axis`, as an int32 tile that broadcasts to `shape`."""
    return along(iota(shape[axis]), axis, len(shape))


def broadcast_together(*tiles: Value) -> list[Value]:
    if len({tile.shape for tile in tiles}) == 1:
        return list(tiles)
    shape: list[int] = []
    for extents in itertools.zip_longest(*(reversed(tile.shape) for tile in tiles), fillvalue=1):
        if len(wide := set(extents) - {1}) > 1:
            shapes = " and ".join(str(list(tile.shape)) for tile in tiles)
            raise Refusal(f"the shapes {shapes} cannot be broadcast together")
        shape.insert(0, wide.pop() if wide else 1)
    return [broadcast(tile, tuple(shape)) for tile in tiles]
