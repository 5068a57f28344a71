"""Lowers a tensor graph (`ops/graph.py`) to loops over memory.

These passes run once, when the kernel is built, and not for each backend: they add the buffers for temporaries to the
kernel's parameters, and a launch has to allocate those before it knows its backend.
"""

import attrs

from ascendcore.ir import Kernel
from ascendcore.passes.dead_code import remove_dead_code
from ascendcore.passes.tensors.dependence import mark_independent_loops
from ascendcore.passes.tensors.fusion import fuse
from ascendcore.passes.tensors.memory import Arena, plan_memory
from ascendcore.passes.tensors.pruning import prune

__all__ = ["Arena", "lower_tensors"]


def lower_tensors(kernel: Kernel) -> tuple[Kernel, tuple[Arena, ...]]:
    """The kernel for backends, and the buffers that a launch must add to its arguments."""
    graph = prune(kernel)
    lowered, arenas = plan_memory(remove_dead_code(fuse(mark_independent_loops(graph))))
    return attrs.evolve(lowered, graph=graph), arenas
