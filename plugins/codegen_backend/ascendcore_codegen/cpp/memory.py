"""Accesses at any addresses, checked lane by lane."""

import contextlib
import functools
import math
from collections.abc import Iterator

from ascendcore.backend import faults
from ascendcore_codegen.cpp.function import Ctx, Function, Site, begin, hook, owned
from ascendcore_codegen.cpp.syntax import ZERO, call, literal
from ascendcore_codegen.cpp.tiles import Index, Tile

_SHORTEST_BULK_LINE = 16


def access_site(ctx: Ctx, operand: str = "buffer") -> int:
    """A buffer that is written also gets the next site, for a read-only array."""
    op, function = ctx.op, ctx.state
    outside = functools.partial(faults.outside_storage, op, source=ctx.walker.source, operand=operand)
    site = function.site(Site("out-of-bounds", 2, lambda run, at: outside(run.buffers[at[0]], at[1])))
    if operand in op.spec.effects.writes:
        function.site(Site("bad-operand", 2, lambda run, at: faults.read_only(op, run.buffers[at[0]])))
    return site


@contextlib.contextmanager
def where_live(function: Function, mask: Tile | None, index: Index) -> Iterator[None]:
    with function.block(f"if ({mask.at(index)})") if mask else contextlib.nullcontext():
        yield


def moves_in_bulk(function: Function, buffer: Tile, offsets: Tile) -> bool:
    return not (function.is_rare or buffer.shape) and offsets.shape[-1:] >= (_SHORTEST_BULK_LINE,)


def line_by_line(ctx: Ctx, name: str, buffer: Tile, offsets: Tile, mask: Tile | None, *lines: Tile | str) -> None:
    """Calls the runtime's `name` for each line, with its start in each of `lines`, and its addresses."""
    function = ctx.state
    memory = function.cheap(buffer, "buffer").expr
    function.work += math.prod(offsets.shape)
    with function.each_lane(offsets.shape[:-1]) as index:
        runs = "nullptr"
        if ctx.op in function.pieces.accesses:
            runs = function.code.fresh("runs")
            with function.block(f"const auto {runs} = [&](ac::Piece piece) AC_INLINED", ";"):
                function.pieces.write_run(function.code, ctx.op, index)
        starts = ", ".join(each if isinstance(each, str) else f"&{each.at((*index, ZERO))}" for each in lines)
        header = f"if (!ac::{name}(program, {access_site(ctx)}, {memory}, {starts}, {runs}, "
        with function.lambda_of_lane(header, ")) return;") as lane:
            live = mask.read((*index, lane)) if mask else "true"
            function.code.line(f"return ac::Aim{{{offsets.at((*index, lane))}, bool({live})}};")


@hook
def load(ctx: Ctx, buffer: Tile, offsets: Tile, mask: Tile | None, other: Tile | None) -> Tile:
    function, result = begin(ctx), ctx.op.result
    loaded = function.allocate(function.name_of(result, "loaded"), result.dtype, result.shape)
    if moves_in_bulk(function, buffer, offsets):
        if mask:
            function.assign(loaded, other or Tile(result.dtype, result.shape, lambda _: literal(0, result.dtype)))
        line_by_line(ctx, f"move_lanes<false, {offsets.shape[-1]}>", buffer, offsets, mask, loaded)
        return owned(ctx, result, loaded)
    with function.each_lane(result.shape) as index:
        if mask:
            function.code.line(f"{loaded.at(index)} = {other.at(index) if other else literal(0, result.dtype)};")
        with where_live(function, mask, index):
            address = buffer.at(index[: len(buffer.shape)]), offsets.at(index)
            function.code.line(
                f"if (!{call('ac::load', 'program', access_site(ctx), *address, loaded.at(index))}) return;"
            )
    return owned(ctx, result, loaded)


@hook
def store(ctx: Ctx, buffer: Tile, offsets: Tile, tile: Tile, mask: Tile | None) -> None:
    function = begin(ctx)
    if moves_in_bulk(function, buffer, offsets):
        stored = function.in_rows(tile, "stored")
        line_by_line(ctx, f"move_lanes<true, {offsets.shape[-1]}>", buffer, offsets, mask, stored)
        return
    tile = function.cheap(tile, "stored")  # the loop below cannot be vectorised
    with function.each_lane(tile.shape) as index, where_live(function, mask, index):
        address = buffer.at(index[: len(buffer.shape)]), offsets.at(index)
        function.code.line(f"if (!{call('ac::store', 'program', access_site(ctx), *address, tile.at(index))}) return;")
