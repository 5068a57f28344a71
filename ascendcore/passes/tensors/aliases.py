"""Which tensors of a graph share memory, and which ops write to it."""

from ascendcore.ir import Kernel, Op, Value
from ascendcore.ops import graph


def written_tensor(op: Op) -> Value | None:
    if op.spec in (graph.tensor_write, graph.tensor_store):
        return op.operands[0]
    return op.operands[0] if op.spec is graph.tensor_address and op.args["is_written"] else None


class Aliases:
    """Tensors that may share memory have the same *root*, which is one of them."""

    def __init__(self, kernel: Kernel) -> None:
        self._roots: dict[Value, Value] = {}
        groups: dict[int, Value] = {}
        for op in kernel.body.walk():
            if op.spec is graph.tensor_argument:
                self._roots[op.result] = groups.setdefault(op.args["group"], op.result)
            elif op.spec is graph.tensor_reshape and op.args["is_alias"]:
                self._roots[op.result] = self.root(op.args["source"])
        self.arguments = frozenset(groups.values())
        self.written = frozenset(root for op in kernel.body.ops for root in self.written_by(op))

    def root(self, tensor: Value) -> Value:
        return self._roots.get(tensor, tensor)

    def written_by(self, op: Op) -> set[Value]:
        """The roots that `op` writes, itself or in its regions."""
        inner = (each for region in op.regions for each in region.walk())
        return {self.root(tensor) for each in (op, *inner) if (tensor := written_tensor(each))}
