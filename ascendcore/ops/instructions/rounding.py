"""The vector unit's conversions. They round as they are told, and integers stop at the limits of their type."""

from ascendcore.diagnostics import require
from ascendcore.ir import DType, Value, dtypes
from ascendcore.ops.composite import round_half_away
from ascendcore.ops.conversion import bitcast, cast, cast_saturating, in_float32
from ascendcore.ops.elementwise import unary
from ascendcore.ops.instructions.numbers import Num, num

_DIRECTED = ("rint", "floor", "ceil", "round", "trunc")
HALF_MAX = 65504

_MODES: dict[tuple[str, str], tuple[str, ...]] = {
    (source, target): modes
    for modes, pairs in {
        ("none",): "int8>float16 uint8>float16 int16>float32 float16>float32 int32>int16 int32>int64 int64>int32",
        _DIRECTED: """float16>int16 float16>int32 float32>int16 float32>int32 float32>int64 float32>float32
            int64>float32""",
        ("none", *_DIRECTED): "int16>float16 float16>int8 float16>uint8 int32>float32",
        ("none", *_DIRECTED, "odd"): "float32>float16",
    }.items()
    for source, target in (pair.split(">") for pair in pairs.split())
}
"""The conversions of the A2 and A3 chips, with the modes that each takes."""


def require_conversion(source: DType, target: DType, mode: str | None) -> None:
    modes = _MODES.get((source.name, target.name))
    targets = ", ".join(each for start, each in _MODES if start == source.name) or "nothing"
    require(modes, f"the device cannot cast {source} to {target}; it casts {source} to {targets}")
    names = ", ".join(f"CAST_{each.upper()}" for each in modes or ())
    require(mode in (modes or ()), f"a cast from {source} to {target} takes {names}, not CAST_{str(mode).upper()}")


def convert(tile: Value, dtype: DType, mode: str = "none") -> Value:
    """`mode` "none" is "rint", and "round" takes ties away from zero."""
    mode = "rint" if mode == "none" else mode
    if tile.dtype.is_float and dtype is tile.dtype:
        tile = Num(tile).eq(0).where(num(0).to(dtype), tile).value
    if tile.dtype.is_float and (dtype.is_int or dtype is tile.dtype):
        tile = round_half_away(in_float32(tile)) if mode == "round" else unary(mode, in_float32(tile))
    if dtype.is_int:
        return cast_saturating(tile, dtype)
    return cast(tile, dtype) if mode == "rint" or dtype is tile.dtype else _to_neighbour(tile, dtype, mode)


def _to_neighbour(tile: Value, dtype: DType, mode: str) -> Value:
    """One of the two floats around each lane. Their bits differ by one."""
    exact, unsigned = dtypes.float64 if tile.dtype.is_float else dtypes.uint64, dtypes.integer(dtype.bits, signed=False)

    def size(bits: Num) -> Num:
        return Num(unary("abs", bitcast(bits.value, dtype))).to(exact)

    wide = cast(tile, dtypes.float64 if tile.dtype.is_float else dtypes.int64)
    wanted, nearest = Num(unary("abs", wide)).to(exact), Num(bitcast(cast(tile, dtype), unsigned))
    inner = (size(nearest) > wanted).where(nearest - 1, nearest)
    is_inexact, beyond = size(inner) < wanted, 2**16 if dtype is dtypes.float16 else 2**63
    goes_out = {
        "trunc": lambda: is_inexact & False,
        "floor": lambda: is_inexact & (Num(wide) < 0),
        "ceil": lambda: is_inexact & (Num(wide) > 0),
        "odd": lambda: is_inexact & (inner & 1).eq(0),
        "round": lambda: is_inexact & (wanted - size(inner) >= size(inner + 1).min(beyond) - wanted),
    }
    return bitcast(goes_out[mode]().where(inner + 1, inner).value, dtype)
