"""Ops that change the type of each element."""

from ascendcore.diagnostics import require
from ascendcore.ir import DType, Kind, TileType, Trait, Value, dtypes, op
from ascendcore.ops._rules import require_kind
from ascendcore.ops.creation import constant
from ascendcore.ops.elementwise import apply, unary, where
from ascendcore.ops.shape import broadcast, full, known, uniform


@op(traits=Trait.ELEMENTWISE)
def cast(tile: Value, dtype: DType) -> TileType:
    """Each lane converted to `dtype`.

    To bool: whether it is not zero. To a float: the nearest, ties to even; float8_e4m3fn has no infinity, and
    stops at its limits. To an integer: rounded toward zero, then wrapped; NaN gives 0, and a float beyond 64-bit
    integers gives the nearest limit of `dtype`.
    """
    require_kind("a cast", tile, Kind.DATA)
    require(dtype.kind in Kind.DATA, f"nothing can be cast to {dtype}")
    return tile.type.of(dtype)


@cast.fold
def _fold_cast(tile: Value, dtype: DType) -> Value | None:
    if tile.dtype is dtype:
        return tile
    if (value := known(tile)) is not None:
        return full(value, dtype, tile.shape)
    scalar = uniform(tile)
    return broadcast(cast(scalar, dtype), tile.shape) if scalar and tile.rank else None


def in_float32(tile: Value) -> Value:
    """A narrower float widened, and anything else as it is."""
    return cast(tile, dtypes.float32) if tile.dtype.is_narrow_float else tile


@op(traits=Trait.ELEMENTWISE | Trait.VIEW)
def bitcast(tile: Value, dtype: DType) -> TileType:
    """The bits of each lane, read as another type of the same width."""
    require_kind("a bitcast", tile, Kind.DATA)
    require(tile.dtype.bits == dtype.bits, f"{tile.dtype} cannot be bitcast to {dtype}: their widths differ")
    return tile.type.of(dtype)


@bitcast.fold
def _fold_bitcast(tile: Value, dtype: DType) -> Value | None:
    return tile if tile.dtype is dtype else None


@op(traits=Trait.ELEMENTWISE)
def cast_toward_zero(tile: Value, dtype: DType) -> TileType:
    """Each float in a narrower float type, rounded toward zero."""
    narrows = tile.dtype.is_float and dtype.is_float and dtype.bits < tile.dtype.bits
    require(narrows, f"a rounding mode is for narrowing floats, not for {tile.dtype} to {dtype}")
    return tile.type.of(dtype)


@cast_toward_zero.default
def _step_back(tile: Value, dtype: DType) -> Value:
    nearest = cast(tile, dtype)
    overshot = apply("gt", unary("abs", cast(nearest, tile.dtype)), unary("abs", tile))
    bits = bitcast(nearest, dtypes.integer(dtype.bits, signed=False))
    return bitcast(where(overshot, apply("sub", bits, 1), bits), dtype)


@op(traits=Trait.ELEMENTWISE)
def cast_saturating(tile: Value, dtype: DType) -> TileType:
    """Like `cast` to an integer type, but a value outside its range gives the nearest limit."""
    require_kind("a saturating cast", tile, Kind.DATA)
    require(dtype.is_int, f"a saturating cast gives an integer, not {dtype}")
    return tile.type.of(dtype)


@cast_saturating.default
def _clamp(tile: Value, dtype: DType) -> Value:
    source = tile.dtype
    if source.kind is Kind.BOOL:
        return cast(tile, dtype)
    if source.is_int:
        raised = apply("max", tile, max(dtype.min, source.min))
        return cast(apply("min", raised, min(dtype.max, source.max)), dtype)
    # `min` and `max + 1` are powers of two or zero, so a float holds them exactly.
    wide = in_float32(tile)
    raised = cast(apply("max", wide, dtype.min), dtype)
    return where(apply("ge", wide, dtype.max + 1), constant(dtype.max, dtype), raised)
