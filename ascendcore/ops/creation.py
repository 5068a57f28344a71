"""Values that come from nothing: constants, lane numbers and the program's place in the grid."""

from ascendcore.diagnostics import require
from ascendcore.ir import DType, Number, TileType, Value, dtypes, op


@op()
def constant(value: Number, dtype: DType) -> TileType:
    """The scalar `value`, converted to `dtype`. A hook receives it already converted."""
    return TileType(dtype)


@constant.fold
def _convert(value: Number, dtype: DType) -> Value | None:
    converted = dtype.convert(value)
    return None if repr(converted) == repr(value) else constant(converted, dtype)


@op()
def iota(extent: int) -> TileType:
    """The int32 tile `0, 1, ..., extent - 1`."""
    return TileType(dtypes.int32, (extent,))


def _grid_scalar(axis: int) -> TileType:
    require(axis in (0, 1, 2), f"a grid has the axes 0, 1 and 2, not {axis}")
    return TileType(dtypes.int32)


@op()
def program_id(axis: int) -> TileType:
    """This program's position along an axis of the grid, as int32."""
    return _grid_scalar(axis)


@op()
def num_programs(axis: int) -> TileType:
    """The extent of an axis of the grid, as int32."""
    return _grid_scalar(axis)
