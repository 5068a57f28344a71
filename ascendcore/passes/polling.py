"""Finds the loops that may be waiting for another program, and makes them let it run."""

from collections.abc import Mapping
from typing import Any

import attrs

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Runs, Value, Values, inline, region
from ascendcore.ir.rewrite import rewrite
from ascendcore.passes.liveness import Liveness
from ascendcore.passes.writes import written_buffers


def pause_polling_loops(kernel: Kernel) -> Kernel:
    loops = [op for op in kernel.body.walk() if op.spec is ops.while_loop]
    if not loops:
        return kernel
    liveness, written = Liveness(kernel), written_buffers(kernel)

    def polls(op: Op, outside: set[Value]) -> bool:
        if op.spec in (ops.atomic, ops.atomic_cas):
            return liveness.is_used(op.result)
        # Reading one address again and again makes sense only if someone else writes it.
        return op.spec is ops.load and op.args["buffer"] in written and op.args["offsets"] in outside

    def is_polling(loop: Op) -> bool:
        return any(polls(op, set(liveness.captures(part))) for part in loop.regions for op in part.walk())

    polling = set(filter(is_polling, loops))

    def rule(op: Op, args: Mapping[str, Any]) -> Values | None:
        if op not in polling:
            return None

        def trip(*carried: Value) -> Values:
            ops.pause()
            return inline(args["body"], *carried)

        body = region(trip, *(value.type for value in args["carried"]), runs=Runs.REPEATEDLY)
        return ops.while_loop(args["carried"], args["condition"], body)

    return attrs.evolve(rewrite(kernel, rule), cores=kernel.cores or (0,)) if polling else kernel
