"""Tensors as the operands of instructions, and the checked loads and stores that their defaults make."""

from typing import TypeAlias

import attrs

from ascendcore.diagnostics import require
from ascendcore.ir import DType, Value, Values, dtypes
from ascendcore.ops.atomics import atomic
from ascendcore.ops.instructions.numbers import Like, Num, demand, num
from ascendcore.ops.memory import load, pointee, store
from ascendcore.ops.onchip import alloc
from ascendcore.ops.pointers import retype
from ascendcore.ops.shape import broadcast_together, known

BLOCK_BYTES = 32
UB_BYTES = 192 * 1024
"""The unified buffer of the A2 and A3 chips, for which these instructions are."""
UB_KEY, TAGS_KEY, FLAGS_KEY, FIRST_ARRAY_KEY = range(4)
"""The keys for `alloc`."""

Global: TypeAlias = Values
"""A place in global memory: a buffer, and an int64 offset."""
Local: TypeAlias = Values
"""A view of a tensor in the unified buffer: a buffer, then as int64 counts of elements where the tensor starts,
where in it the view starts, and the tensor's size. A size of 0 stands for the rest of the unified buffer."""


def element(operand: Values) -> DType:
    return pointee(operand[0])


def is_local(operand: Values) -> bool:
    return len(operand) == 4


def require_element(what: str, operand: Values, allowed: tuple[DType, ...]) -> None:
    names = "one of " * (len(allowed) > 1) + ", ".join(map(str, allowed))
    require(element(operand) in allowed, f"{what} must hold {names}, not {element(operand)}")


def require_same(*operands: Values) -> None:
    names = dict.fromkeys(str(element(operand)) for operand in operands)
    require(len(names) == 1, f"the tensors must have one dtype, not {' and '.join(names)}")


def unified_buffer(dtype: DType) -> tuple[Value, Num]:
    """This core's bytes as elements of `dtype`, and the offset of address 0."""
    buffer, base = alloc(UB_KEY, dtypes.uint8, "UB", UB_BYTES, 1)
    return retype(buffer, dtype), Num(base) // dtype.size


@attrs.frozen
class Operand:
    """Places count elements from the start of the view."""

    name: str
    dtype: DType
    buffer: Value
    origin: Num
    offset: Num
    extent: Num | None
    """None in global memory, where `load` and `store` know the bounds."""
    is_safe: bool = False
    """Whether the accesses to come are known to stay inside the tensor."""

    @classmethod
    def of(cls, name: str, operand: Values) -> "Operand":
        dtype = element(operand)
        if not is_local(operand):
            return cls(name, dtype, operand[0], num(0), Num(operand[1]), None)
        origin, offset, extent = map(Num, operand[1:])
        extent = extent.eq(0).where(UB_BYTES // dtype.size - origin, extent)
        return cls(name, dtype, unified_buffer(dtype)[0], origin, offset, extent)

    @classmethod
    def whole(cls, dtype: DType) -> "Operand":
        """The unified buffer, for callers that check their own addresses."""
        return cls("", dtype, unified_buffer(dtype)[0], num(0), num(0), num(UB_BYTES // dtype.size), is_safe=True)

    @property
    def block(self) -> int:
        return BLOCK_BYTES // self.dtype.size

    @property
    def address(self) -> Num:
        return (self.origin + self.offset) * self.dtype.size

    def retyped(self, dtype: DType) -> "Operand":
        assert self.extent is not None
        scaled = (each * self.dtype.size // dtype.size for each in (self.origin, self.offset, self.extent))
        return Operand(self.name, dtype, unified_buffer(dtype)[0], *scaled)  # type: ignore[arg-type]

    def checked(self, reach: Like, alignment: int = BLOCK_BYTES) -> "Operand":
        """Reports a view that is not aligned, or does not hold places up to `reach`. A reach of 0 needs nothing."""
        if self.extent is None:
            return self
        end, is_idle = self.offset + reach, num(reach) <= 0
        text = f"{self.name} starts {{}} bytes into its tensor, which is not a multiple of {alignment}"
        start, hint = self.offset * self.dtype.size, f"start the view at a multiple of {alignment // self.dtype.size}"
        if alignment > self.dtype.size:
            demand(is_idle | (start % alignment).eq(0), "misaligned", text, start, hint=hint)
        fits = is_idle | (self.offset >= 0) & (end <= self.extent)
        text = f"this reaches elements {{}} to {{}} of {self.name}, whose tensor has {{}} of {self.dtype}"
        hint = "make the buffer larger, or lower the count, the repeats or the strides"
        demand(fits, "out-of-bounds", text, self.offset, end - 1, self.extent, hint=hint)
        return attrs.evolve(self, is_safe=fits.known == 1)

    def load(self, places: Num, live: Like = True, other: Like = 0) -> Num:
        offsets, mask, padding = self._access(places, live, other)
        return Num(load(self.buffer, offsets, mask, padding))

    def store(self, places: Num, tile: Like, live: Like = True, combine: str | None = None) -> None:
        """With `combine`, an atomic update by that function."""
        offsets, mask, stored = self._access(places, live, tile)
        if combine:
            atomic(combine, self.buffer, offsets, stored, mask)
        else:
            store(self.buffer, offsets, stored, mask)

    def _access(self, places: Num, live: Like, tile: Like) -> tuple[Value, Value | None, Value]:
        inner, mask = self.offset + places, num(live)
        if self.extent is not None:
            mask = mask if self.is_safe else mask & inner.within(self.extent)
            inner = unified_buffer(self.dtype)[1] + self.origin + inner
        offsets, lanes, data = broadcast_together(inner.value, mask.value, num(tile).to(self.dtype).value)
        return offsets, None if known(lanes) is True else lanes, data
