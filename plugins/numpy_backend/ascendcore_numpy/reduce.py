import functools

import numpy as np

from ascendcore import ops
from ascendcore.backend import Block
from ascendcore_numpy.batch import Array, Arrays, Ctx, expand, hook, on_rows
from ascendcore_numpy.elementwise import UFUNCS

_identity = functools.cache(ops.identity)


@hook
def reduce(ctx: Ctx, fn: str, tile: Array, axis: int) -> Array:
    source = ctx.op.args["tile"]
    start = _identity(fn, source.dtype)
    ufunc, tile = UFUNCS[fn.removeprefix("f")], expand(tile, source.shape)
    reduced: Array = ufunc.reduce(tile, axis + 1, tile.dtype, initial=start)
    if fn in ("fmin", "fmax") and np.isnan(reduced).any():
        reduced = ufunc.reduce(tile, axis + 1, initial=start, where=tile == tile)
    return reduced


def as_lines(ctx: Ctx, tiles: Arrays, axis: int) -> list[Array]:
    """Each tile as a matrix with `axis` along its rows, program after program."""
    shape, programs = ctx.op.args["tiles"][0].shape, len(ctx.state)
    return [np.moveaxis(expand(tile, shape, programs), axis + 1, -1).reshape(-1, shape[axis]) for tile in tiles]


def combine_lanes(ctx: Ctx, combine: Block, earlier: list[Array], later: list[Array]) -> list[Array]:
    """Each pair of lanes stands in for a program, so that one run of the region combines them all."""
    shape, batch = earlier[0].shape, ctx.state
    rows = np.arange(len(batch)).repeat(earlier[0].size // len(batch))
    results = on_rows(combine, batch, rows)(*(line.ravel() for line in (*earlier, *later)))
    return [expand(result, (), len(rows)).reshape(shape) for result in results]


@hook
def reduce_with(ctx: Ctx, tiles: Arrays, axis: int, combine: Block) -> Arrays:
    """Combines neighbours until one lane is left."""
    lines = as_lines(ctx, tiles, axis)
    while (paired := lines[0].shape[1] // 2 * 2) > 0:
        combined = combine_lanes(ctx, combine, *([line[:, side:paired:2] for line in lines] for side in (0, 1)))
        lines = [np.hstack((new, old[:, paired:])) for new, old in zip(combined, lines, strict=True)]
    return tuple(line.reshape(len(ctx.state), *ctx.op.results[0].shape) for line in lines)


@hook
def histogram(ctx: Ctx, vector: Array, bins: int) -> Array:
    vector = expand(vector, ctx.op.args["vector"].shape)
    cells = (vector + bins * np.arange(len(vector))[:, None])[vector.view(np.uint64) < bins]
    return np.bincount(cells, minlength=len(vector) * bins).reshape(-1, bins).astype(np.int32)
