"""Access to buffers. An address is a buffer and an int64 count of elements from the argument's first one."""

from ascendcore.diagnostics import Refusal, require
from ascendcore.ir import DType, Region, Shape, TileType, Trait, Value, Values, dtypes, inline, op
from ascendcore.ops._rules import BOOL, INDEX, require_type


def pointee(buffer: Value) -> DType:
    if buffer.dtype.pointee is None:
        raise Refusal(f"expected a buffer, not {buffer.type}")
    return buffer.dtype.pointee


def accessed_type(buffer: Value, offsets: Value, mask: Value | None) -> TileType:
    require(buffer.shape in ((), offsets.shape), "there must be one buffer, or one for each lane")
    require_type("the offsets", offsets.type.of(dtypes.int64), offsets)
    require_type("the mask", offsets.type.of(dtypes.bool_), mask)
    return offsets.type.of(pointee(buffer))


@op(reads=("buffer",), observable=True, traits=Trait.ACCESS)
def load(
    buffer: Value, offsets: Value, mask: Value | None = None, other: Value | None = None, volatile: bool = False
) -> TileType:
    """`buffer[offsets]` in the lanes where `mask` holds, and `other`, or else 0, in the rest.

    A live lane outside the buffer's storage is `out-of-bounds`, and gives 0. A loop may poll a `volatile` load.
    """
    loaded = accessed_type(buffer, offsets, mask)
    require_type("other", loaded, other)
    return loaded


@op(writes=("buffer",), observable=True, traits=Trait.ACCESS)
def store(buffer: Value, offsets: Value, tile: Value, mask: Value | None = None) -> None:
    """Sets `buffer[offsets] = tile` in the lanes where `mask` holds. Of lanes with one address, the last wins.

    A live lane outside the buffer's storage is `out-of-bounds`, and stores nothing.
    """
    require_type("the stored value", accessed_type(buffer, offsets, mask), tile)


def _check_window(rows: Value, strides: Values, starts: Values, stops: Values, exact: Value, shape: Shape) -> None:
    require_type("the rows of a window", TileType(dtypes.int64, shape[: len(shape) - len(strides)]), rows)
    require(len(starts) == len(stops) == len(shape), "a window has a start and a stop on each axis")
    require_type("each stride and bound of a window", INDEX, *strides, *starts, *stops)
    require_type("exact", BOOL, exact)


@op(reads=("buffer",), observable=True)
def load_window(
    buffer: Value, rows: Value, strides: Values, starts: Values, stops: Values, exact: Value, other: Value,
    otherwise: Region,
) -> TileType:  # fmt: skip
    """A `load` whose addresses are affine, as a chance to go faster. A hook may always give `otherwise()`.

    `rows` holds an offset for each position on the leading axes, often none, and `strides` step along the rest.
    Lanes with `starts <= position < stops` on every axis come from memory, and the others are the scalar `other`.
    A hook must give `otherwise()` unless `exact` holds and all those addresses are inside the storage.
    """
    (loaded,) = otherwise.results
    _check_window(rows, strides, starts, stops, exact, loaded.shape)
    require_type("other", TileType(pointee(buffer)), other)
    return loaded.type


@op(writes=("buffer",), observable=True)
def store_window(
    buffer: Value, rows: Value, strides: Values, starts: Values, stops: Values, exact: Value, tile: Value,
    mask: Value | None, otherwise: Region,
) -> None:  # fmt: skip
    """The `store` that mirrors `load_window`, of the lanes inside the bounds where `mask` also holds.

    Its fallback is `otherwise(tile)`.
    """
    _check_window(rows, strides, starts, stops, exact, tile.shape)
    require_type("the mask", tile.type.of(dtypes.bool_), mask)


load_window.default_rule = lambda otherwise, **_: inline(otherwise)[0]
store_window.default_rule = lambda otherwise, tile, **_: inline(otherwise, tile)
