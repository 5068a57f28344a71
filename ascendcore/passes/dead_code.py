"""Removes pure ops whose results nothing uses. An access is never dead, since it can fault."""

import attrs

from ascendcore.ir import Kernel, Region, Value


def remove_dead_code(kernel: Kernel) -> Kernel:
    return attrs.evolve(kernel, body=_sweep(kernel.body, set()))


def _sweep(region: Region, needed: set[Value]) -> Region:
    needed.update(region.results)
    kept = []
    for op in reversed(region.ops):
        if op.is_pure and needed.isdisjoint(op.results):
            continue
        needed.update(op.operands)
        if op.regions:
            args = {name: _sweep(arg, needed) if isinstance(arg, Region) else arg for name, arg in op.args.items()}
            op = attrs.evolve(op, args=args, origin=op.origin)
        kept.append(op)
    return attrs.evolve(region, ops=tuple(reversed(kept)))
