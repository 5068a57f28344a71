"""Ascend's ops on positions within a tile."""

from collections.abc import Sequence

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import refusals
from ascendcore.dialects.triton.spellings import also_spelled
from ascendcore.dialects.triton.tensor import index, static, static_axis, static_int, static_ints, tensor, to_tensor
from ascendcore.ir import Values

__all__ = ["extract_slice", "flip", "gather", "get_element", "insert_slice", "sort", "topk"]


def indices(entries: Sequence[object], what: str) -> Values:
    require(isinstance(entries, tuple | list), f"{what} must be a tuple or a list, with one entry for each axis")
    return tuple(index(entry, f"each entry of {what}") for entry in entries)


def get_element(src: tensor, indice: Sequence[object]) -> tensor:
    offsets = indices(indice, "indice")
    return to_tensor(src).rearranged(lambda tile: ops.extract_scalar(tile, offsets))


def extract_slice(ful: tensor, offsets: Sequence[object], sizes: object, strides: object) -> tensor:
    where = indices(offsets, "offsets"), static_ints(sizes, "sizes"), static_ints(strides, "strides")
    return to_tensor(ful).rearranged(lambda tile: ops.extract_slice(tile, *where))


def insert_slice(ful: tensor, sub: tensor, offsets: Sequence[object], sizes: object, strides: object) -> tensor:
    tile, part, shape = to_tensor(ful).numbers, to_tensor(sub).numbers, static_ints(sizes, "sizes")
    require(part.shape == shape, f"the slice is {sub}, but sizes is {list(shape)}")
    return tensor.of(ops.insert_slice(tile, part, indices(offsets, "offsets"), static_ints(strides, "strides")))


@also_spelled(ptr="x")
def sort(x: tensor, dim: object = None, descending: object = False) -> tensor:
    tile = to_tensor(x).numbers
    last = tile.rank - 1
    require(dim is None or static_axis(dim, tile.rank) == last, f"sort works along the last axis only, not {dim}")
    rising = ops.sort(tile)
    return tensor.of(ops.flip(rising, last) if static(descending, "descending") else rising)


@also_spelled(x="ptr")
def flip(ptr: tensor, dim: object = -1) -> tensor:
    tile = to_tensor(ptr)
    axis = static_axis(-1 if dim is None else dim, len(tile.shape))
    return tile.rearranged(lambda value: ops.flip(value, axis))


def gather(src: tensor, index: tensor, axis: object) -> tensor:
    tile = to_tensor(src).numbers
    refusals.note("gather", tile.dtype)
    return tensor.of(ops.take_along(tile, to_tensor(index).numbers, static_axis(axis, tile.rank)))


def topk(x: tensor, k: object, dim: object = None) -> tensor:
    falling, count = sort(x, dim, descending=True), static_int(k, "k")
    *outer, extent = falling.shape
    require(1 <= count <= extent, f"k must be from 1 to {extent}, not {count}")
    return extract_slice(falling, (0,) * len(x.shape), (*outer, count), (1,) * len(x.shape))
