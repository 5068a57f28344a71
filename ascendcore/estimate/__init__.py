"""An estimate of the on-chip memory that the device's compiler will need for a kernel's tiles."""

from ascendcore.estimate.report import memory_faults, tuning_faults, unfit_configs

__all__ = ["memory_faults", "tuning_faults", "unfit_configs"]
