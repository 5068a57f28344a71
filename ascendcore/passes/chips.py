"""What a chip cannot do of a kernel."""

import collections
from collections.abc import Iterator

from ascendcore import ops
from ascendcore.chips import CHIPS, Chip
from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import Kernel, Op, dtypes

_BLOCK_BYTES = 32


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
    if op.spec in (ops.load, ops.store) and op.args["buffer"].dtype.pointee is dtypes.float64:
        return "float64", ("A5",)
    return op.name, op.spec.chips


def overflows(kernel: Kernel, chip: Chip) -> Iterator[Diagnostic]:
    """Explicit buffers that cannot fit, even if each takes memory only from its first use to its last."""
    every_op = list(kernel.body.walk())
    allocations = {op.results[0]: op for op in every_op if op.spec is ops.alloc}
    uses = collections.defaultdict(list)
    for time, op in enumerate(every_op):
        for buffer in op.operands:
            if buffer in allocations:
                uses[buffer].append(time)
    spans = {op: (uses[buffer][0], uses[buffer][-1]) if buffer in uses else None for buffer, op in allocations.items()}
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
