"""Where each value of a kernel lies on the vector core. A broadcast takes no memory until a step needs it whole."""

import collections
import contextlib
import math
from collections.abc import Iterator

import attrs

from ascendcore import ops
from ascendcore.estimate.steps import Program
from ascendcore.estimate.tiles import BLOCK_BYTES, Tile, row_of
from ascendcore.ir import DType, Kernel, Op, Shape, Trait, Value, dtypes

MAX_TILES = 16
"""That are followed for one value. With no limit, a long chain of branches or sums would take quadratic time."""

_LANE_BY_LANE = frozenset("add sub mul div rem and or max min fmax fmin floor ceil".split())


@attrs.frozen
class Held:
    tiles: tuple[Tile, ...]
    """None for a uniform value, and one for each arm if a branch gave it."""
    shape: Shape
    """The value's, with 1 for the axes along which it is only broadcast."""


class Holdings:
    def __init__(self, kernel: Kernel) -> None:
        self.program = Program(kernel.location)
        self.definitions: dict[Value, Op] = {}
        self.users: dict[Value, list[Op]] = collections.defaultdict(list)
        self.times: dict[Value, int] = {}
        self._held: dict[Value, Held] = {}
        self._sources: dict[Value, tuple[Tile, ...]] = {}
        self._spread: dict[tuple[object, Shape], tuple[Tile, ...]] = {}
        for op in kernel.body.walk():
            self.definitions |= dict.fromkeys(op.results, op)
            for operand in dict.fromkeys(op.operands):
                self.users[operand].append(op)

    def __getitem__(self, value: Value) -> Held:
        return self._held.get(value) or Held((), (1,) * value.rank)

    def __setitem__(self, value: Value, held: Held | Tile) -> None:
        self._held[value] = Held((held,), held.shape) if isinstance(held, Tile) else held

    def made_by(self, value: Value, *specs: object) -> Op | None:
        op = self.definitions.get(value)
        return op if op and op.spec in specs else None

    def constant(self, value: Value) -> Op | None:
        """The op of the number that fills `value`, if that is known before the launch."""
        while view := self.made_by(value, ops.broadcast, ops.reshape, ops.permute):
            value = view.args["tile"]
        return self.made_by(value, ops.constant)

    @contextlib.contextmanager
    def at(self, time: int) -> Iterator[None]:
        """Adds steps at an earlier time."""
        now, self.program.time = self.program.time, time
        yield
        self.program.time = now

    def whole(self, value: Value, shape: Shape | None = None) -> tuple[Tile, ...]:
        """The tiles that have every lane of `value`. A tile of one constant is filled as the kernel starts."""
        held, shape = self[value], value.shape if shape is None else shape
        if held.tiles and math.prod(held.shape) == math.prod(shape):
            return held.tiles
        key = (held if held.tiles else value, shape)
        if key not in self._spread:
            is_early = value.rank and self.constant(value)
            with self.at(0 if is_early else self.times.get(value, 0) if value.rank else self.program.time):
                tiles = (self.spread(held, value.dtype, shape),)
            if not value.rank:
                return tiles
            self._spread[key] = tiles
        return self._spread[key]

    def operand(self, value: Value) -> tuple[Tile, ...]:
        """What an op that broadcasts nothing reads: a whole tile, an explicit buffer, or no tile for a scalar."""
        return self.whole(value) if value.rank and not value.dtype.pointee else self[value].tiles

    def spread(self, held: Held, dtype: DType, shape: Shape) -> Tile:
        compute = self.program.compute
        if held.tiles and dtype is dtypes.bool_:  # no instruction broadcasts bits
            halves = compute("cast", held.tiles, dtypes.float16, held.shape)
            return compute("cmp", [self.spread(Held((halves,), held.shape), dtypes.float16, shape)], dtype, shape)
        scratch = self.row_scratch(held, shape) if held.tiles and dtype.bits < 64 else ()
        return compute("broadcast", held.tiles, dtype, shape, scratch)

    def row_scratch(self, held: Held, shape: Shape) -> tuple[Tile, ...]:
        """A broadcast along the last axis first fills one block for each row."""
        is_needed = held.shape[-1] < shape[-1] and math.prod(held.shape) > 1
        return self.program.scratch(row_of(held.shape) * BLOCK_BYTES * is_needed, like=(row_of(held.shape),))

    def sources(self, value: Value | None) -> tuple[Tile, ...]:
        """What a loop over the lanes or rows of `value` reads. It does the arithmetic again, on one at a time."""
        return self._sources.get(value, self[value].tiles) if value else ()

    def trace_sources(self, op: Op) -> None:
        if op.spec is ops.iota:
            self._sources[op.result] = ()
        elif _is_done_lane_by_lane(op) and op.result.rank:
            tiles = (tile for operand in op.operands for tile in self.sources(operand))
            self._sources[op.result] = tuple(dict.fromkeys(tiles))[:MAX_TILES]


def _is_done_lane_by_lane(op: Op) -> bool:
    is_plain = op.spec in (ops.broadcast, ops.reshape, ops.cast, ops.compare)
    return is_plain or (op.has(Trait.ELEMENTWISE) and op.args.get("fn") in _LANE_BY_LANE)
