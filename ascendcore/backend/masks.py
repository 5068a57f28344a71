"""Which masks the device cannot turn into the bounds of a copy."""

from collections.abc import Iterator

from ascendcore import ops
from ascendcore.ir import Kernel, Op
from ascendcore.passes.affine import AffineAnalysis
from ascendcore.passes.drift import carry_drifts
from ascendcore.passes.liveness import Liveness


def irregularly_masked(source: Kernel, lowered: Kernel) -> frozenset[Op]:
    """The loads, stores and atomics of `lowered` that the user wrote with a mask that is not a range on each axis.

    The masks that an op's default makes are left out: the device has an instruction of its own for that op.
    """
    written = {(op.spec, op.location) for op in _irregular(carry_drifts(source))}
    return frozenset(op for op in _irregular(lowered) if (op.spec, op.location) in written)


def _irregular(kernel: Kernel) -> Iterator[Op]:
    definition = Liveness(kernel).definition
    for op in kernel.body.walk():
        mask = op.args["mask"] if op.spec in (ops.load, ops.store, ops.atomic) else None
        if mask and mask.rank and AffineAnalysis(mask.shape, definition).box(mask).rest:
            yield op
