"""What the device's compiler is expected to make of a kernel: its on-chip memory, and what it cannot vectorise."""

from ascendcore.estimate.plans import Allocation, MemoryPlan, estimated_plan
from ascendcore.estimate.report import memory_faults, tuning_faults, unfit_configs
from ascendcore.estimate.scalar_unit import scalar_fallbacks

__all__ = [
    "Allocation",
    "MemoryPlan",
    "estimated_plan",
    "memory_faults",
    "scalar_fallbacks",
    "tuning_faults",
    "unfit_configs",
]
