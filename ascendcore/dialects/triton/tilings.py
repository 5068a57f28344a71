"""Block sizes for a tuned kernel that lists no configs. The device's tuner generates its own from the source."""

import math
from collections.abc import Mapping
from typing import Any

from ascendcore.chips import MAX_PROGRAMS
from ascendcore.dialects.triton.jit import JITFunction, grid_extents
from ascendcore.dialects.triton.types import TRITON_MAX_TENSOR_NUMEL

_TILE_BITS = 10
"""Unless the grid needs more, a tile with an axis for each open parameter has at most 2 to this power of elements."""


def tilings(function: JITFunction, given: Mapping[str, Any]) -> list[dict[str, int]]:
    """Two sets of values for the constexpr parameters that a launch leaves open, if it leaves any.

    All get one size, which keeps a sub-block within its block. A kernel that is right for any tiling gives the same
    outputs with both sets, and the tuner checks that.
    """
    defaults = {param.name: param.default for param in function.params if param.has_default}
    known, grid = {**defaults, **given}, given["grid"]
    names = [param.name for param in function.params if param.is_constexpr and param.name not in known]
    if not names:
        return [{}]

    def programs(size: int) -> int:
        return math.prod(grid_extents(grid({**known, **dict.fromkeys(names, size)}))) if callable(grid) else 0

    size = 1 << _TILE_BITS // len(names)
    while programs(size) > MAX_PROGRAMS and size < TRITON_MAX_TENSOR_NUMEL:
        size *= 2
    return [dict.fromkeys(names, each) for each in (size, 2 * size)]
