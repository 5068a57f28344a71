"""Which tiles are read by ops that want them in memory, and not lane by lane."""

import attrs

from ascendcore import ops
from ascendcore.ir import Kernel, Value

_FEW_ROWS = 6  # with no more rows than one block has, each row of `rhs` is read once and packing it gains nothing


@attrs.frozen
class Readers:
    factors: set[Value] = attrs.field(factory=set)
    packed_factors: set[Value] = attrs.field(factory=set)
    in_memory: set[Value] = attrs.field(factory=set)
    """Factors, the operands of other such ops, and what is cast to those."""

    @classmethod
    def of(cls, kernel: Kernel) -> "Readers":
        readers = cls()
        for op in reversed(list(kernel.body.walk())):
            if op.spec in (ops.dot, ops.permute, ops.take) or (op.spec is ops.cast and op.result in readers.in_memory):
                readers.in_memory.update(op.operands)
            if op.spec is ops.dot:
                lhs, rhs = op.args["lhs"], op.args["rhs"]
                readers.factors.update((lhs, rhs))
                if rhs.dtype is op.result.dtype and lhs.shape[-2] > _FEW_ROWS:
                    readers.packed_factors.add(rhs)
        return readers
