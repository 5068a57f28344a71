"""Cuts a launch into batches, and walks the kernel once for each."""

import functools
import itertools
from collections.abc import Callable, Iterator

import attrs
import numpy as np

from ascendcore import ops
from ascendcore.backend import Backend, Context, Core, Executable, Launch, Walker, run_cores
from ascendcore.ir import Op, Region, Runs, Trait, Value
from ascendcore_numpy import events
from ascendcore_numpy.batch import Batch, Run, mismatch

# A batch should be large enough to hide Python's cost for each op, and small enough to stay in the cache.
_ELEMENTS_PER_BATCH = 1 << 20
_LIVE_BYTES_PER_BATCH = 64 << 20
_WATCHED_SHARE = 4  # listeners keep several arrays for each of ours
_WORTH_WINDOWS = 1 << 16  # elements in an argument
_PEELED_FROM = 4  # a smaller part of a batch is not worth another walk
_BESIDE_A_LOOP = 2
_SPARSENESS = 64  # one op touches little of an on-chip memory
_HEAP_BYTES_KEPT = 30 << 20


@functools.cache
def _keep_heap() -> None:
    """glibc gives freed memory back above twice the largest block yet freed, and each batch then faults it in again.

    This block is never touched, so it costs nothing. See M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(_HEAP_BYTES_KEPT, np.uint8)


class Interpreter:
    def __init__(self, walker: Walker) -> None:
        _keep_heap()
        self._walker = walker
        self._batch_size = _batch_size(walker)
        self._private = frozenset(_private_values(walker))
        self._may_end_ragged = _may_end_ragged(walker)

    def __call__(self, launch: Launch) -> None:
        walker, params = self._walker, self._walker.kernel.body.params
        with np.errstate(all="ignore"):
            arguments = [
                np.array([value], param.dtype.numpy) for value, param in zip(launch.arguments, params, strict=True)
            ]
        shared = Run(launch, launch.stable(walker.written_params), {}, self._private, {}, {})
        if walker.kernel.body.ops and (start := walker.listeners.get("start")):
            start(ctx=Context(walker.kernel.body.ops[0], Batch(shared, np.arange(1)), walker), arguments=arguments)

        def run(first: int, end: int, core: Core | None = None) -> None:
            shared.batch_notes.clear()
            own = attrs.evolve(shared, memories={}, batch_notes=core.notes, core=core) if core else shared
            batch = Batch(own, np.arange(first, end))
            with np.errstate(all="ignore"):
                walker.run(batch, arguments)
            if walker.kernel.body.ops and (announce := walker.listeners.get("finish")):
                announce(ctx=Context(walker.kernel.body.ops[-1], batch, walker))

        if walker.kernel.cores:
            run_cores(walker.kernel, launch, lambda core: run(core.program, core.program + 1, core))
        else:
            for first, end in itertools.pairwise(self._edges(launch.programs)):
                run(first, end)

    def _edges(self, programs: int) -> Iterator[int]:
        """Where each batch starts, and where the last ends."""
        yield from range(0, programs, self._batch_size)
        # Often only the last program has lanes masked off. Alone, it spares the others a padded copy of each tile.
        if self._may_end_ragged and max(programs - 1, 0) % self._batch_size > self._batch_size // _PEELED_FROM:
            yield programs - 1
        yield programs


def by_size(walker: Walker, runner: Callable[[Walker], Executable] = Interpreter) -> Executable:
    """Finding windows takes longer than a launch on small arguments does. The choice depends on the launch alone."""
    large = functools.cache(lambda: runner(walker))
    small = functools.cache(lambda: runner(walker.without("drift", "windows")))

    def run(launch: Launch) -> None:
        is_small = all(buffer.stop - buffer.start < _WORTH_WINDOWS for buffer in launch.buffers[: launch.passed])
        (small if is_small else large)()(launch)

    return run


BACKEND = Backend(
    name="numpy",
    summary="interprets batches of programs with NumPy",
    compile=by_size,
    mismatch=mismatch,
    events=(events.access, events.decide, events.finish),
    shortcuts=(
        "load_window",
        "store_window",
        "index_select_simd",
        "index_out_cast",
        "map_tensors",
        "reduce_tensors",
        "scan_tensor",
        "argsort_tensor",
        "multiply_tensors",
        "tensor_desc_get_shape",
        "tensor_desc_get_data_obj",
    ),
)


def _batch_size(walker: Walker) -> int:
    body = walker.kernel.body
    by_cache = _ELEMENTS_PER_BATCH // max((1, *_tile_sizes(body)))
    by_memory = _LIVE_BYTES_PER_BATCH // max(1, _live_bytes(walker, body))
    if walker.listeners:
        has_lanes = any(op.has(Trait.ACCESS) and op.args["offsets"].size > 1 for op in _usual_ops(body))
        by_cache, by_memory = by_cache // (_WATCHED_SHARE if has_lanes else 1), by_memory // _WATCHED_SHARE
    return max(1, min(by_cache, by_memory))


def _may_end_ragged(walker: Walker) -> bool:
    """Whether a load has a bound that is not a constant, in a kernel that is cheap to walk once more."""
    every_op = list(_usual_ops(walker.kernel.body))
    stops = (stop for op in every_op if op.spec is ops.load_window for stop in op.args["stops"])
    varies = any(not op or op.spec is not ops.constant for op in map(walker.liveness.definition, stops))
    return varies and not any(op.has(Trait.LOOP) for op in every_op)


def _usual_ops(region: Region) -> Iterator[Op]:
    """All but those of fallbacks."""
    for op in region.ops:
        yield op
        for inner in op.regions:
            if inner.runs is not Runs.RARELY:
                yield from _usual_ops(inner)


def _live_bytes(walker: Walker, region: Region) -> int:
    """About the most that one program's values take at once. A broadcast takes nothing."""
    sizes: dict[Value, int] = {}
    live = peak = 0
    for op in region.ops:
        sizes |= {value: value.size * value.dtype.size for value in op.results if op.spec is not ops.broadcast}
        live += sum(sizes.get(value, 0) for value in op.results)
        inner = (_live_bytes(walker, each) for each in op.regions if each.runs is not Runs.RARELY)
        peak = max(peak, live + max(inner, default=0))
        live -= sum(sizes.get(value, 0) for value in walker.liveness.dying(op))
    return peak


def _tile_sizes(region: Region) -> Iterator[int]:
    """What each op touches. Beside a loop, the ops that run only once count for less."""
    discount = _BESIDE_A_LOOP if any(op.has(Trait.LOOP) for op in region.ops) else 1
    for op in region.ops:
        if op.spec is ops.insert_slice:
            yield op.args["part"].size
        elif not op.has(Trait.LOOP):
            touched = op.results if op.spec in (ops.extract_slice, ops.extract_scalar) else (*op.operands, *op.results)
            yield from (value.size // discount for value in touched)
        if op.spec is ops.alloc:
            yield op.args["size"] // _SPARSENESS
        for inner in op.regions:
            if inner.runs is not Runs.RARELY:
                yield from _tile_sizes(inner)


def _private_values(walker: Walker) -> Iterator[Value]:
    """The new tiles that have one reader, directly or in a loop's next trip."""
    makers = (ops.insert_slice, *(() if walker.is_watched else (ops.unary, ops.binary, ops.cast, ops.dot)))
    liveness = walker.liveness
    every_op = list(walker.kernel.body.walk())
    made = {op.result for op in every_op if op.spec in makers and op.result.rank and not liveness.is_reused(op.result)}
    yield from made
    for body in (op.args["body"] for op in every_op if op.has(Trait.LOOP)):
        trips = zip(ops.carried_params(body), body.results, strict=True)
        yield from (param for param, result in trips if result in made and not liveness.is_reused(param))
