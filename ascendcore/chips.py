"""The Ascend chips that a kernel can be run as."""

import attrs

_KIB = 1024


@attrs.frozen
class Chip:
    """Core counts, and the bytes in each on-chip memory of one core."""

    name: str
    family: str
    cube_cores: int
    vector_cores: int
    ub: int = 192 * _KIB
    l1: int = 512 * _KIB
    l0a: int = 64 * _KIB
    l0b: int = 64 * _KIB
    l0c: int = 128 * _KIB


def _series(models: str, family: str, cube_cores: int, vector_cores: int, **memories: int) -> dict[str, Chip]:
    chips = (Chip(f"Ascend{model}", family, cube_cores, vector_cores, **memories) for model in models.split())
    return {chip.name: chip for chip in chips}


_A5_MEMORIES = {"ub": 248 * _KIB, "l0c": 256 * _KIB}  # 8 KiB of its 256 KiB UB are reserved

CHIPS: dict[str, Chip] = {
    **_series("910B1 910B2", "A2", 24, 48),
    **_series("910B3 910B4", "A2", 20, 40),
    **_series("910_9381 910_9382 910_9391 910_9392", "A3", 24, 48),
    **_series("910_9362 910_9372", "A3", 20, 40),
    **_series("910_9579", "A5", 28, 56, **_A5_MEMORIES),
    **_series("910_9581 910_9589", "A5", 32, 64, **_A5_MEMORIES),
    **_series("910_9599", "A5", 36, 72, **_A5_MEMORIES),
    **_series("310B1 310B2 310B3 310B4", "310B", 1, 1, ub=256 * _KIB, l1=1024 * _KIB),
}

DEFAULT_CHIP = "Ascend910B1"

MAX_PROGRAMS = 65535
"""The most programs that the device takes in one launch."""
