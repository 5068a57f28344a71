"""Finds spin-wait loops, and adds a `pause` to each, so that other programs and cores can run."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Runs, Value, Values, inline, region
from ascendcore.ir.rewrite import rewrite
from ascendcore.passes.liveness import Liveness
from ascendcore.passes.writes import written_buffers


def pause_polling_loops(kernel: Kernel) -> Kernel:
    """A `while` polls if its condition depends on memory that someone else may change."""
    loops = [op for op in kernel.body.walk() if op.spec is ops.while_loop]
    if not loops:
        return kernel
    liveness, written = Liveness(kernel), written_buffers(kernel)

    def polls(op: Op) -> bool:
        buffers = [op.args[name] for name in op.spec.effects.reads]
        is_chosen = any(buffer not in kernel.body.params for buffer in buffers)
        return op.is_volatile or not written.isdisjoint(buffers) or (is_chosen and bool(written))

    polling = {loop for loop in loops if any(map(polls, _deciding_ops(loop, liveness)))}

    def rule(op: Op, args: Mapping[str, Any]) -> Values | None:
        if op not in polling:
            return None
        params = op.args["condition"].params
        tested = [
            k for k, param in enumerate(params) if liveness.is_used(param) and not param.rank and param.dtype.is_int
        ]

        def trip(*carried: Value) -> Values:
            results = inline(args["body"], *carried)
            ops.pause(ops.all_of(*(ops.apply("eq", carried[k], results[k]) for k in tested)))
            return results

        body = region(trip, *(value.type for value in args["carried"]), runs=Runs.REPEATEDLY)
        return ops.while_loop(args["carried"], args["condition"], body)

    return attrs.evolve(rewrite(kernel, rule), cores=kernel.cores or (0,)) if polling else kernel


def _deciding_ops(loop: Op, liveness: Liveness) -> Iterator[Op]:
    """The ops inside `loop` on which its condition depends."""
    inside = {op for part in loop.regions for op in part.walk()}
    next_trip = {
        param: result
        for part in loop.regions
        for param, result in zip(part.params, loop.args["body"].results, strict=True)
    }
    pending, seen = list(loop.args["condition"].results), set()
    while pending:
        value = pending.pop()
        if value in seen:
            continue
        seen.add(value)
        if value in next_trip:
            pending.append(next_trip[value])
        elif (op := liveness.definition(value)) and op in inside:
            yield op
            pending += op.operands
            pending += (result for part in op.regions for result in part.results)
