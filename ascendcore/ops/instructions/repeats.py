"""The mask, repeat and stride model that all vector instructions share.

A block is 32 bytes, and a repeat is 8 blocks of the widest operand. With `B` elements in an operand's block, its lane
`l` of repeat `r` is element `(r * repeat_stride + l // B * block_stride) * B + l % B`.
"""

import enum
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from ascendcore.ir import DType, Shape, Values, dtypes
from ascendcore.ops.instructions.handles import BLOCK_BYTES, MAX_BYTES, Local
from ascendcore.ops.instructions.numbers import (
    Like,
    Num,
    below,
    chunk_size,
    demand,
    grid,
    highest_bit,
    in_chunks,
    in_range,
    num,
)
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.sync import use_pipe
from ascendcore.ops.shape import broadcast, reshape

BLOCKS = 8
MAX_REPEATS = 255
MAX_STRIDE = 65535
_USUAL_REPEATS = 16
_WORD_BITS = 64


class Form(enum.Enum):
    """What an instruction's operand `lanes` holds. Bits are uint64, and the rest int64."""

    COUNT = enum.auto()
    """A count of elements, which lie one after another."""
    LENGTH = enum.auto()
    """How many of each repeat's first lanes are active, and the number of repeats."""
    BITS = enum.auto()
    """A low and a high word with a bit for each lane, and the number of repeats."""
    COUNTER = enum.auto()
    """A count of elements over all repeats, and a number of repeats that is mostly not used."""
    PRESET_BITS = enum.auto()
    """As `BITS`, from `set_vector_mask`."""
    PRESET_COUNTER = enum.auto()
    """As `COUNTER`, from `set_vector_mask`."""

    def __repr__(self) -> str:
        return self.name

    @property
    def is_counter(self) -> bool:
        return self in (Form.COUNTER, Form.PRESET_COUNTER)


@attrs.frozen
class Strided:
    operand: Operand
    block_stride: Num
    repeat_stride: Num


def lanes_in_repeat(*types: DType) -> int:
    return BLOCKS * BLOCK_BYTES // max(dtype.size for dtype in types)


class Repeats:
    """The active lanes of one instruction. Making it checks them."""

    def __init__(self, form: Form, lanes: Values, *types: DType, most: int = MAX_REPEATS, fewest: int = 1) -> None:
        """It may have the `most` repeats, and in each the `fewest` lanes."""
        use_pipe("V")
        width = self.width = lanes_in_repeat(*types)
        self.is_dense = form is Form.COUNT
        self.total: Num | None = None
        self._words: list[Num] = []
        if self.is_dense or form.is_counter:
            self.total = in_range("the count", lanes[0], 0, dtypes.int32.max)
            self.count, self._top = self.total.ceil_div(width), (self.total - 1) % width
            return
        self.count = in_range("the number of repeats", lanes[-1], 0, most)
        if form is Form.LENGTH:
            widest = max(types, key=lambda each: each.size)
            self._top = in_range(f"the mask, for {widest},", lanes[0], fewest, width) - 1
            has_lanes = self._top >= 0
        else:
            low, high = Num(lanes[0]) & (2 ** min(width, _WORD_BITS) - 1), Num(lanes[1]) * int(width > _WORD_BITS)
            has_lanes = (low | high).ne(0)
            demand(has_lanes | (not fewest), "bad-operand", f"the mask has none of its {width} bits set")
            self._words, self._top = [low, high], high.ne(0).where(highest_bit(high) + _WORD_BITS, highest_bit(low))
        if not fewest:
            self.count = has_lanes.where(self.count, 0)

    @property
    def span(self) -> Num:
        """How many elements the lanes reach in an operand that has no gaps."""
        if self.total is not None:
            return self.total
        return (self.count > 0).where((self.count - 1) * self.width + self._top + 1, 0)

    def strided(self, name: str, tensor: Local, strides: Sequence[Like], limits: Shape = (MAX_STRIDE,) * 2) -> Strided:
        """An operand with its block and repeat strides, which the form `COUNT` does not have."""
        operand = Operand.of(name, tensor)
        if self.is_dense:
            return Strided(operand.checked(self.span), num(1), num(self.width // operand.block))
        block_stride = in_range(f"the block stride of {name}", strides[0], int(name == "dst"), limits[0])
        repeat_stride = in_range(f"the repeat stride of {name}", strides[1], 0, limits[1])
        block = operand.block

        def reach(repeats: Num, top: Num) -> Num:
            last = block_stride.eq(0).where(top.min(block - 1), top // block * block_stride * block + top % block)
            return (repeats > 0).where((repeats - 1) * repeat_stride * block + last + 1, 0)

        furthest = reach(self.count, self._top)
        if self.total is not None:  # the last repeat may be short, and the one before it reach further
            furthest = furthest.max(reach(self.count - 1, num(self.width - 1)))
        return Strided(operand.checked(furthest), block_stride, repeat_stride)

    def sweep(self, body: Callable[..., Any], *carried: Num, in_order: Like = False) -> Sequence[Num]:
        """Sets `carried = body(chunk, *carried)` for chunks of repeats, or for each one if they must run `in_order`."""
        count, is_serial = self.count.min(MAX_BYTES), num(in_order)
        height = 1 if is_serial.known else chunk_size(count, _USUAL_REPEATS, MAX_BYTES // self.width)
        step = is_serial.where(1, height)

        def trip(first: Num, *state: Num) -> Any:
            return body(self._chunk(first, height, (count - first).min(step)), *state)

        return in_chunks(count, step, trip, *carried)

    def _chunk(self, first: Num, height: int, left: Num) -> "Chunk":
        size = height * self.width
        if self.is_dense:
            (position,) = grid(size)
            assert self.total is not None
            return Chunk(self, (size,), first, position, below(position, self.total - first * self.width, size))
        shape = (height, BLOCKS, self.width // BLOCKS)
        repeat, block, place = grid(*shape)
        lane = block * shape[-1] + place
        position, live = repeat * self.width + lane, below(repeat, left, height)
        if self.total is not None:
            live &= below(position, self.total - first * self.width, size)
        elif self._words:
            word = (lane < _WORD_BITS).where(*self._words)
            live &= ((word >> (lane % _WORD_BITS).to(dtypes.uint64)) & 1).ne(0)
        else:
            live &= below(lane, self._top + 1, self.width)
        return Chunk(self, shape, first, position, live)


@attrs.frozen
class Chunk:
    """Some consecutive repeats, as one tile of `shape`."""

    _repeats: Repeats
    shape: Shape
    first: Num
    """The number of its first repeat."""
    _position: Num
    live: Num

    @property
    def index(self) -> Num:
        """The number of each lane, counted over all repeats."""
        return self.first * self._repeats.width + self._position

    def grouped(self, tile: Num, size: int) -> Num:
        """The tile by repeat, by group of `size` lanes, and by lane."""
        whole, width = broadcast(tile.value, self.shape), self._repeats.width
        return Num(reshape(whole, (whole.size // width, width // size, size)))

    def load(self, source: Strided, other: Like = 0) -> Num:
        return source.operand.load(self._places(source), self.live, other)

    def store(self, target: Strided, tile: Like) -> None:
        target.operand.store(self._places(target), tile, self.live)

    def _places(self, strided: Strided) -> Num:
        if self._repeats.is_dense:
            return self.index
        repeat, group, place = grid(*self.shape)
        block, unit = strided.operand.block, self.shape[-1]
        groups = block // unit  # above 1 for an operand that is not the widest
        blocks = (self.first + repeat) * strided.repeat_stride + group // groups * strided.block_stride
        return blocks * block + (group % groups * unit if groups > 1 else 0) + place
