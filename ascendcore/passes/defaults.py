"""Replaces the ops that a backend lacks by their defaults."""

from collections.abc import Collection, Mapping
from typing import Any

import attrs

from ascendcore.diagnostics import Refusal
from ascendcore.ir import Kernel, Op, Value, Values
from ascendcore.ir.nodes import as_values
from ascendcore.ir.rewrite import rewrite
from ascendcore.ops import core_ops
from ascendcore.ops.markers import MARKERS, begin_default, end_default

_MAX_ROUNDS = 32


@attrs.frozen
class Target:
    """The backend that a kernel is lowered for."""

    backend: str
    implemented: Collection[str]
    """The names of the ops that it has hooks for."""
    wrapped: Collection[str] = ()
    """The names of the ops that have hook wrappers."""
    has_listeners: bool = False
    """If so, a pass must not change which lanes reach memory, or which op wraps."""


def apply_defaults(kernel: Kernel, target: Target) -> Kernel:
    for _ in range(_MAX_ROUNDS):
        lacking = [op for op in kernel.body.walk() if op.name not in target.implemented and op.spec not in MARKERS]
        if not lacking:
            return kernel
        kernel = _expand(kernel, lacking, target)
    text = f"the default of the op {lacking[0].name!r} leads back to itself on backend {target.backend!r}"
    raise Refusal(text, code="unsupported").at(lacking[0].location)


def _expand(kernel: Kernel, lacking: list[Op], target: Target) -> Kernel:
    # A default may turn the scalar code of its region into code for tiles. Wrapped ops in there wait for that.
    inner = (each for op in lacking if target.wrapped for region in op.regions for each in region.walk())
    due = set(lacking).difference(each for each in inner if each.name in target.wrapped)

    def rule(op: Op, args: Mapping[str, Any]) -> Values | None:
        if op not in due:
            return None
        if op.name not in target.wrapped:
            return _default(op, args, target.backend)
        begin_default(op, tuple(value for arg in args.values() for value in as_values(arg)))
        return end_default(_default(op, args, target.backend))

    return rewrite(kernel, rule)


def _default(op: Op, args: Mapping[str, Any], backend: str) -> Values:
    spec = op.spec
    if spec.default_rule is None:
        raise Refusal(
            f"backend {backend!r} has no hook for the op {spec.name!r}, which has no default",
            code="unsupported",
            hint="run `ascendcore backends NAME` to see the ops of a backend",
        )
    try:
        return _as_results_of(op, spec.default_rule(**args))
    except Refusal as refusal:
        if spec in core_ops():  # their refusals are worded for the kernel's author
            raise
        text = f"in the default of the op {spec.name!r}: {refusal}"
        raise Refusal(text, code=refusal.code, hint=refusal.hint) from None


def _as_results_of(op: Op, built: object) -> Values:
    results = tuple(built) if isinstance(built, tuple | list) else () if built is None else (built,)
    given = [each.type if isinstance(each, Value) else type(each).__name__ for each in results]
    wanted = [result.type for result in op.results]
    if given != wanted:
        was, now = (", ".join(map(str, types)) for types in (wanted, given))
        raise Refusal(f"it returns ({now}), and the type rule gives ({was})")
    return results
