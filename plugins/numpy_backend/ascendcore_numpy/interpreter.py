"""Cuts a launch into batches, and walks the kernel once for each."""

from collections.abc import Iterator

import attrs
import numpy as np

from ascendcore import ops
from ascendcore.backend import Backend, Core, Launch, Walker, run_cores
from ascendcore.ir import Region, Runs, Value
from ascendcore_numpy import events
from ascendcore_numpy.batch import Batch, Run

# A batch should be large enough to hide Python's cost for each op, and small enough to stay in the cache.
_ELEMENTS_PER_BATCH = 1 << 18
_SPARSENESS = 64  # one op touches little of an on-chip memory


class Interpreter:
    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        self._batch_size = max(1, _ELEMENTS_PER_BATCH // max(_tile_sizes(walker.kernel.body), default=1))
        self._private = frozenset(_private_values(walker))

    def __call__(self, launch: Launch) -> None:
        walker, params = self._walker, self._walker.kernel.body.params
        with np.errstate(all="ignore"):
            arguments = [
                np.array([value], param.dtype.numpy) for value, param in zip(launch.arguments, params, strict=True)
            ]
        shared = Run(launch, launch.stable(walker.written_params), {}, self._private, {}, {})

        def run(first: int, end: int, core: Core | None = None) -> None:
            shared.batch_notes.clear()
            own = attrs.evolve(shared, memories={}, batch_notes=core.notes, core=core) if core else shared
            batch = Batch(own, np.arange(first, end))
            with np.errstate(all="ignore"):
                walker.run(batch, arguments)
            if announce := walker.listeners.get("finish"):
                announce(batch=batch)

        if walker.kernel.cores:
            run_cores(walker.kernel, launch, lambda core: run(core.program, core.program + 1, core))
        else:
            for first in range(0, launch.programs, self._batch_size):
                run(first, min(first + self._batch_size, launch.programs))


BACKEND = Backend(
    name="numpy",
    summary="interprets batches of programs with NumPy",
    compile=Interpreter,
    events=(events.access, events.finish),
    shortcuts=("load_window", "store_window", "index_out_cast"),
)


def _tile_sizes(region: Region) -> Iterator[int]:
    for op in region.ops:
        yield from (value.size for value in (*op.operands, *op.results))
        if op.spec is ops.alloc:
            yield op.args["size"] // _SPARSENESS
        for inner in op.regions:
            if inner.runs is not Runs.RARELY:
                yield from _tile_sizes(inner)


def _private_values(walker: Walker) -> Iterator[Value]:
    """What `insert_slice` made for one reader, directly or for a loop's next trip."""
    liveness = walker.liveness
    every_op = list(walker.kernel.body.walk())
    made = {op.result for op in every_op if op.spec is ops.insert_slice and not liveness.is_reused(op.result)}
    yield from made
    for body in (op.args["body"] for op in every_op if op.spec in (ops.for_loop, ops.while_loop)):
        trips = zip(ops.carried_params(body), body.results, strict=True)
        yield from (param for param, result in trips if result in made and not liveness.is_reused(param))
