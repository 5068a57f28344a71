"""Which buffers a kernel may write to."""

from ascendcore import ops
from ascendcore.ir import Kernel, Value
from ascendcore.ir.nodes import as_values


def written_buffers(kernel: Kernel) -> frozenset[Value]:
    """A write to a buffer that is chosen at run time may reach any parameter of its type, or of any type by a cast."""
    params, every_op = kernel.body.params, list(kernel.body.walk())
    written = {buffer for op in every_op for name in op.spec.effects.writes for buffer in as_values(op.args[name])[:1]}
    on_chip = {op.results[0] for op in every_op if op.spec is ops.alloc}
    on_chip |= {op.result for op in every_op if op.spec is ops.retype and op.args["buffer"] in on_chip}
    chosen = written.difference(params, on_chip)
    types = {buffer.dtype for buffer in chosen}
    if chosen and any(op.spec in (ops.retype, ops.find_buffer) for op in every_op):
        types = {param.dtype for param in params if param.dtype.pointee}
    return frozenset(written.union(param for param in params if param.dtype in types))
