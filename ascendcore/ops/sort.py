"""Sorting."""

from collections.abc import Iterator

from ascendcore.diagnostics import require
from ascendcore.ir import Kind, TileType, Value, op
from ascendcore.ops._rules import require_kind
from ascendcore.ops.elementwise import all_of, apply, where
from ascendcore.ops.indexing import positions, take_at


@op()
def sort(tile: Value) -> TileType:
    """`tile` in rising order along its last axis, with NaN last."""
    require(tile.rank > 0, "a scalar cannot be sorted")
    require_kind("sort", tile, Kind.NUMBER)
    return tile.type


def _partner_masks(extent: int) -> Iterator[int]:
    """A bitonic network in which every exchange puts the lesser first, so lanes past the end can be left out."""
    for stage in range((extent - 1).bit_length()):
        yield (2 << stage) - 1
        yield from (1 << step for step in reversed(range(stage)))


@sort.default
def _sorting_network(tile: Value) -> Value:
    shape = tile.shape
    *outer, lane = (positions(shape, axis) for axis in range(tile.rank))
    for mask in _partner_masks(shape[-1]):
        partner = apply("xor", lane, mask)
        other, is_first = take_at(tile, [*outer, partner], shape), apply("lt", lane, partner)
        first, second = where(is_first, tile, other), where(is_first, other, tile)
        is_wrong = apply("or", apply("gt", first, second), apply("ne", first, first))
        tile = where(all_of(is_wrong, apply("lt", partner, shape[-1])), other, tile)
    return tile
