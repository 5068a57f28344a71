import numpy as np

from ascendcore.backend import Block
from ascendcore_numpy.batch import Array, Arrays, Ctx, expand, hook
from ascendcore_numpy.elementwise import UFUNCS
from ascendcore_numpy.reduce import as_lines, combine_lanes


@hook
def scan(ctx: Ctx, fn: str, tile: Array, axis: int) -> Array:
    return UFUNCS[fn].accumulate(expand(tile, ctx.op.result.shape), axis + 1, tile.dtype)


@hook
def scan_with(ctx: Ctx, tiles: Arrays, axis: int, combine: Block) -> Arrays:
    """Each step combines every lane with the one `reach` before it, and doubles `reach`."""
    shape, lines = ctx.op.results[0].shape, as_lines(ctx, tiles, axis)
    for reach in (1 << step for step in range((shape[axis] - 1).bit_length())):
        combined = combine_lanes(
            ctx, combine, [line[:, :-reach] for line in lines], [line[:, reach:] for line in lines]
        )
        lines = [np.hstack((old[:, :reach], new)) for old, new in zip(lines, combined, strict=True)]
    moved = (len(ctx.state), *shape[:axis], *shape[axis + 1 :], shape[axis])
    return tuple(np.moveaxis(line.reshape(moved), -1, axis + 1) for line in lines)
