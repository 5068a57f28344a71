"""Which masks the device cannot turn into the bounds of a copy, and which parts of those it can."""

from collections.abc import Callable

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Value
from ascendcore.passes.affine import AffineAnalysis, varies_along
from ascendcore.passes.drift import carry_drifts
from ascendcore.passes.forms import Forms
from ascendcore.passes.liveness import Liveness


def irregularly_masked(source: Kernel, lowered: Kernel) -> frozenset[Op]:
    """The loads, stores and atomics of `lowered` that the user wrote with a mask that is not a range on each axis.

    The masks that an op's default makes are left out: the device has an instruction of its own for that op.
    """
    forms = Forms(source)
    written = {op for op in source.body.walk() if (mask := _mask(op)) and not forms.is_range(mask)}
    if any(op.spec is ops.store for op in written):
        drifted = carry_drifts(source)
        definition = Liveness(drifted).definition
        written -= {op.origin for op in drifted.body.walk() if op.origin in written and _scatters(op, definition)}
    return frozenset(op for op in lowered.body.walk() if op.origin in written and _mask(op))


def range_parts(source: Kernel, lowered: Kernel, accesses: frozenset[Op]) -> frozenset[Value]:
    """Where the user wrote the mask of one of these accesses as `a & b & ...`, those of the parts that are ranges."""
    forms = Forms(source)
    parts = {part for op in accesses for part in forms.conjuncts(op.origin.args["mask"]) if forms.is_range(part)}
    return frozenset(
        value for op in lowered.body.walk() if parts.intersection(op.origin.results) for value in op.results
    )


def _mask(op: Op) -> Value | None:
    return op.args["mask"] if op.spec in (ops.load, ops.store, ops.atomic) else None


def _scatters(op: Op, definition: Callable[[Value], Op | None]) -> bool:
    """A store to addresses that are not affine goes lane by lane, and tests the mask of each."""
    offsets: Value = op.args["offsets"]
    return op.spec is ops.store and bool(varies_along(AffineAnalysis(offsets.shape, definition).form(offsets).base))
