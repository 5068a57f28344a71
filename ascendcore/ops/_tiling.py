"""Cuts a space of positions into constant tiles, and turns code for one position into code for a tile of them."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import attrs

from ascendcore.ir import Op, Region, Runs, Shape, Trait, Value, Values, dtypes, region
from ascendcore.ir.builder import current
from ascendcore.ir.nodes import Outputs
from ascendcore.ir.rewrite import Replay
from ascendcore.ops._rules import INDEX
from ascendcore.ops.control import check, for_loop
from ascendcore.ops.creation import constant
from ascendcore.ops.elementwise import all_of, apply, unary
from ascendcore.ops.indexing import positions
from ascendcore.ops.memory import load, pointee
from ascendcore.ops.shape import broadcast, broadcast_together, full, known

_LANES = 1 << 15  # enough to hide an interpreter's cost for each op, and few enough to stay in the cache
_UNKNOWN_ROW = 256


def even_part(extent: int, most: int) -> int:
    """The size of the fewest equal parts, of at most `most`, that cover `extent`. 0 stands for any extent."""
    return math.ceil(extent / math.ceil(extent / most)) if extent else most


def tile_for(expected: Shape) -> Shape:
    """Inner axes are filled first, so that accesses run along rows."""
    tile, room = [], _LANES
    for axis, extent in reversed(list(enumerate(expected))):
        has_outer = any(outer != 1 for outer in expected[:axis])
        tile.append(even_part(extent, min(room, _UNKNOWN_ROW) if has_outer and not extent else room))
        room //= tile[-1]
    return tuple(reversed(tile))


def steps(extent: Value, step: int, trip: Callable[..., Sequence[Value]], *carried: Value) -> Values:
    """`carried = trip(start, *carried)` for each `start` of `range(0, extent, step)`."""
    zero = constant(0, dtypes.int64)
    if 0 < (known(extent) or 0) <= step:
        return tuple(trip(zero, *carried))
    body = region(trip, INDEX, *(value.type for value in carried), runs=Runs.REPEATEDLY)
    return for_loop(zero, extent, constant(step, dtypes.int64), carried, body, ("tiles",))


def each_origin(extents: Values, tile: Shape, visit: Callable[[Values], object], outer: Values = ()) -> Values:
    """Calls `visit` with the first position of each tile, in row-major order."""
    if (axis := len(outer)) == len(extents):
        visit(outer)
        return ()
    return steps(extents[axis], tile[axis], lambda start: each_origin(extents, tile, visit, (*outer, start)))


@attrs.frozen
class Patch:
    """The positions from `origin` on, in a tile of `shape`. The live ones are those below `extents`."""

    origin: Values
    shape: Shape
    extents: Values

    def position(self, axis: int) -> Value:
        start = self.origin[axis]
        return start if self.shape[axis] == 1 else apply("add", start, positions(self.shape, axis))

    def live(self, shape: Shape) -> Value:
        """For a tile that has this patch's extent, or 1, on each axis."""
        ragged = (axis for axis, size in enumerate(shape) if size > 1 and (known(self.extents[axis]) or -1) % size)
        return broadcast(all_of(*(apply("lt", self.position(axis), self.extents[axis]) for axis in ragged)), shape)

    def access(self, base: Value, strides: Values) -> tuple[Value, Value]:
        """The offsets and the mask of this part of a strided array."""
        for axis, stride in enumerate(strides):
            base = apply("add", base, apply("mul", self.position(axis), stride))
        return broadcast(base, self.shape), self.live(self.shape)

    def run(self, body: Region) -> Values:
        """Builds `body` for all live positions at once. A result has extent 1 along the axes that it ignores."""
        loaded: dict[Hashable, Outputs] = {}

        def widen(op: Op, args: Mapping[str, Any]) -> Outputs | None:
            if op.spec is not load:
                return self._widened(op, args)
            if (key := tuple(args.values())) not in loaded:
                loaded[key] = self._widened(op, args)
            return loaded[key]

        replay = Replay(current(), widen, keeps_types=False)
        return replay.inline(body, [self.position(axis) for axis in range(len(self.shape))])

    def _widened(self, op: Op, args: Mapping[str, Any]) -> Outputs:
        lanes = {name: arg for name, arg in args.items() if isinstance(arg, Value) and name != "buffer"}
        if op.spec is check:
            condition, *values = broadcast_together(args["condition"], *args["values"])
            holds = apply("or", condition, unary("not", self.live(condition.shape)))
            return check(**{**args, "condition": holds, "values": tuple(values)}) or ()
        tiles = broadcast_together(*lanes.values())
        if op.spec.effects.writes:
            tiles = [broadcast(tile, self.shape) for tile in tiles]
        wide = {**args, **dict(zip(lanes, tiles, strict=True))}
        if op.has(Trait.ACCESS):
            shape = wide["offsets"].shape
            wide["mask"] = all_of(self.live(shape), *filter(None, [wide["mask"]]))
            if op.spec is load:
                wide["other"] = wide["other"] or full(0, pointee(wide["buffer"]), shape)
        return op.spec(**wide) or ()
