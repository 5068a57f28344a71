"""Ascend's indexed accesses to buffers. Each is a `load` or a `store` at addresses that an index tile gives."""

from collections.abc import Sequence

from ascendcore.diagnostics import require
from ascendcore.ir import Shape, TileType, Value, Values, dtypes, op
from ascendcore.ops._rules import INDEX, require_type
from ascendcore.ops.control import check
from ascendcore.ops.conversion import cast
from ascendcore.ops.creation import constant
from ascendcore.ops.elementwise import all_of, apply, unary, where, within
from ascendcore.ops.indexing import extract_slice, positions
from ascendcore.ops.memory import load, pointee, store
from ascendcore.ops.shape import along, broadcast, reshape

_A5 = ("A5",)
_DEVICE_THREADS = 1024
_ELEMENTS = (dtypes.float16, dtypes.bfloat16, dtypes.float32)


def outside_source_text(axis: int) -> str:
    """The message for a bad index of `index_select_simd`, with a `{}` for the index and one for the extent."""
    return f"index {{}} is outside axis {axis} of the source, whose extent is {{}}"


OUTSIDE_SOURCE_HINT = "clamp the index, or give masked lanes a valid one with other="


def _require_index(index: Value) -> None:
    require(index.dtype in (dtypes.int32, dtypes.int64), f"the index must be int32 or int64, not {index.dtype}")


@op(reads=("buffer",), observable=True)
def index_select_simd(
    buffer: Value, base: Value, axis: int, index: Value, extents: Values, offsets: Values, shape: Shape
) -> TileType:
    """A tile of `shape` from the row-major array of `extents` that starts at `buffer[base]`.

    Lane `p` comes from position `index[p[axis]]` on `axis`, and `offsets + p` on the other axes. An index outside
    its extent is `out-of-bounds`, and gives 0. So do lanes past the other extents, silently.
    """
    _require_index(index)
    require(len(extents) == len(offsets) == len(shape), "the shapes and offsets must have one entry for each axis")
    require(0 <= axis < len(shape) - 1, f"dim must be an axis before the last of {len(shape)}, not {axis}")
    require(index.shape == (shape[axis],), f"the index must be 1-D, not {index.type}")
    require_type("each extent and offset", INDEX, base, *extents, *offsets)
    return TileType(pointee(buffer), shape)


@index_select_simd.default
def _load_selected(
    buffer: Value, base: Value, axis: int, index: Value, extents: Values, offsets: Values, shape: Shape
) -> Value:
    index = cast(index, dtypes.int64)
    valid = within(index, extents[axis])
    check(
        valid,
        "out-of-bounds",
        outside_source_text(axis),
        (index, broadcast(extents[axis], index.shape)),
        OUTSIDE_SOURCE_HINT,
    )
    address, stride, live = base, constant(1, dtypes.int64), [along(valid, axis, len(shape))]
    for each in reversed(range(len(shape))):
        if each == axis:
            position = along(index, axis, len(shape))
        else:
            position = apply("add", offsets[each], positions(shape, each))
            live.append(apply("lt", position, extents[each]))
        address = apply("add", address, apply("mul", position, stride))
        stride = apply("mul", stride, extents[each])
    return load(buffer, broadcast(address, shape), broadcast(all_of(*live), shape))


def _check_indexed(buffer: Value, base: Value, index: Value, boundary: Value, rank: int, *per_axis: Values) -> None:
    require(pointee(buffer) in _ELEMENTS, f"the elements must be float16, bfloat16 or float32, not {pointee(buffer)}")
    _require_index(index)
    for entries in per_axis:
        require(len(entries) == rank, f"the strides and offsets need {rank} entries each, not {len(entries)}")
        require_type("each stride and offset", INDEX, base, boundary, *entries)


def _check_axis(what: str, axis: int, rank: int, ranks: range, axes: range) -> None:
    require(rank in ranks, f"{what} must have rank {ranks[0]} to {ranks[-1]}, not {rank}")
    require(axis in axes, f"dim must be from 0 to {len(axes) - 1} here, not {axis}")


def _wrapped(index: Value, boundary: Value) -> Value:
    index = cast(index, dtypes.int64)
    return where(apply("lt", index, 0), apply("add", index, boundary), index)


def _places(starts: Values, shape: Shape) -> list[Value]:
    """Where each lane sits in the whole array that the tile is a part of."""
    return [apply("add", start, positions(shape, axis)) for axis, start in enumerate(starts)]


def _before(places: Sequence[Value], ends: Sequence[Value]) -> list[Value]:
    return [apply("lt", place, end) for place, end in zip(places, ends, strict=True)]


def _address(base: Value, coordinates: Sequence[Value], strides: Values, shape: Shape) -> Value:
    for coordinate, stride in zip(coordinates, strides, strict=True):
        base = apply("add", base, apply("mul", coordinate, stride))
    return broadcast(base, shape)


def _differs(where_it_does: Value, text: str, hint: str, *values: Value) -> None:
    shaped = tuple(broadcast(value, where_it_does.shape) for value in values)
    check(unary("not", where_it_does), "device-differs", text, shaped, hint)


def _note_last_stride(live: Value, last: Value, stride: Value) -> None:
    matters = all_of(apply("ne", stride, 1), live, apply("ne", last, 0))
    _differs(matters, "the device takes the last stride as 1, not {}", "make the last axis contiguous", stride)


def _elementwise_access(
    base: Value, index: Value, boundary: Value, axis: int, strides: Values, ends: Values, starts: Values, *,
    honours_last_stride: bool,
) -> tuple[Value, Value]:  # fmt: skip
    """The offsets and mask of a gather or a scatter."""
    shape, picked = index.shape, _wrapped(index, boundary)
    places = _places(starts, shape)
    live = broadcast(all_of(within(picked, boundary), *_before(places, ends)), shape)
    places[axis] = apply("add", picked, starts[axis])
    text = "the manual adds start_offset[dim], here {}, to the index, and so does ascendcore; the device does not"
    _differs(apply("ne", starts[axis], 0), text, "pass 0 there, and add it to the index yourself", starts[axis])
    if not honours_last_stride:
        _note_last_stride(live, places[-1], strides[-1])
    if (later := index.size - _DEVICE_THREADS) > 0:
        flat = reshape(live, (index.size,))
        before, after = (
            extract_slice(flat, (constant(k, dtypes.int64),), (later,), (1,)) for k in (0, _DEVICE_THREADS)
        )
        text = f"the device loses a live lane that comes {_DEVICE_THREADS} lanes after a dead one, as one does here"
        _differs(all_of(unary("not", before), after), text, f"use tiles of at most {_DEVICE_THREADS} elements")
    return _address(base, places, strides, shape), live


@op(reads=("buffer",), observable=True, chips=_A5)
def gather_out_to_ub(
    buffer: Value, base: Value, index: Value, boundary: Value, axis: int, strides: Values, ends: Values,
    starts: Values, other: Value,
) -> TileType:  # fmt: skip
    """Lane `p` comes from position `starts + p`, with `starts[axis] + index[p]` on `axis`, of an array at `base`.

    A negative index has `boundary` added once. The lane is the scalar `other` unless the index is then in
    `range(boundary)`, and `starts + p < ends` on every axis.
    """
    _check_axis("the index", axis, index.rank, range(1, 6), range(index.rank))
    _check_indexed(buffer, base, index, boundary, index.rank, strides, ends, starts)
    require_type("other", TileType(pointee(buffer)), other)
    return index.type.of(other.dtype)


@gather_out_to_ub.default
def _gather(
    buffer: Value, base: Value, index: Value, boundary: Value, axis: int, strides: Values, ends: Values,
    starts: Values, other: Value,
) -> Value:  # fmt: skip
    offsets, live = _elementwise_access(base, index, boundary, axis, strides, ends, starts, honours_last_stride=False)
    return load(buffer, offsets, live, broadcast(other, index.shape))


@op(writes=("buffer",), observable=True, chips=_A5)
def scatter_ub_to_out(
    buffer: Value, base: Value, index: Value, boundary: Value, axis: int, strides: Values, ends: Values,
    starts: Values, tile: Value,
) -> None:  # fmt: skip
    """Stores each lane of `tile` where `gather_out_to_ub` would load it from. Of equal targets, the last wins."""
    _check_axis("the index", axis, index.rank, range(1, 6), range(index.rank))
    _check_indexed(buffer, base, index, boundary, index.rank, strides, ends, starts)
    require_type("the value", index.type.of(pointee(buffer)), tile)


@scatter_ub_to_out.default
def _scatter(
    buffer: Value, base: Value, index: Value, boundary: Value, axis: int, strides: Values, ends: Values,
    starts: Values, tile: Value,
) -> None:  # fmt: skip
    offsets, live = _elementwise_access(
        base, index, boundary, axis, strides, ends, starts, honours_last_stride=tile.rank == 1
    )
    store(buffer, offsets, tile, live)


@op(writes=("buffer",), observable=True, chips=_A5)
def index_put(
    buffer: Value, base: Value, index: Value, boundary: Value, axis: int, strides: Values, ends: Values,
    starts: Values, tile: Value,
) -> None:  # fmt: skip
    """Like `scatter_ub_to_out` with `index[p[axis]]` for `index[p]`, but `starts[axis]` is not added to it."""
    _check_axis("the value", axis, tile.rank, range(2, 6), range(tile.rank - 1))
    _check_indexed(buffer, base, index, boundary, tile.rank, strides, ends, starts)
    require(index.shape == (tile.shape[axis],), f"{tile.type} needs {tile.shape[axis]} indices, not {index.size}")
    require_type("the value", tile.type.of(pointee(buffer)), tile)


@index_put.default
def _put(
    buffer: Value, base: Value, index: Value, boundary: Value, axis: int, strides: Values, ends: Values,
    starts: Values, tile: Value,
) -> None:  # fmt: skip
    shape, picked = tile.shape, along(_wrapped(index, boundary), axis, tile.rank)
    places = _places(starts, shape)
    inside = _before(places, ends)
    live = all_of(within(picked, boundary), *inside)
    places[axis] = picked
    if tile.rank == 3:
        _note_last_stride(live, places[-1], strides[-1])
    if tile.rank > 3:
        on_device = all_of(within(picked, ends[axis]), *inside[:axis], *inside[axis + 1 :])
        text = "at rank 4 and 5 the device bounds an index, here {}, by end_offset[dim], and masks no tail along dim"
        _differs(apply("xor", live, on_device), text, "merge axes to get rank 2 or 3", picked)
    store(buffer, _address(base, places, strides, shape), tile, broadcast(live, shape))


@op(reads=("buffer",), observable=True, chips=_A5)
def index_select(
    buffer: Value, base: Value, index: Value, boundary: Value, axis: int, strides: Values, ends: Values,
    starts: Values, other: Value, out: Value,
) -> TileType:  # fmt: skip
    """`out` with rows of an array at `base`: its axes are the array's, with those of `index` in place of `axis`.

    Indices wrap as in `gather_out_to_ub`, and one outside `range(boundary)` gives `other`. `ends` has an entry for
    each axis of `out`, whose lanes from there on are kept.
    """
    _check_axis("the source", axis, len(strides), range(2, 6), range(len(strides)))
    _check_indexed(buffer, base, index, boundary, len(strides), strides, starts)
    require(index.rank in (1, 2), f"the index must have rank 1 or 2, not {index.rank}")
    fits = len(ends) == out.rank == len(strides) + index.rank - 1 and out.shape[axis:][: index.rank] == index.shape
    require(fits, f"out and end_offset must have the source's axes, with those of {index.type} at dim")
    require_type("out", out.type.of(pointee(buffer)), out)
    return out.type


@index_select.default
def _select_rows(
    buffer: Value, base: Value, index: Value, boundary: Value, axis: int, strides: Values, ends: Values,
    starts: Values, other: Value, out: Value,
) -> Value:  # fmt: skip
    shape, after = out.shape, axis + index.rank
    picked = reshape(_wrapped(index, boundary), (*(1,) * axis, *index.shape, *(1,) * (out.rank - after)))
    places = _places(
        (*starts[: axis + 1], *(constant(0, dtypes.int64),) * (index.rank - 1), *starts[axis + 1 :]), shape
    )
    inside = all_of(*_before(places, ends))
    offsets = _address(base, [*places[:axis], picked, *places[after:]], strides, shape)
    live = broadcast(all_of(inside, within(picked, boundary)), shape)
    return where(inside, load(buffer, offsets, live, broadcast(other, shape)), out)
