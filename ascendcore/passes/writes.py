"""Which arguments a kernel may write to."""

from ascendcore.ir import Kernel


def written_params(kernel: Kernel) -> frozenset[int]:
    """The positions of those parameters. A buffer that is chosen at run time may be any of them."""
    params = kernel.body.params
    written = {op.args[name] for op in kernel.body.walk() for name in op.spec.effects.writes}
    unknown = not written.issubset(params)
    return frozenset(k for k, param in enumerate(params) if param in written or (unknown and param.dtype.pointee))
