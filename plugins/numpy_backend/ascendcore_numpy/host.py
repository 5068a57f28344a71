from collections.abc import Callable

from ascendcore_numpy.batch import Arrays, Ctx, expand, hook


@hook
def host_call(ctx: Ctx, function: Callable[..., object], tiles: Arrays) -> None:
    arrays = (expand(tile, value.shape)[0, ...].copy() for tile, value in zip(tiles, ctx.op.args["tiles"], strict=True))
    function(ctx.state.run.launch.program_ids(ctx.state.programs.item()), *arrays)
