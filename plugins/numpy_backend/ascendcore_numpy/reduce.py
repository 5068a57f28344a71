import math

import numpy as np

from ascendcore import ops
from ascendcore.backend import Block
from ascendcore_numpy.batch import Array, Arrays, Ctx, expand, hook, on_rows
from ascendcore_numpy.elementwise import UFUNCS


@hook
def reduce(ctx: Ctx, fn: str, tile: Array, axis: int) -> Array:
    source = ctx.op.args["tile"]
    start = ops.identity(fn, source.dtype)
    ufunc, tile = UFUNCS[fn.removeprefix("f")], expand(tile, source.shape)
    reduced: Array = ufunc.reduce(tile, axis + 1, tile.dtype, initial=start)
    if fn in ("fmin", "fmax") and np.isnan(reduced).any():
        reduced = ufunc.reduce(tile, axis + 1, initial=start, where=tile == tile)
    return reduced


@hook
def reduce_with(ctx: Ctx, tiles: Arrays, axis: int, combine: Block) -> Arrays:
    """Combines neighbours until one lane is left. Each pair stands in for a program, so the region runs on all."""
    batch, shape = ctx.state, ctx.op.args["tiles"][0].shape
    outer = ctx.op.results[0].shape
    lines = [np.moveaxis(expand(tile, shape, len(batch)), axis + 1, -1).reshape(-1, shape[axis]) for tile in tiles]
    while (pairs := lines[0].shape[1] // 2) > 0:
        rows = np.arange(len(batch)).repeat(math.prod(outer) * pairs)
        sides = [line[:, side : 2 * pairs : 2].ravel() for side in (0, 1) for line in lines]
        combined = (
            expand(result, (), len(rows)).reshape(-1, pairs) for result in on_rows(combine, batch, rows)(*sides)
        )
        lines = [np.hstack((new, old[:, 2 * pairs :])) for new, old in zip(combined, lines, strict=True)]
    return tuple(line.reshape(len(batch), *outer) for line in lines)
