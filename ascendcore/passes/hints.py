"""Applies the hint `overflow_mode`, the only compile hint that changes values."""

from collections.abc import Mapping
from typing import Any

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Value
from ascendcore.ir.rewrite import rewrite
from ascendcore.passes.liveness import Liveness


def saturate_hinted_casts(kernel: Kernel) -> Kernel:
    hints = (op.args for op in kernel.body.walk() if op.spec is ops.compile_hint)
    hinted = {hint["tile"] for hint in hints if (hint["name"], hint["value"]) == ("overflow_mode", "saturate")}
    if not hinted:
        return kernel
    # The cast of a uniform tile is made of its scalar.
    sources = filter(None, map(Liveness(kernel).definition, hinted))
    hinted |= {op.args["tile"] for op in sources if op.spec is ops.broadcast}

    def rule(op: Op, args: Mapping[str, Any]) -> Value | None:
        saturates = op.spec is ops.cast and op.result in hinted and op.result.dtype.is_int
        return ops.cast_saturating(**args) if saturates else None

    return rewrite(kernel, rule)
