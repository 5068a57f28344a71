"""Folds `acc + dot(a, b)` into the product, so that a backend can update the accumulator in place."""

from collections.abc import Mapping
from typing import Any

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Value
from ascendcore.ir.builder import current
from ascendcore.ir.rewrite import rewrite
from ascendcore.passes.liveness import Liveness


def fold_accumulators(kernel: Kernel) -> Kernel:
    products = {op.result for op in kernel.body.walk() if op.spec is ops.dot and op.args["acc"] is None}
    sums = (op for op in kernel.body.walk() if op.spec is ops.binary and op.args["fn"] == "add")
    if not products or all(products.isdisjoint(op.operands) for op in sums):
        return kernel
    liveness = Liveness(kernel)

    def rule(op: Op, args: Mapping[str, Any]) -> Value | None:
        if op.spec is not ops.binary or args["fn"] != "add":
            return None
        for acc, addend in (("lhs", "rhs"), ("rhs", "lhs")):
            product = None if liveness.is_reused(op.args[addend]) else current().definition(args[addend])
            if product and product.spec is ops.dot and product.args["acc"] is None:
                return ops.dot(product.args["lhs"], product.args["rhs"], args[acc])
        return None

    return rewrite(kernel, rule)
