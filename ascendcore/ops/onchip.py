"""Explicit on-chip buffers. They are buffers like any other, so their accesses become `load` and `store`."""

import functools
import math
from typing import TypeAlias

import attrs

from ascendcore.diagnostics import Refusal, require
from ascendcore.ir import DType, Shape, TileType, Value, Values, dtypes, op, region
from ascendcore.ops._rules import INDEX, require_type
from ascendcore.ops.control import branch, check
from ascendcore.ops.conversion import cast
from ascendcore.ops.creation import constant
from ascendcore.ops.elementwise import all_of, apply, within
from ascendcore.ops.indexing import check_slice, extract_slice, last_offsets, positions
from ascendcore.ops.memory import load, pointee, store
from ascendcore.ops.shape import broadcast, permute, reshape
from ascendcore.ops.sync import core_index

SPACES = ("UB", "L1", "L0A", "L0B", "L0C")
STACK, BIAS_TABLE = "stack", "BT"
_VECTOR_CORES = 2
_STRIP = 16

Origin: TypeAlias = Values
"""Where a view starts: the base that `alloc` gave, then an int64 offset on each axis."""


@attrs.frozen
class View:
    """The part of an allocation with `view[p] = whole[offsets + p * strides]`."""

    space: str
    whole: Shape
    shape: Shape
    strides: Shape

    @property
    def banks(self) -> int:
        """Each vector core has a UB of its own. The other memories are the cube's, and shared."""
        return _VECTOR_CORES if self.space == "UB" else 1


@op()
def alloc(key: int, dtype: DType, space: str, size: int, banks: int) -> tuple[TileType, ...]:
    """A buffer, and the offset in it of `banks * size` zeroed elements that the cores of this program share.

    Each `key`, from 0 on, is one allocation for the whole kernel.
    """
    require(key >= 0, f"the key of an allocation cannot be {key}")
    require(space in (*SPACES, STACK, BIAS_TABLE), f"there is no on-chip memory {space!r}")
    return TileType(dtypes.buffer_of(dtype)), INDEX


@op(observable=True)
def subview(origin: Origin, view: View, offsets: Values, sizes: Shape, strides: Shape) -> tuple[TileType, ...]:
    """The origin of a slice of `view`. One that leaves the view is `out-of-bounds`."""
    check_slice(TileType(dtypes.int8, view.shape), offsets, sizes, strides)
    return tuple(value.type for value in origin)


@subview.default
def _move_origin(origin: Origin, view: View, offsets: Values, sizes: Shape, strides: Shape) -> Values:
    ends = [last + 1 for last in last_offsets(view.shape, sizes, strides)]
    where = ", ".join("{}" for _ in offsets)
    text = f"a subview at [{where}] with sizes {list(sizes)} reaches outside a buffer of shape {list(view.shape)}"
    check(all_of(*map(within, offsets, ends)), "out-of-bounds", text, offsets)
    steps = (apply("mul", offset, stride) for offset, stride in zip(offsets, view.strides, strict=True))
    return origin[0], *(apply("add", start, step) for start, step in zip(origin[1:], steps, strict=True))


def _lanes(origin: Origin, view: View, bank: Value) -> tuple[Value, Value]:
    """The offsets of a view, and which of them are inside its allocation."""
    offsets, inside = apply("add", origin[0], apply("mul", cast(bank, dtypes.int64), math.prod(view.whole))), []
    for axis, (start, stride) in enumerate(zip(origin[1:], view.strides, strict=True)):
        position = apply("add", start, apply("mul", positions(view.shape, axis), stride))
        offsets = apply("add", offsets, apply("mul", position, math.prod(view.whole[axis + 1 :])))
        inside.append(within(position, view.whole[axis]))
    return broadcast(offsets, view.shape), broadcast(all_of(*inside), view.shape)


def _own_bank(view: View) -> Value:
    return apply("max", core_index(), 0) if view.banks > 1 else constant(0, dtypes.int32)


def _write(buffer: Value, origin: Origin, view: View, bank: Value, tile: Value) -> Values:
    offsets, inside = _lanes(origin, view, bank)
    store(buffer, offsets, tile, inside)
    return ()


def _write_banks(buffer: Value, origin: Origin, view: View, *tiles: Value) -> None:
    """A vector core writes its own bank, and the cube writes each."""
    core = core_index()
    for bank, tile in enumerate(tiles):
        written = region(functools.partial(_write, buffer, origin, view, constant(bank, dtypes.int32), tile))
        branch(apply("or", apply("lt", core, 0), apply("eq", core, bank)), written, region(tuple))


@op(reads=("buffer",), observable=True)
def to_tensor(buffer: Value, origin: Origin, view: View) -> TileType:
    """What a view holds now. Later writes do not show in it."""
    return TileType(pointee(buffer), view.shape)


@to_tensor.default
def _load_view(buffer: Value, origin: Origin, view: View) -> Value:
    return load(buffer, *_lanes(origin, view, _own_bank(view)))


@op(writes=("buffer",), observable=True)
def to_buffer(buffer: Value, origin: Origin, view: View, tile: Value) -> None:
    """Puts `tile` into a view."""
    require_type("the tile", TileType(pointee(buffer), view.shape), tile)


@to_buffer.default
def _store_view(buffer: Value, origin: Origin, view: View, tile: Value) -> None:
    if view.banks > 1:
        _write_banks(buffer, origin, view, *[tile] * view.banks)
    else:
        _write(buffer, origin, view, _own_bank(view), tile)


@op(reads=("source",), writes=("buffer",), observable=True, chips=("A5",))
def copy(source: Value, source_origin: Origin, source_view: View, buffer: Value, origin: Origin, view: View) -> None:
    """Copies a view in UB to one of the same shape and type in UB or L1."""
    given, wanted = TileType(pointee(source), source_view.shape), TileType(pointee(buffer), view.shape)
    require(given == wanted, f"a buffer of {given} cannot be copied to one of {wanted}")
    spaces = source_view.space, view.space
    require(spaces in (("UB", "UB"), ("UB", "L1")), "copy goes from UB to UB or L1, not from {} to {}".format(*spaces))


@copy.default
def _through_a_tile(
    source: Value, source_origin: Origin, source_view: View, buffer: Value, origin: Origin, view: View
) -> None:
    to_buffer(buffer, origin, view, to_tensor(source, source_origin, source_view))


@op(writes=("buffer",), observable=True, chips=("A5",))
def fixpipe(tile: Value, split_axis: int | None, buffer: Value, origin: Origin, view: View, order: str = "ND") -> None:
    """Puts a matrix into a view in UB. Each vector core gets its half along `split_axis`, or all of it.

    In the `order` "ND" the view holds the matrix, and in "DN" its transpose. In "NZ" the view's elements, as they lie
    in memory, are the matrix's strips of 16 columns, one after another.
    """
    require(order in ("ND", "DN", "NZ"), f"there is no order {order!r}")
    require(view.space == "UB", f"fixpipe writes to UB, not to {view.space}")
    require(tile.rank == len(view.shape) == 2, f"fixpipe moves a matrix into a 2-D buffer, not {tile.type}")
    if order == "DN" and split_axis is not None:
        raise Refusal("the device's manual has no split between the vector cores under NZ2DN", code="unsupported")
    share = view.shape[::-1] if order == "DN" else view.shape
    whole = tuple(extent * (_VECTOR_CORES if axis == split_axis else 1) for axis, extent in enumerate(share))
    require(tile.shape == whole, f"this buffer takes a tile of shape {list(whole)}, not {tile.type}")
    require(order == "ND" or view.shape[1] % _STRIP == 0, f"under NZ2{order} a buffer needs a multiple of 16 columns")
    is_whole_blocks = order != "DN" or view.shape[0] * tile.dtype.size % 32 == 0
    require(is_whole_blocks, "under NZ2DN each column of the buffer must be a multiple of 32 bytes")
    if order == "NZ" and (view.shape != view.whole or view.shape[0] % _STRIP):
        raise Refusal("NZ2NZ is built only into a whole buffer with a multiple of 16 rows", code="unsupported")
    if tile.dtype is not pointee(buffer):
        raise Refusal(f"how fixpipe converts {tile.dtype} to {pointee(buffer)} is not documented", code="unsupported")
    require(view.shape[1] * tile.dtype.size % 32 == 0, "each row that fixpipe writes must be a multiple of 32 bytes")
    is_whole_blocks = split_axis != 1 or tile.dtype.size != 4 or view.shape[1] % 32 == 0
    require(is_whole_blocks, "a column split of 32-bit elements needs a multiple of 32 columns in the buffer")


@fixpipe.default
def _write_shares(
    tile: Value, split_axis: int | None, buffer: Value, origin: Origin, view: View, order: str = "ND"
) -> None:
    tile, (rows, columns) = permute(tile, (1, 0)) if order == "DN" else tile, view.shape

    def share(bank: int) -> Value:
        offsets = (
            constant(bank * extent * (axis == split_axis), dtypes.int64) for axis, extent in enumerate(view.shape)
        )
        part = extract_slice(tile, tuple(offsets), view.shape, (1, 1))
        if order != "NZ":
            return part
        return reshape(permute(reshape(part, (rows, columns // _STRIP, _STRIP)), (1, 0, 2)), view.shape)

    _write_banks(buffer, origin, view, *map(share, range(view.banks)))
