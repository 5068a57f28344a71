"""The checked loads and stores that the defaults of instructions make."""

import attrs

from ascendcore.ir import DType, Value, Values, dtypes
from ascendcore.ir.dtypes import Space
from ascendcore.ops.atomics import atomic
from ascendcore.ops.instructions.handles import BLOCK_BYTES, LocalView, element, in_words, space_of
from ascendcore.ops.instructions.numbers import Like, Num, demand, num
from ascendcore.ops.memory import load, store
from ascendcore.ops.onchip import BIAS_TABLE, SPACES, STACK, alloc
from ascendcore.ops.pointers import retype
from ascendcore.ops.shape import broadcast_together, known
from ascendcore.ops.sync import core_index

_MEMORIES = (*SPACES, BIAS_TABLE)
_KEYS = (
    *_MEMORIES,
    *(f"tags of {name}" for name in _MEMORIES),
    "flags",
    "cross-core flags",
    "cmp_mask",
    "sparse indices",
)
"""The place of each in this tuple is its key for `alloc`. Numbered allocations come after them."""


def allocated(key: str | int, dtype: DType, space: str, size: int, banks: int) -> tuple[Value, Num]:
    """A buffer, and the offset in it of this core's `size` elements."""
    buffer, base = alloc(_KEYS.index(key) if isinstance(key, str) else len(_KEYS) + key, dtype, space, size, banks)
    return buffer, Num(base) + (Num(core_index()).to(dtypes.int64) + 1) * size if banks > 1 else Num(base)


def on_stack(key: str | int, dtype: DType, size: int, banks: int) -> Values:
    buffer, offset = allocated(key, dtype, STACK, size, banks)
    return buffer, offset.value


def on_chip(space: Space, dtype: DType) -> tuple[Value, Num]:
    """The bytes of a memory as elements of `dtype`, and the offset of address 0."""
    buffer, base = allocated(space.name, dtypes.uint8, space.name, space.size, space.banks)
    return retype(buffer, dtype, space), base // dtype.size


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
    base: Num | None = None
    """If `buffer` is a copy of the tensor's memory, the offset in it of address 0."""

    @classmethod
    def of(cls, name: str, operand: Values) -> "Operand":
        dtype = element(operand)
        if not (space := space_of(operand)):
            return cls(name, dtype, operand[0], num(0), Num(operand[1]), None)
        view = LocalView(*map(Num, operand))
        extent = view.extent.eq(0).where(space.size // dtype.size - view.origin, view.extent)
        return cls(name, dtype, on_chip(space, dtype)[0], view.origin, view.offset, extent)

    @classmethod
    def whole(cls, dtype: DType, space: Space) -> "Operand":
        """All of a memory, for callers that check their own addresses."""
        return cls("", dtype, on_chip(space, dtype)[0], num(0), num(0), num(space.size // dtype.size), is_safe=True)

    @property
    def space(self) -> Space:
        assert self.buffer.dtype.space is not None
        return self.buffer.dtype.space

    @property
    def block(self) -> int:
        return BLOCK_BYTES // self.dtype.size

    @property
    def address(self) -> Num:
        return (self.origin + self.offset) * self.dtype.size

    def retyped(self, dtype: DType) -> "Operand":
        assert self.extent is not None
        scaled = (each * self.dtype.size // dtype.size for each in (self.origin, self.offset, self.extent))
        return Operand(self.name, dtype, on_chip(self.space, dtype)[0], *scaled)  # type: ignore[arg-type]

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

    def aligned(self, alignment: int) -> "Operand":
        """For an address that must be a multiple of more than a block, which its tensor's need not be."""
        if self.extent is not None and alignment > BLOCK_BYTES:
            text = f"{self.name} starts at byte {{}} of {in_words(self.space)}, which is not a multiple of {alignment}"
            demand((self.address % alignment).eq(0), "misaligned", text, self.address)
        return self

    def moved(self, places: Like) -> "Operand":
        return attrs.evolve(self, offset=self.offset + places, is_safe=False)

    def mirrored(self, key: int) -> "Operand":
        """The same view, in a private memory that is shaped like its own."""
        buffer, base = allocated(key, self.dtype, "L1", self.space.size // self.dtype.size, self.space.banks)
        return attrs.evolve(self, buffer=buffer, base=base)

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
            inner = (on_chip(self.space, self.dtype)[1] if self.base is None else self.base) + self.origin + inner
        offsets, lanes, data = broadcast_together(inner.value, mask.value, num(tile).to(self.dtype).value)
        return offsets, None if known(lanes) is True else lanes, data
