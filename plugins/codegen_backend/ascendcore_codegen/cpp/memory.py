"""Accesses at any addresses, checked lane by lane."""

import contextlib
import functools
import math
from collections.abc import Iterator

import attrs

from ascendcore.backend import faults
from ascendcore_codegen.cpp.forecast import following
from ascendcore_codegen.cpp.function import Ctx, Function, Site, begin, hook, lanewise, owned
from ascendcore_codegen.cpp.syntax import ZERO, Expr, call, literal, type_name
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


@attrs.frozen
class Line:
    """One line of an access that moves in bulk."""

    ctx: Ctx
    buffer: Expr
    offsets: Tile
    mask: Tile | None
    position: Index
    runs: str
    """The lambda that gives its pieces, or a null."""

    def start(self, tile: Tile) -> str:
        return f"&{tile.at((*self.position, ZERO))}"

    def call(self, name: str, *arguments: object) -> None:
        """Calls the runtime's `name`, with the line's addresses last."""
        function, given = self.ctx.state, ("program", access_site(self.ctx), self.buffer, *arguments, self.runs)
        with function.lambda_of_lane(f"if (!ac::{name}({', '.join(map(str, given))}, ", ")) return;") as lane:
            live = self.mask.read((*self.position, lane)) if self.mask else "true"
            function.code.line(f"return ac::Aim{{{self.offsets.at((*self.position, lane))}, bool({live})}};")


@contextlib.contextmanager
def each_line(ctx: Ctx, buffer: Tile, offsets: Tile, mask: Tile | None) -> Iterator[Line]:
    function, runs = ctx.state, "nullptr"
    memory = function.cheap(buffer, "buffer").expr
    function.work += math.prod(offsets.shape)
    with function.each_lane(offsets.shape[:-1]) as position:
        if ctx.op in function.pieces.accesses:
            runs = function.code.fresh("runs")
            with function.block(f"const auto {runs} = [&](ac::Piece piece) AC_INLINED", ";"):
                function.pieces.write_run(function.code, ctx.op, position)
        yield Line(ctx, memory, offsets, mask, position, runs)


def _load_in_bulk(ctx: Ctx, loaded: Tile, buffer: Tile, offsets: Tile, mask: Tile | None, other: Tile | None) -> Tile:
    function, (*outer, extent) = ctx.state, loaded.shape
    padding = function.declare("other", other.dtype, other.read((ZERO,) * len(other.shape))) if other else "{}"
    may_stay = ctx.op in function.pieces.accesses and math.prod(outer) == 1
    with each_line(ctx, buffer, offsets, mask) as line:
        found = f"&{loaded.memory.pointer}" if may_stay else "nullptr"
        line.call(f"load_lanes<{extent}, {type_name(loaded.dtype)}>", line.start(loaded), padding, found)
    if mask and other and len(other.repeats_along) < len(other.shape):
        return lanewise(ctx, functools.partial(call, "ac::select"), mask, loaded, other)
    return loaded if may_stay else owned(ctx, ctx.op.result, loaded)


@hook
def load(ctx: Ctx, buffer: Tile, offsets: Tile, mask: Tile | None, other: Tile | None) -> Tile:
    function, result = begin(ctx), ctx.op.result
    loaded = function.allocate(function.name_of(result, "loaded"), result.dtype, result.shape)
    if moves_in_bulk(function, buffer, offsets):
        return _load_in_bulk(ctx, loaded, buffer, offsets, mask, other)
    with function.each_lane(result.shape) as index:
        if mask:
            function.code.line(f"{loaded.at(index)} = {other.at(index) if other else literal(0, result.dtype)};")
        with where_live(function, mask, index):
            address = buffer.at(index[: len(buffer.shape)]), offsets.at(index)
            function.code.line(
                f"if (!{call('ac::load', 'program', access_site(ctx), *address, loaded.at(index))}) return;"
            )
    if result.shape:
        return owned(ctx, result, loaded)
    peek = functools.partial(call, f"ac::peek<{type_name(result.dtype)}>")
    return following(function.innermost_loop, loaded, peek, (buffer, offsets), loads=True)


def _store_in_pieces(line: Line, tile: Tile) -> None:
    """A line whose pieces join into one run is computed straight into its array."""
    function, extent = line.ctx.state, tile.shape[-1]
    scratch = function.allocate("stored", tile.dtype, (extent,)).memory.pointer
    window, usable = function.code.fresh("window"), function.code.fresh("usable")
    function.code.line(f"ac::Window<0, {extent}> {window}{{}};")
    function.code.line(f"const bool {usable} = {call('ac::is_one_run', line.buffer, line.runs, window)};")
    with function.lambda_of_lane(f"{window}.write({line.buffer}, {usable}, {scratch}, {{}}, nullptr, ", ");") as lane:
        function.code.line(f"return {(tile.unrounded or tile).at((*line.position, lane))};")
    with function.block(f"if (!{usable})"):
        line.call(f"store_lanes<{extent}>", scratch)


@hook
def store(ctx: Ctx, buffer: Tile, offsets: Tile, tile: Tile, mask: Tile | None) -> None:
    function = begin(ctx)
    if moves_in_bulk(function, buffer, offsets):
        is_in_pieces = ctx.op in function.pieces.accesses
        tile = tile if is_in_pieces else function.in_rows(tile, "stored")
        with each_line(ctx, buffer, offsets, mask) as line:
            if is_in_pieces:
                _store_in_pieces(line, tile)
            else:
                line.call(f"store_lanes<{tile.shape[-1]}>", line.start(tile))
        return
    tile = function.cheap(tile, "stored")  # the loop below cannot be vectorised
    with function.each_lane(tile.shape) as index, where_live(function, mask, index):
        address = buffer.at(index[: len(buffer.shape)]), offsets.at(index)
        function.code.line(f"if (!{call('ac::store', 'program', access_site(ctx), *address, tile.at(index))}) return;")
