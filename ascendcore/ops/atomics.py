"""Indivisible updates of a buffer. Lanes take effect one by one, in row-major order."""

from ascendcore.diagnostics import require
from ascendcore.ir import Kind, TileType, Trait, Value, op
from ascendcore.ops._rules import require_kind, require_type
from ascendcore.ops.elementwise import BINARY
from ascendcore.ops.memory import accessed_type

ATOMICS = {fn: BINARY[fn] for fn in ("add", "min", "max", "fmin", "fmax", "and", "or", "xor")} | {"xchg": Kind.DATA}


@op(reads=("buffer",), writes=("buffer",), observable=True, traits=Trait.ACCESS)
def atomic(fn: str, buffer: Value, offsets: Value, tile: Value, mask: Value | None = None) -> TileType:
    """Sets `buffer[offsets]` to `binary(fn)` of itself and `tile`, or to `tile` for "xchg". Gives the old values.

    Lanes that are masked off, or are `out-of-bounds`, change nothing and give 0.
    """
    require(fn in ATOMICS, f"there is no atomic {fn!r}")
    require_kind(f"atomic {fn}", tile, ATOMICS[fn])
    require_type("the value", accessed_type(buffer, offsets, mask), tile)
    return tile.type


@op(reads=("buffer",), writes=("buffer",), observable=True, traits=Trait.ACCESS)
def atomic_cas(buffer: Value, offsets: Value, expected: Value, tile: Value, mask: Value | None = None) -> TileType:
    """Like `atomic` with "xchg", but only where the old value has the same bits as `expected`."""
    require_type("each value", accessed_type(buffer, offsets, mask), expected, tile)
    return tile.type
