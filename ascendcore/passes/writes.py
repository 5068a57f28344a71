"""Which buffers a kernel may write to, or read."""

from collections.abc import Callable

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Value
from ascendcore.ir.nodes import as_values


def written_buffers(kernel: Kernel) -> frozenset[Value]:
    return _reached(kernel, lambda op: op.spec.effects.writes)


def read_buffers(kernel: Kernel) -> frozenset[Value]:
    return _reached(kernel, lambda op: op.spec.effects.reads)


def _reached(kernel: Kernel, accessed: Callable[[Op], tuple[str, ...]]) -> frozenset[Value]:
    """A buffer that is chosen at run time may be any parameter of its type, or of any type by a cast."""
    params, every_op = kernel.body.params, list(kernel.body.walk())
    operands = (value for op in every_op for name in accessed(op) for value in as_values(op.args[name]))
    named = {value for value in operands if value.dtype.pointee}
    retypes = {op.result: op.args["buffer"] for op in every_op if op.spec is ops.retype}
    for retyped, source in reversed(retypes.items()):
        if retyped in named:
            named.add(source)
    chosen = named.difference(params, retypes, (op.results[0] for op in every_op if op.spec is ops.alloc))
    types = {buffer.dtype for buffer in chosen}
    if chosen and any(op.spec in (ops.retype, ops.find_buffer) for op in every_op):
        types = {param.dtype for param in params if param.dtype.pointee}
    return frozenset(named.union(param for param in params if param.dtype in types))
