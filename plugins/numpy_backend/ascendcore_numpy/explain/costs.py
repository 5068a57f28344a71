"""What each line of a launch moves and computes. These are counts, and say nothing of time."""

import collections
import math
from collections.abc import Mapping

import attrs
import numpy as np

from ascendcore.diagnostics import Location
from ascendcore.ir import Op
from ascendcore_numpy.batch import Array, Ctx
from ascendcore_numpy.events import Access, AccessKind
from ascendcore_numpy.explain.arithmetic import Step

KINDS = ("bytes_loaded", "bytes_stored", "arithmetic", "multiply_adds")
"""Bytes are those of the arguments. An atomic counts as a store."""


@attrs.define
class Fill:
    """How full the tiles of one access were."""

    live: int = 0
    lanes: int = 0


class Costs:
    def __init__(self, steps: Mapping[Op, Step], watched_loads: frozenset[Op | None]) -> None:
        self._steps, self._watched_loads = steps, watched_loads
        self._counts: collections.Counter[tuple[Op, str]] = collections.Counter()
        self._masks: dict[Op | None, Array | None] = {}
        self.fills: dict[Op, Fill] = collections.defaultdict(Fill)

    def move(self, access: Access) -> None:
        op = access.ctx.op
        if op in self._watched_loads:
            self._masks[op] = access.mask
        if not (access.is_on_chip or access.buffer.is_temporary):
            lanes = len(access.programs) * op.args["offsets"].size
            boxes, fill = access.boxes, self.fills[op]
            live = round(lanes * _share(access.mask)) if boxes is None else sum(each.lanes for each in boxes)
            fill.live, fill.lanes = fill.live + live, fill.lanes + lanes
            self._counts[op, KINDS[access.kind is not AccessKind.LOAD]] += live * access.buffer.dtype.size

    def compute(self, ctx: Ctx) -> None:
        if step := self._steps.get(ctx.op):
            share = math.prod(_share(self._masks.get(load)) for load in step.loads)
            self._counts[ctx.op, "arithmetic"] += round(len(ctx.state) * step.lanes * share)

    def multiply(self, ctx: Ctx) -> None:
        step = self._steps[ctx.op]
        lhs, rhs = map(self._masks.get, step.loads)
        share = _share(None if lhs is None else lhs.max(-1, keepdims=True)) * _share(rhs)
        self._counts[ctx.op, "multiply_adds"] += round(len(ctx.state) * step.lanes * share)

    def by_line(self) -> dict[tuple[Location, str], int]:
        totals: collections.Counter[tuple[Location, str]] = collections.Counter()
        for (op, kind), count in self._counts.items():
            totals[Location(op.location.file, op.location.line, op.location.function), kind] += count
        return dict(totals)


def _share(mask: Array | None) -> float:
    return 1 if mask is None else int(np.count_nonzero(mask)) / mask.size
