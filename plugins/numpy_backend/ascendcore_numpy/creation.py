import math

import numpy as np

from ascendcore.ir import DType, Number
from ascendcore_numpy.batch import Array, Ctx, hook


@hook
def constant(value: Number, dtype: DType) -> Array:
    return np.array([value], dtype.numpy)


@hook
def iota(extent: int) -> Array:
    return np.arange(extent, dtype=np.int32)[None]


@hook
def program_id(ctx: Ctx, axis: int) -> Array:
    grid = ctx.state.run.launch.grid
    ids: Array = ctx.state.programs // math.prod(grid[:axis]) % grid[axis]
    return (ids[:1] if axis and (ids == ids[0]).all() else ids).astype(np.int32)


@hook
def num_programs(ctx: Ctx, axis: int) -> Array:
    return np.array([ctx.state.run.launch.grid[axis]], np.int32)
