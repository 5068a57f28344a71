"""Replaces the ops that a backend lacks by their defaults."""

from collections.abc import Collection, Mapping
from typing import Any

from ascendcore.diagnostics import Refusal
from ascendcore.ir import Kernel, Op, Value
from ascendcore.ir.nodes import Outputs
from ascendcore.ir.rewrite import rewrite
from ascendcore.ops import core_ops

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
        try:
            return _as_results_of(op, spec.default_rule(**args))
        except Refusal as refusal:
            if spec in core_ops():  # their refusals are worded for the kernel's author
                raise
            text = f"in the default of the op {spec.name!r}: {refusal}"
            raise Refusal(text, code=refusal.code, hint=refusal.hint) from None

    for _ in range(_MAX_ROUNDS):
        lacking = next((op for op in kernel.body.walk() if op.name not in implemented), None)
        if lacking is None:
            return kernel
        kernel = rewrite(kernel, default)
    text = f"the default of the op {lacking and lacking.name!r} leads back to itself on backend {backend!r}"
    raise Refusal(text, code="unsupported").at((lacking or kernel).location)


def _as_results_of(op: Op, built: object) -> Outputs:
    results = tuple(built) if isinstance(built, tuple | list) else () if built is None else (built,)
    given = [each.type if isinstance(each, Value) else type(each).__name__ for each in results]
    wanted = [result.type for result in op.results]
    if given != wanted:
        was, now = (", ".join(map(str, types)) for types in (wanted, given))
        raise Refusal(f"it returns ({now}), and the type rule gives ({was})")
    return results
