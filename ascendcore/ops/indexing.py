"""Ops that pick or replace lanes of a tile by position."""

import math
from collections.abc import Sequence

from ascendcore.diagnostics import require
from ascendcore.ir import Kind, Shape, TileType, Trait, Value, Values, dtypes, op
from ascendcore.ops._rules import INDEX, require_axis, require_kind, require_type, without_axis
from ascendcore.ops.control import check
from ascendcore.ops.conversion import cast
from ascendcore.ops.elementwise import all_of, apply, where, within
from ascendcore.ops.shape import broadcast, full, lanes, reshape


def positions(shape: Shape, axis: int) -> Value:
    """`lanes` as int64."""
    return cast(lanes(shape, axis), dtypes.int64)


@op()
def take(vector: Value, indices: Value) -> TileType:
    """`vector[indices]`, for a 1-D tile and int64 indices of any shape. An index outside it gives 0."""
    require(vector.rank == 1, f"take picks from a 1-D tile, not from {vector.type}")
    require_type("the indices", indices.type.of(dtypes.int64), indices)
    return indices.type.of(vector.dtype)


def take_at(tile: Value, coordinates: Sequence[Value], shape: Shape) -> Value:
    """The tile of `shape` whose lanes are those of `tile` at `coordinates`, or 0 outside it."""
    flat = full(0, dtypes.int64, shape)
    for axis, coordinate in enumerate(coordinates):
        flat = apply("add", flat, apply("mul", coordinate, math.prod(tile.shape[axis + 1 :])))
    inside = all_of(*map(within, coordinates, tile.shape))
    return take(reshape(tile, (tile.size,)), where(inside, flat, -1))


def check_slice(whole: TileType, offsets: Values, sizes: Shape, strides: Shape) -> None:
    rank = len(whole.extents)
    require(rank > 0, "a scalar cannot be indexed")
    for name, entries in (("offsets", offsets), ("sizes", sizes), ("strides", strides)):
        require(len(entries) == rank, f"{whole} needs {rank} {name}, not {len(entries)}")
    require_type("each offset", INDEX, *offsets)
    require(min(sizes) >= 1, f"sizes must be at least 1, not {list(sizes)}")
    require(min(strides) >= 0, f"strides cannot be negative: {list(strides)}")
    require(max(strides) < 2**31, f"strides must fit in int32: {list(strides)}")


def last_offsets(shape: Shape, sizes: Shape, strides: Shape) -> Shape:
    """The greatest offset on each axis at which a slice lies inside a tile of `shape`."""
    return tuple(extent - 1 - (size - 1) * stride for extent, size, stride in zip(shape, sizes, strides, strict=True))


def outside_tile_text(shape: Shape, sizes: Shape, strides: Shape) -> str:
    """The message for a slice that leaves its tile, with a `{}` for each offset."""
    offsets = ", ".join("{}" for _ in shape)
    if math.prod(sizes) == 1:
        return f"position [{offsets}] is outside a tile of shape {list(shape)}"
    steps = "" if set(strides) == {1} else f" and strides {list(strides)}"
    return f"a slice at [{offsets}] with sizes {list(sizes)}{steps} reaches outside a tile of shape {list(shape)}"


OUTSIDE_TILE_HINT = "count offsets from the start of the tile, not from the start of the tensor"


def _report_outside(tile: Value, offsets: Values, sizes: Shape, strides: Shape) -> None:
    ends = [last + 1 for last in last_offsets(tile.shape, sizes, strides)]
    text = outside_tile_text(tile.shape, sizes, strides)
    check(all_of(*map(within, offsets, ends)), "out-of-bounds", text, offsets, OUTSIDE_TILE_HINT)


@op(observable=True, traits=Trait.VIEW)
def extract_slice(tile: Value, offsets: Values, sizes: Shape, strides: Shape) -> TileType:
    """The tile of shape `sizes` with `out[p] = tile[offsets + p * strides]`.

    A position outside `tile` is `out-of-bounds`, and gives 0.
    """
    check_slice(tile.type, offsets, sizes, strides)
    return TileType(tile.dtype, sizes)


@extract_slice.default
def _take_slice(tile: Value, offsets: Values, sizes: Shape, strides: Shape) -> Value:
    _report_outside(tile, offsets, sizes, strides)
    steps = (apply("mul", positions(sizes, axis), stride) for axis, stride in enumerate(strides))
    return take_at(tile, [apply("add", *pair) for pair in zip(offsets, steps, strict=True)], sizes)


@op(observable=True)
def extract_scalar(tile: Value, offsets: Values) -> TileType:
    """The scalar `tile[offsets]`. A position outside `tile` is `out-of-bounds`, and gives 0."""
    check_slice(tile.type, offsets, (1,) * tile.rank, (1,) * tile.rank)
    return TileType(tile.dtype)


@extract_scalar.default
def _slice_of_one(tile: Value, offsets: Values) -> Value:
    return reshape(extract_slice(tile, offsets, (1,) * tile.rank, (1,) * tile.rank), ())


@op(observable=True)
def insert_slice(tile: Value, part: Value, offsets: Values, strides: Shape) -> TileType:
    """A copy of `tile` with `out[offsets + p * strides] = part[p]`. Under a stride of 0 the last lane wins.

    A position outside `tile` is `out-of-bounds`, and is left out.
    """
    check_slice(tile.type, offsets, part.shape, strides)
    require(part.dtype is tile.dtype, f"a slice of {part.dtype} cannot be inserted into a tile of {tile.dtype}")
    return tile.type


@insert_slice.default
def _choose_lanes(tile: Value, part: Value, offsets: Values, strides: Shape) -> Value:
    _report_outside(tile, offsets, part.shape, strides)
    sources, covered = [], []
    for axis, (offset, size, stride) in enumerate(zip(offsets, part.shape, strides, strict=True)):
        distance = apply("sub", positions(tile.shape, axis), offset)
        source = apply("div", distance, stride) if stride else full(size - 1, dtypes.int64)
        sources.append(source)
        covered += [within(source, size), apply("eq", apply("mul", source, stride), distance)]
    return where(all_of(*covered), take_at(part, sources, tile.shape), tile)


@op()
def flip(tile: Value, axis: int) -> TileType:
    """`tile` with the order of its lanes along `axis` reversed."""
    require_axis(axis, tile)
    return tile.type


@flip.default
def _take_reversed(tile: Value, axis: int) -> Value:
    coordinates = [positions(tile.shape, each) for each in range(tile.rank)]
    coordinates[axis] = apply("sub", tile.shape[axis] - 1, coordinates[axis])
    return take_at(tile, coordinates, tile.shape)


@op()
def concatenate(first: Value, second: Value, axis: int) -> TileType:
    """`first`, then `second`, along `axis`."""
    require_axis(axis, first)
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    fits = second.rank == first.rank and second.shape[:axis] == before and second.shape[axis + 1 :] == after
    require(fits and first.dtype is second.dtype, f"{first.type} and {second.type} cannot be joined")
    return TileType(first.dtype, (*before, first.shape[axis] + second.shape[axis], *after))


@concatenate.default
def _take_from_both(first: Value, second: Value, axis: int) -> Value:
    shape = concatenate.type_rule(first, second, axis).shape
    here = [positions(shape, each) for each in range(first.rank)]
    there = [*here[:axis], apply("sub", here[axis], first.shape[axis]), *here[axis + 1 :]]
    in_first = broadcast(apply("lt", there[axis], 0), shape)
    return where(in_first, take_at(first, here, shape), take_at(second, there, shape))


@op(observable=True)
def take_along(tile: Value, index: Value, axis: int) -> TileType:
    """Lane `p` is `tile[p]`, with `index[p]` on `axis`. An index outside `tile` is `out-of-bounds`, and gives 0."""
    require_kind("an index", index, Kind.INT)
    fits = index.rank == tile.rank and without_axis(index, axis).extents == without_axis(tile, axis).extents
    require(fits, f"the index must have the shape of {tile.type} on every axis but {axis}, not {index.type}")
    return index.type.of(tile.dtype)


@take_along.default
def _take_at_index(tile: Value, index: Value, axis: int) -> Value:
    coordinates = [positions(index.shape, each) for each in range(index.rank)]
    picked = coordinates[axis] = cast(index, dtypes.int64)
    text = f"index {{}} is outside axis {axis} of a tile of shape {list(tile.shape)}"
    check(within(picked, tile.shape[axis]), "out-of-bounds", text, (picked,))
    return take_at(tile, coordinates, index.shape)
