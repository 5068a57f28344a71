import numpy as np

from ascendcore.backend import Core
from ascendcore_numpy.batch import Array, Ctx, hook


def _core(ctx: Ctx) -> Core:
    assert ctx.state.run.core is not None
    return ctx.state.run.core


@hook
def core_index(ctx: Ctx) -> Array:
    core = ctx.state.run.core
    return np.array([core.index if core else 0], np.int32)


@hook
def sub_vec_id(ctx: Ctx) -> Array:
    return core_index(ctx).astype(np.int64)


@hook
def sync_block_set(ctx: Ctx, event: Array) -> None:
    _core(ctx).sync_block_set(ctx.op, event.item())


@hook
def sync_block_wait(ctx: Ctx, event: Array) -> None:
    _core(ctx).sync_block_wait(ctx.op, event.item())


@hook
def sync_block_all(ctx: Ctx) -> None:
    _core(ctx).sync_block_all(ctx.op)


@hook
def send(ctx: Ctx, tile: Array) -> None:
    _core(ctx).send(ctx.op, tile)


@hook
def receive(ctx: Ctx) -> Array:
    tile: Array = _core(ctx).receive(ctx.op)
    return tile


@hook
def give_turn(ctx: Ctx) -> None:
    _core(ctx).give_turn(ctx.op)


@hook
def take_turn(ctx: Ctx) -> None:
    _core(ctx).take_turn(ctx.op)


@hook
def pause(ctx: Ctx, is_idle: Array) -> None:
    _core(ctx).pause(is_idle.item())
