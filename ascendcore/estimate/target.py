"""All that the estimate of one launch depends on, besides the kernel."""

from collections.abc import Mapping
from typing import Any, Protocol, Self

import attrs

from ascendcore import ops
from ascendcore.chips import Chip
from ascendcore.ir import Kernel, Op, Values, inline
from ascendcore.ir.builder import Builder, OpenRegion
from ascendcore.ir.rewrite import Replay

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

    def specialised(self, kernel: Kernel) -> Kernel:
        """`kernel`, with the arguments that equal 1 as constants, and with no loop of a single trip."""
        builder, old = Builder(kernel.location, kernel), kernel.body.params
        with builder.inside(OpenRegion(param.type for param in old)) as body:
            params = [
                ops.constant(1, new.dtype) if kernel.names.get(param) in (self.ones or ()) else new
                for param, new in zip(old, body.params, strict=True)
            ]
            Replay(builder, _without_trivial_loop).inline(kernel.body, params)
        return attrs.evolve(kernel, body=body.close(), names=builder.names)


def _without_trivial_loop(op: Op, args: Mapping[str, Any]) -> Values | None:
    if op.spec is not ops.for_loop:
        return None
    start, stop, step = (ops.known(args[name]) for name in ("start", "stop", "step"))
    if start is None or stop is None or not step or (trips := range(int(start), int(stop), int(step)))[1:]:
        return None
    return inline(args["body"], args["start"], *args["carried"]) if trips else tuple(args["carried"])
