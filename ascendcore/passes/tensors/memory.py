"""Places temporaries in a few buffers, so that those which are not alive together share memory.

Each running trip of a parallel loop needs temporaries of its own. So this pass also makes the `parallel_loop`s.
"""

import itertools
import os
from collections.abc import Hashable, Mapping
from typing import Any

import attrs

from ascendcore import ops, scalars
from ascendcore.ir import DType, Kernel, Op, Region, Runs, TileType, Value, Values, dtypes, region
from ascendcore.ir.builder import Builder, OpenRegion
from ascendcore.ir.nodes import Outputs
from ascendcore.ir.rewrite import Replay
from ascendcore.ir.terms import Constant, Symbol, Term
from ascendcore.ops.graph import temporary
from ascendcore.passes.liveness import Liveness
from ascendcore.passes.tensors.dependence import PROMISED, PROVED

_ALIGNMENT = 64
_CACHED_BYTES = 8 << 20  # an interpreter runs this many bytes' worth of trips in lockstep
_MAX_PRIVATE_BYTES = 1 << 30
_MAX_SLOTS, _SLOTS_OF_UNKNOWN_SIZE = 256, 8


@attrs.frozen
class Arena:
    """A buffer for temporaries, which each launch passes after the kernel's own arguments."""

    dtype: DType
    count: Term
    """How many elements it needs. The key of each symbol is the position of a parameter."""

    @property
    def name(self) -> str:
        return f"{self.dtype} temporaries"


class _Heap:
    """First-fit allocation of the temporaries of one type whose sizes are static."""

    def __init__(self, dtype: DType) -> None:
        self._unit = _ALIGNMENT // dtype.size
        self.taken: dict[Value, range] = {}
        self.size = 0

    def take(self, buffer: Value, count: int) -> int:
        count, start = -(-max(count, 0) // self._unit) * self._unit, 0
        for span in sorted(self.taken.values(), key=lambda span: span.start):
            if start + count <= span.start:
                break
            start = max(start, span.stop)
        self.taken[buffer] = range(start, start + count)
        self.size = max(self.size, start + count)
        return start


@attrs.define(eq=False)
class _Frame:
    """The temporaries outside all parallel loops, or those of one trip of such a loop."""

    is_private: bool
    heaps: dict[DType, _Heap] = attrs.field(factory=dict)
    dynamic: dict[tuple[DType, Term, int], Value | None] = attrs.field(factory=dict)
    """A temporary whose size is dynamic has a buffer to itself, which the next one of that size takes over."""

    @property
    def slots(self) -> int:
        if not self.is_private:
            return 1
        size = max(1, sum(heap.size * dtype.size for dtype, heap in self.heaps.items()))
        wanted = _SLOTS_OF_UNKNOWN_SIZE if self.dynamic else max(_CACHED_BYTES // size, os.cpu_count() or 1)
        return max(1, min(wanted, _MAX_SLOTS, _MAX_PRIVATE_BYTES // size))


@attrs.frozen
class _Place:
    frame: _Frame
    arena: Hashable
    start: int = 0


class _Plan:
    def __init__(self, kernel: Kernel) -> None:
        self._liveness, self._params = Liveness(kernel), kernel.body.params
        self.places: dict[Op, _Place] = {}
        self.frames: dict[Op, _Frame] = {}
        self._visit(kernel.body, shared := _Frame(is_private=False))
        self.arenas: dict[Hashable, Arena] = {}
        for frame in (shared, *self.frames.values()):
            for dtype, heap in frame.heaps.items():
                self._reserve((frame.is_private, dtype), dtype, scalars.immediate(heap.size * frame.slots))
            for key in frame.dynamic:
                count = scalars.build("mul", scalars.build("max", key[1], 0), frame.slots)
                self._reserve((frame.is_private, key), key[0], count)

    def _reserve(self, key: Hashable, dtype: DType, count: Term) -> None:
        """Parallel loops never run together, so they share their arenas."""
        known = self.arenas.get(key)
        self.arenas[key] = Arena(dtype, scalars.build("max", known.count, count) if known else count)

    def _visit(self, block: Region, frame: _Frame) -> None:
        for op in block.ops:
            hints = op.args["hints"] if op.spec is ops.for_loop else ()
            if op.spec is temporary:
                self.places[op] = self._take(op, frame)
            elif not frame.is_private and hints in ((PROVED,), (PROMISED,)):
                self.frames[op] = _Frame(is_private=True)
            for inner in op.regions:
                self._visit(inner, self.frames.get(op, frame))
            for value in self._liveness.dying(op):
                if (dtype := value.dtype.pointee) is not None:
                    if dtype in frame.heaps:
                        frame.heaps[dtype].taken.pop(value, None)
                    frame.dynamic |= {key: None for key, user in frame.dynamic.items() if user is value}

    def _take(self, op: Op, frame: _Frame) -> _Place:
        dtype, count, buffer = op.args["dtype"], self._term(op.args["count"]), op.results[0]
        if isinstance(count, Constant):
            heap = frame.heaps.setdefault(dtype, _Heap(dtype))
            return _Place(frame, (frame.is_private, dtype), heap.take(buffer, count.value))
        key = next(key for n in itertools.count() if not frame.dynamic.get(key := (dtype, count, n)))
        frame.dynamic[key] = buffer
        return _Place(frame, (frame.is_private, key))

    def _term(self, value: Value) -> Term:
        if (op := self._liveness.definition(value)) is None:
            return Symbol(dtypes.int64, self._params.index(value))
        if op.spec is ops.constant:
            return scalars.immediate(op.args["value"])
        operands = [self._term(operand) for operand in op.operands]
        return operands[0] if op.spec is ops.cast else scalars.build(op.args["fn"].replace("rem", "mod"), *operands)


class _Placing(Replay):
    """Puts each temporary at its place. In a parallel loop that depends on the trip's slot."""

    def __init__(self, builder: Builder, plan: _Plan) -> None:
        super().__init__(builder, self._placed)
        self._plan = plan
        self._buffers: dict[Hashable, Value] = {}
        self._slot: Value | None = None

    def kernel_body(self, body: Region) -> Region:
        with self._builder.inside(OpenRegion(param.type for param in body.params)) as opened:
            own = opened.params
            for key, arena in self._plan.arenas.items():
                self._buffers[key] = self._builder.parameter(TileType(dtypes.buffer_of(arena.dtype)), arena.name)
            return opened.close(self.inline(body, own))

    def op(self, op: Op) -> None:
        hints = op.args["hints"] if op.spec is ops.for_loop else ()
        if op in self._plan.frames or PROMISED in hints:
            self._builder.in_place_of(op, lambda: self._parallel_loop(op))
        else:
            super().op(op)

    def _parallel_loop(self, op: Op) -> None:
        """One that was promised and cannot run in parallel has a single slot, and is still checked for races."""
        frame, hints = self._plan.frames.get(op), op.args["hints"]

        def trip(index: Value, slot: Value) -> Values:
            outer, self._slot = self._slot, slot if frame else self._slot
            self.inline(op.args["body"], [index])
            self._slot = outer
            return ()

        start, stop, step = (self[op.args[name]] for name in ("start", "stop", "step"))
        body = region(trip, start.type, start.type, runs=Runs.REPEATEDLY)
        ops.parallel_loop(start, stop, step, frame.slots if frame else 1, PROVED in hints, body)

    def _placed(self, op: Op, args: Mapping[str, Any]) -> Outputs | None:
        if op.spec is not temporary:
            return None
        place = self._plan.places[op]
        base = ops.constant(place.start, dtypes.int64)
        if self._slot and place.frame.slots > 1:
            is_static = ops.known(args["count"]) is not None
            pitch = place.frame.heaps[args["dtype"]].size if is_static else args["count"]
            base = ops.apply("add", ops.apply("mul", self._slot, pitch), base)
        return self._buffers[place.arena], base


def plan_memory(kernel: Kernel) -> tuple[Kernel, tuple[Arena, ...]]:
    plan, builder = _Plan(kernel), Builder(kernel.location)
    builder.names.update(kernel.names)
    body = _Placing(builder, plan).kernel_body(kernel.body)
    return attrs.evolve(kernel, body=body, names=builder.names), tuple(plan.arenas.values())
