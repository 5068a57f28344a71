"""`asc.runtime.config`. All of PyAsc's platforms have the same vector unit, so the choice changes no result."""

import enum

__all__ = ["Backend", "KernelType", "Platform", "set_platform"]

_CHIPS = "910B1 910B2 910B2C 910B3 910B4 910B4-1 910_9362 910_9372 910_9381 910_9382 910_9391 910_9392"

Platform = enum.Enum("Platform", {f"Ascend{name}".replace("-", "_"): f"Ascend{name}" for name in _CHIPS.split()})  # type: ignore[misc]


class Backend(enum.Enum):
    Model = "Model"
    NPU = "NPU"


class KernelType(enum.Enum):
    AIV_ONLY, AIC_ONLY, MIX_AIV_HARD_SYNC, MIX_AIC_HARD_SYNC = range(4)
    MIX_AIV_1_0, MIX_AIC_1_0, MIX_AIC_1_1, MIX_AIC_1_2 = range(4, 8)


def set_platform(
    backend: Backend | str, soc_version: object = None, device_id: int | None = None, check: bool = True
) -> None:
    Backend(backend)
    if soc_version is not None:
        Platform(soc_version)
