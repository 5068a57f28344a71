"""What the device would refuse of a kernel, or would do differently."""

import collections
from collections.abc import Iterator

from ascendcore import ops
from ascendcore.chips import CHIPS, Chip
from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import Kernel, Op, Region, Value, dtypes
from ascendcore.passes.timeline import Timeline

_BLOCK_BYTES = 32
_A5_TYPES = (dtypes.float64, dtypes.float8_e4m3fn, dtypes.float8_e5m2)


def missing_ops(kernel: Kernel, chip: Chip) -> Iterator[Diagnostic]:
    reported = set()
    for op in kernel.body.walk():
        what, families = _restriction(op)
        if families and chip.family not in families and what not in reported:
            reported.add(what)
            example = next(name for name, each in CHIPS.items() if each.family in families)
            yield Diagnostic(
                "device-differs", f"{chip.name} has no {what}", op.location, f"name a chip such as {example}"
            )


def _restriction(op: Op) -> tuple[str, tuple[str, ...]]:
    if op.spec is ops.sort and op.result.dtype in (dtypes.int32, dtypes.int64):
        return f"sort of {op.result.dtype}", ("A5",)
    if op.spec in (ops.load, ops.store) and (element := op.args["buffer"].dtype.pointee) in _A5_TYPES:
        return element.name, ("A5",)
    return op.name, op.spec.chips


def overflows(kernel: Kernel, chip: Chip) -> Iterator[Diagnostic]:
    """Explicit buffers that cannot fit, even if each takes memory only from its first use to its last."""
    timeline = Timeline(kernel)
    allocations = {op.results[0]: op for op in timeline.ops if op.spec is ops.alloc}
    uses: dict[Value, list[int]] = collections.defaultdict(list)
    for op in timeline.ops:
        for buffer in filter(allocations.__contains__, op.operands):
            times = uses[buffer]
            times.append(timeline.time[op])
            times += (loop[-1] for loop in timeline.loops_around(op) if times[0] < loop.start)  # the next trip needs it
    spans = {op: (min(uses[each]), max(uses[each])) if each in uses else None for each, op in allocations.items()}
    for op, span in spans.items():
        space = op.args["space"]
        alive = [
            other
            for other, times in spans.items()
            if other is op or (span and times and other.args["space"] == space and times[0] <= span[0] <= times[1])
        ]
        needed, capacity = sum(map(_bytes, alive)), getattr(chip, space.lower())
        if needed > capacity:
            text = f"buffers that are alive together need {needed} bytes of {space}; {chip.name} has {capacity}"
            details = tuple(f"{_bytes(each)} bytes from line {each.location.line}" for each in alive)
            yield Diagnostic("ub-overflow", text, op.location, "use smaller buffers, or reuse one", details=details)
            return


def _bytes(allocation: Op) -> int:
    return -(-int(allocation.args["size"] * allocation.args["dtype"].size) // _BLOCK_BYTES) * _BLOCK_BYTES


def loose_ops(region: Region) -> Iterator[Op]:
    """The ops that are in no scope of a core."""
    for op in region.ops:
        if op.spec is not ops.scope or op.args["core"] is None:
            yield op
            for inner in op.regions:
                yield from loose_ops(inner)


def doubled_products(kernel: Kernel) -> Iterator[Diagnostic]:
    """Both vector cores run what is in no scope, but the device gives an atomic of a `dot` to its one cube core."""
    if any(op.spec is ops.sub_vec_id for op in kernel.body.walk()):
        products = {op.result for op in loose_ops(kernel.body) if op.spec is ops.dot}
        for op in loose_ops(kernel.body):
            if op.spec is ops.atomic and op.args["tile"] in products:
                text = "this runs on both vector cores here, but the device may run it once, on the cube"
                yield Diagnostic("device-differs", text, op.location, 'put it in a scope(core_mode="cube")')
