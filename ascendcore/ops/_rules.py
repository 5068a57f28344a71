"""Checks that many type rules make."""

from ascendcore.diagnostics import Refusal, require
from ascendcore.ir import Kind, TileType, Value, dtypes

BOOL = TileType(dtypes.bool_)
INDEX = TileType(dtypes.int64)


def one_type(what: str, kinds: Kind, first: Value, *others: Value) -> TileType:
    """The type that these operands must share."""
    require_kind(what, first, kinds)
    require_type(f"each operand of {what}", first.type, *others)
    return first.type


def require_kind(what: str, value: Value, kinds: Kind) -> None:
    if value.dtype.kind not in kinds:
        raise Refusal(f"{what} is not defined for {value.dtype}")


def require_type(what: str, wanted: TileType, *values: Value | None) -> None:
    for value in values:
        if value is not None and value.type != wanted:
            raise Refusal(f"{what} must be {wanted}, not {value.type}")


def require_axis(axis: int, tile: Value) -> None:
    require(0 <= axis < tile.rank, f"there is no axis {axis} in {tile.type}")


def without_axis(tile: Value, axis: int) -> TileType:
    require_axis(axis, tile)
    extents = tile.shape
    return TileType(tile.dtype, extents[:axis] + extents[axis + 1 :])
