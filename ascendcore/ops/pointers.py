"""Between buffers and the machine's own addresses."""

from ascendcore.ir import DType, TileType, Value, dtypes, op
from ascendcore.ir.dtypes import Space
from ascendcore.ops._rules import require_type
from ascendcore.ops.memory import pointee


@op()
def buffer_address(buffer: Value) -> TileType:
    """The byte address of offset 0, as int64."""
    pointee(buffer)
    return buffer.type.of(dtypes.int64)


@op()
def retype(buffer: Value, dtype: DType, space: Space | None = None) -> TileType:
    """The same storage as elements of `dtype`. Offset 0 is the argument's address, rounded down to their size.

    `space` only goes into the type of the handle.
    """
    pointee(buffer)
    return buffer.type.of(dtypes.buffer_of(dtype, space))


@op(by_address=True)
def find_buffer(address: Value, dtype: DType) -> TileType:
    """As `retype` gives it, the first of `Launch.buffers` whose storage holds a byte address, or else the last.

    The last is empty and at address 0, so that any access through it is `out-of-bounds`.
    """
    require_type("an address", address.type.of(dtypes.int64), address)
    return address.type.of(dtypes.buffer_of(dtype))
