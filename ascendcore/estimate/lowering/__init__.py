"""Lowers a kernel to the steps that the device's compiler would hand to its memory planner."""

from ascendcore.estimate.lowering.cube import may_split, tile_pipelined_loops
from ascendcore.estimate.lowering.walk import lower

__all__ = ["lower", "may_split", "tile_pipelined_loops"]
