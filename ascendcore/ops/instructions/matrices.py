"""Matrices as they lie in memory, their products, and the conversions on the way out of the cube."""

from collections.abc import Callable
from typing import TypeAlias

import attrs

from ascendcore.ir import DType, Value, region
from ascendcore.ir.dtypes import float16, float32, int8, int16, int32, int64, uint8, uint32
from ascendcore.ops.control import branch
from ascendcore.ops.conversion import bitcast
from ascendcore.ops.elementwise import unary
from ascendcore.ops.instructions.handles import BLOCK_BYTES
from ascendcore.ops.instructions.numbers import Like, Num, grid, in_chunks, num
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.rounding import HALF_MAX
from ascendcore.ops.linalg import dot
from ascendcore.ops.shape import broadcast, full, permute

FRACTAL = 16
"""The rows of a fractal, which is the cube's unit of a matrix."""
FRACTAL_BYTES = FRACTAL * BLOCK_BYTES
ACCUMULATORS = {int8: int32, float16: float32, float32: float32}
_HF32_DROPPED_BITS = 12

Place: TypeAlias = Callable[[Num, Num], Num]
"""The element at which a row and a column lie."""


def rounded_up(number: Num, unit: int) -> Num:
    return number.ceil_div(unit) * unit


def row_major(pitch: Like) -> Place:
    return lambda row, column: row * pitch + column


def nz(width: Like, strip: Like, pitch: "Like | None" = None) -> Place:
    """Strips of `width` columns, which start `strip` elements apart. In each, the rows are `pitch` apart."""
    return lambda row, column: row * (width if pitch is None else pitch) + (column // width * strip + column % width)


def zz(width: int, fractals: Like) -> Place:
    """Rows of so many `fractals`, which each have 16 rows of `width` columns. It is the order of L0A."""
    return lambda row, column: (
        (row // FRACTAL * fractals + column // width) * (FRACTAL * width) + row % FRACTAL * width + column % width
    )


def zn(height: int, fractals: Like) -> Place:
    """Rows of so many `fractals`, which each have 16 columns of `height` rows. It is the order of L0B."""
    return lambda row, column: row // height * fractals * (FRACTAL * height) + row % height + column * height


@attrs.frozen
class Block:
    """A tile's worth of a matrix."""

    top: Num
    left: Num
    shape: tuple[int, int]

    def lanes(self) -> tuple[Num, Num]:
        row, column = grid(*self.shape)
        return self.top + row, self.left + column

    @property
    def columns(self) -> "Block":
        """The same columns of a matrix that has one row."""
        return Block(num(0), self.left, (1, self.shape[1]))


@attrs.frozen
class Matrix:
    operand: Operand
    height: Num
    width: Num
    place: Place
    is_transposed: bool = False
    """Whether it is the transpose of the matrix that the other fields describe."""

    def checked(self, alignment: int = BLOCK_BYTES) -> "Matrix":
        """Its last element must be its furthest."""
        reach = ((self.height > 0) & (self.width > 0)).where(self.place(self.height - 1, self.width - 1) + 1, 0)
        return attrs.evolve(self, operand=self.operand.checked(reach, alignment))

    def load(self, block: Block, live: Like = True) -> Num:
        """Lanes outside the matrix are 0."""
        if self.is_transposed:  # so that each row of the load is contiguous
            stored = attrs.evolve(self, is_transposed=False).load(Block(block.left, block.top, block.shape[::-1]), live)
            return Num(permute(stored.value, (1, 0)))
        row, column = block.lanes()
        loaded = self.operand.load(self.place(row, column), (row < self.height) & (column < self.width) & live)
        return Num(broadcast(loaded.value, block.shape))

    def store(self, block: Block, tile: Like, live: Like = True, combine: str | None = None) -> None:
        row, column = block.lanes()
        self.operand.store(self.place(row, column), tile, (row < self.height) & (column < self.width) & live, combine)


def each_block(height: Num, width: Num, side: int, visit: Callable[[Block], None]) -> None:
    """Covers a matrix with blocks of at most `side` by `side`."""
    shape = _side(height, side), _side(width, side)
    in_chunks(height, shape[0], lambda top: in_chunks(width, shape[1], lambda left: visit(Block(top, left, shape))))


def _side(extent: Num, most: int) -> int:
    return most if extent.known is None else max(1, min(extent.known, most))


Factor: TypeAlias = Callable[[Block], Num]
"""Gives a block of one operand of a product, with zeros past its edges."""


def product(lhs: Factor, rhs: Factor, dtype: DType, depth: Num, block: Block) -> Num:
    """One block of the product of two matrices of `dtype`."""
    step = _side(depth, max(*block.shape, FRACTAL))

    def add(first: Num, total: Num) -> list[Num]:
        factors = (
            lhs(Block(block.top, first, (block.shape[0], step))),
            rhs(Block(first, block.left, (step, block.shape[1]))),
        )
        return [Num(dot(factors[0].value, factors[1].value, total.value))]

    return in_chunks(depth, step, add, Num(full(0, ACCUMULATORS[dtype], block.shape)))[0]


def in_hf32(tile: Num, is_on: Num, ties_away: Num) -> Num:
    """With the mode on, a float32 factor is rounded to 11 bits of fraction."""
    if tile.value.dtype is not float32 or is_on.known == 0:
        return tile

    def rounded() -> Value:
        bits, unit = Num(bitcast(tile.value, uint32)), 1 << _HF32_DROPPED_BITS
        tie = ties_away.where(num(1).to(uint32), (bits >> _HF32_DROPPED_BITS) & 1)
        nearest = bitcast(((bits + tie + (unit // 2 - 1)) & (2**32 - unit)).value, float32)
        return tile.eq(tile).where(nearest, tile).value

    return Num(branch(is_on.value, region(lambda: [rounded()]), region(lambda: [tile.value]))[0])


def needs_scale(source: DType, target: DType) -> bool:
    return target.size == 1 or (source, target) == (int32, float16)


def requantized(tile: Num, word: Num, dtype: DType) -> Num:
    """An accumulator as `dtype`, by the packed parameters in a uint64.

    Bits 13 to 31 are those of a float32 scale. If bit 36 is set, an int32 is first shifted right by one more than bits
    32 to 35, and saturated to int16. For 8 bits, bits 37 to 45 are an offset, and bit 46 makes the result signed.
    """
    word = word.to(int64)
    scale = Num(bitcast((word & 0xFFFFE000).to(uint32).value, float32))
    if tile.value.dtype is int32:
        shifted = (tile >> (((word >> 32) & 15) + 1).to(int32)).clamp(int16.min, int16.max)
        tile = ((word >> 36) & 1).ne(0).where(shifted, tile)
    scaled = tile.to(float32) * scale
    if dtype is float16:
        return scaled.clamp(-HALF_MAX, HALF_MAX).to(dtype)
    offset, is_signed = ((word << 18) >> 55).to(int32), ((word >> 46) & 1).ne(0)
    whole = Num(unary("rint", scaled.clamp(-256, 255).value)).to(int32) + offset
    return is_signed.where(whole.clamp(int8.min, int8.max), whole.clamp(0, uint8.max)).to(dtype)
