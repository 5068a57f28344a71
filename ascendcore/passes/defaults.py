"""Replaces the ops that a backend lacks by their defaults."""

from collections.abc import Collection, Mapping
from typing import Any

from ascendcore.diagnostics import Refusal
from ascendcore.ir import Kernel, Op
from ascendcore.ir.nodes import Outputs
from ascendcore.ir.rewrite import rewrite

_MAX_ROUNDS = 16


def apply_defaults(kernel: Kernel, backend: str, implemented: Collection[str]) -> Kernel:
    def default(op: Op, args: Mapping[str, Any]) -> Outputs | None:
        spec = op.spec
        if spec.name in implemented:
            return None
        if spec.default_rule is None:
            raise Refusal(
                f"backend {backend!r} has no hook for the op {spec.name!r}, which has no default",
                code="unsupported",
                hint="run `ascendcore backends` to see which backend has it",
            )
        return spec.default_rule(**args) or ()

    for _ in range(_MAX_ROUNDS):
        lacking = next((op for op in kernel.body.walk() if op.name not in implemented), None)
        if lacking is None:
            return kernel
        kernel = rewrite(kernel, default)
    text = f"the default of the op {lacking and lacking.name!r} leads back to itself on backend {backend!r}"
    raise Refusal(text, code="unsupported").at((lacking or kernel).location)
