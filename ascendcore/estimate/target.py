"""All that the estimate of one launch depends on, besides the kernel."""

from typing import Protocol, Self

import attrs

from ascendcore.chips import Chip

_MEASURED_FAMILIES = ("A2", "A3")


class Specialising(Protocol):
    """A `Call`, which this layer cannot import."""

    @property
    def ones(self) -> frozenset[str]: ...


@attrs.frozen
class Target:
    chip: Chip
    ones: frozenset[str] | None = None
    """The arguments that equal 1. Where they are not known, any stride may be 1."""
    toolchain: str | None = None

    @classmethod
    def of(cls, chip: Chip, call: Specialising | None, toolchain: str | None = None) -> Self:
        return cls(chip, call.ones if call else None, toolchain)

    @property
    def is_measured(self) -> bool:
        """Whether the chip has the compiler that the estimate follows. On others it counts no scratch or padding."""
        return self.chip.family in _MEASURED_FAMILIES
