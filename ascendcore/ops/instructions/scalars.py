"""The scalar unit's instructions that no operator spells."""

from ascendcore.diagnostics import require
from ascendcore.ir import DType, TileType, Value, dtypes, op
from ascendcore.ops._rules import INDEX, require_type
from ascendcore.ops.instructions.numbers import Num, grid
from ascendcore.ops.instructions.rounding import convert

_BITS = 64
_MODES = {dtypes.float16: ("odd",), dtypes.int32: ("rint", "floor", "ceil", "round")}


@op()
def count_bits(fn: str, word: Value, bit: int) -> TileType:
    """Of a uint64, as int64: the "total" of its bits that equal `bit`, or the position of the "first" of them, or -1.

    "leading" counts the zeros at its top. "sign" counts the bits after the top one that equal it, or is -1 if all do.
    """
    require(fn in ("total", "first", "leading", "sign"), f"there is no count {fn!r}")
    require(bit in (0, 1), f"a bit is 0 or 1, not {bit}")
    require_type("the word", TileType(dtypes.uint64), word)
    return INDEX


@count_bits.default
def _bit_by_bit(fn: str, word: Value, bit: int) -> Value:
    (position,), signed = grid(_BITS), Num(word).to(dtypes.int64)
    bits = (signed >> position) & 1
    if fn == "total":
        return bits.eq(bit).to(dtypes.int64).reduce("add").value
    if fn == "first":
        first = bits.eq(bit).where(position, _BITS).reduce("min")
        return (first < _BITS).where(first, -1).value
    top = bits.ne((signed < 0).to(dtypes.int64) if fn == "sign" else 0).where(position, -1).reduce("max")
    return ((top < 0).where(-1, _BITS - 2 - top) if fn == "sign" else _BITS - 1 - top).value


@op()
def scalar_cast(value: Value, dtype: DType, rounding: str) -> TileType:
    """A float32 as int32 or float16, rounded as by the vector unit's "cast"."""
    require_type("the value", TileType(dtypes.float32), value)
    require(dtype in _MODES, f"scalar_cast gives int32 or float16, not {dtype}")
    names = ", ".join(f"CAST_{each.upper()}" for each in _MODES[dtype])
    require(rounding in _MODES[dtype], f"a scalar_cast to {dtype} takes {names}, not CAST_{rounding.upper()}")
    return TileType(dtype)


@scalar_cast.default
def _as_one_lane(value: Value, dtype: DType, rounding: str) -> Value:
    return convert(value, dtype, rounding)
