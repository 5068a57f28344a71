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


def _a5(cube_cores: int, models: str) -> dict[str, Chip]:
    """The compiler reserves 8 KiB of its 256 KiB UB."""
    return _series(models, "A5", cube_cores, 2 * cube_cores, ub=248 * _KIB, l0c=256 * _KIB)


CHIPS: dict[str, Chip] = {
    **_series("910B1 910B2 910B2C", "A2", 24, 48),
    **_series("910B3 910B4 910B4-1", "A2", 20, 40),
    **_series("910_9381 910_9382 910_9391 910_9392", "A3", 24, 48),
    **_series("910_9362 910_9363 910_9372", "A3", 20, 40),
    **_a5(4, "910_950z 950PR_950z"),
    **_a5(8, "950DT_950x 950DT_950y"),
    **_a5(28, "910_9579 910_957b 910_957d 950PR_9579 950PR_957a 950PR_957b 950PR_957c 950PR_957d"),
    **_a5(28, "950DT_9571 950DT_9572 950DT_9573 950DT_9574 950DT_9575 950DT_9576 950DT_9577 950DT_9578"),
    **_a5(32, "910_9581 910_9589 910_958a 910_958b 950PR_9589 950PR_958a 950PR_958b 950PR_958c 950PR_958d"),
    **_a5(32, "950DT_9581 950DT_9582 950DT_9583 950DT_9584 950DT_9585 950DT_9586 950DT_9587 950DT_9588"),
    **_a5(36, "910_9599 950PR_9599 950PR_959a 950PR_959b"),
    **_a5(36, "950DT_9591 950DT_9592 950DT_9595 950DT_9596 950DT_95A1 950DT_95A2"),
    **_series("310B1 310B2 310B3 310B4", "310B", 1, 1, ub=256 * _KIB, l1=1024 * _KIB),
}

DEFAULT_CHIP = "Ascend910B1"

MAX_PROGRAMS = 65535
"""The most programs that the device takes in one launch."""
