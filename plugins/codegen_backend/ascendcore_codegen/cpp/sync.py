"""A core that must wait asks the host, whose scheduler serves every backend."""

import ctypes
import math

from ascendcore.ir import dtypes
from ascendcore_codegen.cpp.function import Ctx, begin, hook
from ascendcore_codegen.cpp.syntax import Expr, size_of
from ascendcore_codegen.cpp.tiles import Tile


@hook
def core_index() -> Tile:
    return Tile.scalar(dtypes.int32, Expr("program.core"))


@hook
def sub_vec_id() -> Tile:
    return Tile.scalar(dtypes.int64, Expr("i64(program.core)"))


@hook
def sync_block_set(ctx: Ctx, event: Tile) -> None:
    begin(ctx).request(lambda core, number, _: core.sync_block_set(ctx.op, number), event.expr)


@hook
def sync_block_wait(ctx: Ctx, event: Tile) -> None:
    begin(ctx).request(lambda core, number, _: core.sync_block_wait(ctx.op, number), event.expr)


@hook
def sync_block_all(ctx: Ctx) -> None:
    begin(ctx).request(lambda core, *_: core.sync_block_all(ctx.op))


def bytes_and_address(tile: Tile) -> tuple[int, str]:
    return math.prod(tile.shape) * size_of(tile.dtype), tile.memory.pointer if tile.shape else f"&{tile.expr}"


@hook
def send(ctx: Ctx, tile: Tile) -> None:
    function = begin(ctx)
    sent = bytes_and_address(function.packed(tile, "sent"))
    function.request(lambda core, size, address: core.send(ctx.op, ctypes.string_at(address, size)), *sent)


@hook
def receive(ctx: Ctx) -> Tile:
    function, result = begin(ctx), ctx.op.result
    tile = function.allocate(function.name_of(result, "received"), result.dtype, result.shape)
    function.request(lambda core, size, to: ctypes.memmove(to, core.receive(ctx.op), size), *bytes_and_address(tile))
    return tile


@hook
def give_turn(ctx: Ctx) -> None:
    begin(ctx).request(lambda core, *_: core.give_turn(ctx.op))


@hook
def take_turn(ctx: Ctx) -> None:
    begin(ctx).request(lambda core, *_: core.take_turn(ctx.op))


@hook
def pause(ctx: Ctx, is_idle: Tile) -> None:
    begin(ctx).request(lambda core, idle, _: core.pause(bool(idle)), is_idle.expr)
