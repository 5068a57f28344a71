"""An estimate of the on-chip memory that the device's compiler will need for a kernel's tiles."""

from ascendcore.estimate.needs import Need, Verdict, estimate_memory
from ascendcore.estimate.report import memory_faults, tuning_faults
from ascendcore.estimate.tiles import Plan, Tile

__all__ = ["Need", "Plan", "Tile", "Verdict", "estimate_memory", "memory_faults", "tuning_faults"]
