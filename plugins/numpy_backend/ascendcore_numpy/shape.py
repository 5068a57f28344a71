from ascendcore.ir import Shape
from ascendcore_numpy.batch import Array, Ctx, expand, hook


@hook
def broadcast(tile: Array, shape: Shape) -> Array:
    return tile.reshape(len(tile), *(1,) * (len(shape) + 1 - tile.ndim), *tile.shape[1:])


@hook
def reshape(ctx: Ctx, tile: Array, shape: Shape) -> Array:
    return expand(tile, ctx.op.args["tile"].shape).reshape(len(tile), *shape)


@hook
def permute(tile: Array, order: tuple[int, ...]) -> Array:
    return tile.transpose(0, *(axis + 1 for axis in order))
