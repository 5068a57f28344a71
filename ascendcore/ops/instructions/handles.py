"""How tensors travel between instructions. The type of a tensor's first value gives its element and its memory."""

from typing import Generic, NamedTuple, TypeAlias, TypeVar

from ascendcore.chips import CHIPS, DEFAULT_CHIP, Chip
from ascendcore.diagnostics import require
from ascendcore.ir import DType, TileType, Value, Values, dtypes
from ascendcore.ir.dtypes import Space
from ascendcore.ops._rules import INDEX
from ascendcore.ops.memory import pointee
from ascendcore.ops.onchip import BIAS_TABLE

T = TypeVar("T")

BLOCK_BYTES = 32
MAX_BYTES = 256 * 1024
"""No unified buffer is larger, so no vector instruction needs a larger tile."""
_BIAS_TABLE_BYTES = 1024

POSITIONS = {
    **dict.fromkeys(("VECIN", "VECOUT", "VECCALC"), "UB"),
    **dict.fromkeys(("A1", "B1", "C1"), "L1"),
    "A2": "L0A",
    "B2": "L0B",
    "C2": BIAS_TABLE,
    "CO1": "L0C",
}
"""The memory behind each logical position."""

Global: TypeAlias = Values
"""A place in global memory: a buffer, and an int64 offset."""
Local: TypeAlias = Values
"""A view of a tensor on chip, with the fields of `LocalView`."""


class LocalView(NamedTuple, Generic[T]):
    """The fields of a `Local`, as values of the IR or of a backend. All but the first are int64 counts of elements."""

    buffer: T
    origin: T
    """Where in its memory the tensor starts."""
    offset: T
    """Where in the tensor the view starts."""
    extent: T
    """The size of the tensor. 0 stands for the rest of its memory."""


def space_named(name: str, chip: Chip, banks: int = 1) -> Space:
    return Space(name, _BIAS_TABLE_BYTES if name == BIAS_TABLE else getattr(chip, name.lower()), banks)


UB, BIAS_SPACE = (space_named(name, CHIPS[DEFAULT_CHIP]) for name in ("UB", BIAS_TABLE))


def in_words(space: Space) -> str:
    return {"UB": "the unified buffer", BIAS_TABLE: "the bias table"}.get(space.name, space.name)


def element(operand: Values) -> DType:
    return pointee(operand[0])


def space_of(operand: Values) -> Space | None:
    """None in global memory. A view whose type names no memory, as a plugin's op may give, is in the unified buffer."""
    if not operand or not operand[0].dtype.pointee:
        return None
    return operand[0].dtype.space or (UB if len(operand) == len(LocalView._fields) else None)


def memory_of(operand: Values) -> str:
    """The name of an operand's space, or "GM"."""
    return space.name if (space := space_of(operand)) else "GM"


def is_local(operand: Values) -> bool:
    return space_of(operand) is not None


def view_of(tensor: Local) -> tuple[LocalView[Value], Space]:
    space = space_of(tensor)
    assert space is not None
    return LocalView(*tensor), space


def global_type(dtype: DType) -> tuple[TileType, ...]:
    return TileType(dtypes.buffer_of(dtype)), INDEX


def local_type(dtype: DType, space: Space) -> tuple[TileType, ...]:
    return LocalView(TileType(dtypes.buffer_of(dtype, space)), INDEX, INDEX, INDEX)[:]


def require_memory(what: str, operand: Values, *allowed: str) -> None:
    require(memory_of(operand) in allowed, f"{what} must lie in {' or '.join(allowed)}, not in {memory_of(operand)}")


def require_element(what: str, operand: Values, allowed: tuple[DType, ...]) -> None:
    names = "one of " * (len(allowed) > 1) + ", ".join(map(str, allowed))
    require(element(operand) in allowed, f"{what} must hold {names}, not {element(operand)}")


def require_same(*operands: Values) -> None:
    names = dict.fromkeys(str(element(operand)) for operand in operands)
    require(len(names) == 1, f"the tensors must have one dtype, not {' and '.join(names)}")
