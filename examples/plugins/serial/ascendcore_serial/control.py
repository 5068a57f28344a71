"""Control flow, and the ops of cores. The core's scheduler does their waiting."""

from collections.abc import Callable

import numpy as np

from ascendcore.backend import Block, faults
from ascendcore_serial.machine import Array, Arrays, Ctx, hook


@hook
def branch(condition: Array, then: Block, otherwise: Block) -> Arrays:
    return then() if condition else otherwise()


@hook
def while_loop(ctx: Ctx, carried: Arrays, condition: Block, body: Block) -> Arrays:
    while condition(*carried)[0]:
        ctx.state.core.stop_if_cancelled()
        carried = body(*carried)
    return carried


@hook
def check(ctx: Ctx, condition: Array, values: Arrays) -> None:
    if not condition.all():
        ctx.state.report(faults.failed_check(ctx.op, [value.item(condition.argmin()) for value in values]))


@hook
def host_call(ctx: Ctx, function: Callable[..., object], tiles: Arrays) -> None:
    function(ctx.state.core.program_ids, *map(np.array, tiles))


@hook
def program_id(ctx: Ctx, axis: int) -> Array:
    return np.array(ctx.state.core.program_ids[axis], np.int32)


@hook
def num_programs(ctx: Ctx, axis: int) -> Array:
    return np.array(ctx.state.launch.grid[axis], np.int32)


@hook
def core_index(ctx: Ctx) -> Array:
    return np.array(ctx.state.core.index, np.int32)


@hook
def sub_vec_id(ctx: Ctx) -> Array:
    return np.array(ctx.state.core.index, np.int64)


@hook
def sync_block_set(ctx: Ctx, event: Array) -> None:
    ctx.state.core.sync_block_set(ctx.op, int(event))


@hook
def sync_block_wait(ctx: Ctx, event: Array) -> None:
    ctx.state.core.sync_block_wait(ctx.op, int(event))


@hook
def sync_block_all(ctx: Ctx) -> None:
    ctx.state.core.sync_block_all(ctx.op)


@hook
def send(ctx: Ctx, tile: Array) -> None:
    ctx.state.core.send(ctx.op, tile)


@hook
def receive(ctx: Ctx) -> Array:
    return np.asarray(ctx.state.core.receive(ctx.op))


@hook
def give_turn(ctx: Ctx) -> None:
    ctx.state.core.give_turn(ctx.op)


@hook
def take_turn(ctx: Ctx) -> None:
    ctx.state.core.take_turn(ctx.op)


@hook
def pause(ctx: Ctx, is_idle: Array) -> None:
    ctx.state.core.pause(bool(is_idle))
