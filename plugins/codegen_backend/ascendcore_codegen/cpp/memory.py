"""Accesses at any addresses, checked lane by lane."""

import contextlib
from collections.abc import Iterator

from ascendcore.backend import faults
from ascendcore_codegen.cpp.function import Ctx, Function, Site, begin, hook, owned
from ascendcore_codegen.cpp.syntax import call, literal
from ascendcore_codegen.cpp.tiles import Index, Tile


def access_site(ctx: Ctx) -> int:
    """An op that writes also gets the next site, for a read-only array."""
    op, function = ctx.op, ctx.state
    site = function.site(
        Site("out-of-bounds", 2, lambda run, at: faults.outside_storage(op, run.buffers[at[0]], at[1]))
    )
    if op.spec.effects.writes:
        function.site(Site("bad-operand", 2, lambda run, at: faults.read_only(op, run.buffers[at[0]])))
    return site


@contextlib.contextmanager
def where_live(function: Function, mask: Tile | None, index: Index) -> Iterator[None]:
    with function.block(f"if ({mask.at(index)})") if mask else contextlib.nullcontext():
        yield


@hook
def load(ctx: Ctx, buffer: Tile, offsets: Tile, mask: Tile | None, other: Tile | None) -> Tile:
    function, result = begin(ctx), ctx.op.result
    loaded = function.allocate(function.name_of(result, "loaded"), result.dtype, result.shape)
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
    tile = function.cheap(tile, "stored")  # the loop below cannot be vectorised
    with function.each_lane(tile.shape) as index, where_live(function, mask, index):
        address = buffer.at(index[: len(buffer.shape)]), offsets.at(index)
        function.code.line(f"if (!{call('ac::store', 'program', access_site(ctx), *address, tile.at(index))}) return;")
