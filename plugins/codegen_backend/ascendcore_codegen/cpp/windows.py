"""Accesses at affine addresses. A tile of contiguous lines is read where it lies, and any other through scratch."""

import math
from contextlib import AbstractContextManager

import attrs

from ascendcore.backend import Block
from ascendcore.ir import Runs, Shape, dtypes
from ascendcore_codegen.cpp.function import Ctx, Function, begin, hook
from ascendcore_codegen.cpp.memory import where_live
from ascendcore_codegen.cpp.prefetch import Prefetcher
from ascendcore_codegen.cpp.readers import has_short_lines
from ascendcore_codegen.cpp.syntax import ZERO, Expr, call, infix, literal, type_name
from ascendcore_codegen.cpp.tiles import Index, Layout, Tile, packed_strides

_PADDED_LINES = range(16, 129)


def _braced(tiles: tuple[Tile, ...], zeros: int = 0) -> str:
    entries = (tile.constant if tile.constant in (0, 1) else tile.expr for tile in tiles)
    return f"{{{', '.join(map(str, (*(0,) * zeros, *entries)))}}}"


@attrs.frozen
class _Window:
    name: str
    buffer: str
    usable: str
    """A C++ bool: whether the window may be used, and the fallback is not needed."""
    rank: int
    """Axes of extent 1 at the end are left out, so that the last one is worth vectorising."""

    @classmethod
    def declare(
        cls, function: Function, shape: Shape, buffer: Tile, rows: Tile, strides: tuple[Tile, ...],
        starts: tuple[Tile, ...], stops: tuple[Tile, ...], exact: Tile, *, writing: bool,
    ) -> "_Window":  # fmt: skip
        code, row_rank, memory = function.code, len(rows.shape), function.cheap(buffer, "buffer").expr.text
        rank = len(shape)
        while rank > row_rank + 1 and (shape[rank - 1], starts[rank - 1].constant, stops[rank - 1].constant) == (
            1,
            0,
            1,
        ):
            rank -= 1
        origin = f"0, {function.packed(rows, 'rows').memory.pointer}" if row_rank else f"{rows.expr}, nullptr"
        fields = origin, _braced(strides[: rank - row_rank], row_rank), _braced(starts[:rank]), _braced(stops[:rank])
        name, usable = code.fresh("window"), code.fresh("usable")
        code.line(f"ac::Window<{', '.join(map(str, (row_rank, *shape[:rank])))}> {name}{{{', '.join(fields)}}};")
        conditions = [] if exact.constant else [exact.expr.tighter_than(1)]
        conditions += [f"{memory}.writable"] if writing else []
        code.line(f"const bool {usable} = {' && '.join((*conditions, f'{name}.lies_in({memory})'))};")
        return cls(name, memory, usable, rank)

    def view(self, function: Function, name: str, scratch: Tile, row_shape: Shape, *, pads: bool) -> Tile:
        """Declares `name`, whose `data` is the buffer's or else that of `scratch`."""
        shape, row_rank = scratch.shape, len(row_shape)
        arguments = [self.buffer, f"{self.usable} && {self.buffer}.stable", scratch.memory.pointer]
        rows = function.allocate(f"{name}_rows", dtypes.int64, row_shape) if row_shape else None
        arguments += [rows.memory.pointer] if rows else []
        function.code.line(f"auto {name} = {self.name}.view<{literal(pads, dtypes.bool_)}>({', '.join(arguments)});")
        strides: tuple[int | str, ...] = (
            *(f"{name}.strides[{axis}]" for axis in range(row_rank, self.rank - 1)),
            *packed_strides(shape)[self.rank - 1 :],
        )
        layout = Layout(f"{name}.data", strides)
        if not rows:
            return Tile.stored(scratch.dtype, shape, layout)

        def lane(index: Index) -> Expr:
            row = function.read_once(rows, index[:row_rank], "row")
            return Expr(f"{layout.pointer}[{infix(row, '+', layout.offset(index[row_rank:]))}]")

        return Tile(scratch.dtype, shape, lane)

    def packed(self, function: Function, name: str, scratch: Tile) -> Tile:
        """Declares `name`, which points into the buffer if the tile lies there just as it would in `scratch`."""
        arguments = self.buffer, f"{self.usable} && {self.buffer}.stable", scratch.memory.pointer
        function.code.line(f"auto {name} = {call(f'{self.name}.packed', *arguments)};")
        return Tile.stored(scratch.dtype, scratch.shape, attrs.evolve(scratch.memory, pointer=name))

    def prefetcher(self, function: Function, rows: Tile) -> Prefetcher:
        return Prefetcher(function, self.name, self.buffer, self.rank, rows)

    def falling_back(self, function: Function, fallback: Block) -> AbstractContextManager[None]:
        block = function.rarely if fallback.region.runs is Runs.RARELY else function.block
        return block(f"if (AC_UNLIKELY(!{self.usable}))")

    def write(self, function: Function, tile: Tile, scratch: Tile, line_mask: Tile | None, is_direct: str) -> None:
        """Computes `tile` straight into the buffer, or else into `scratch`."""
        first_lane = (ZERO,) * (len(tile.shape) - self.rank + 1)
        advance = function.lookaheads.advancing(function.code, tile.cost) if self.rank == 1 else "nullptr"
        with (
            function.each_lane(tile.shape[: self.rank - 1]) as outer,
            where_live(function, line_mask, (*outer, *first_lane)),
        ):
            arguments = self.buffer, is_direct, scratch.memory.pointer, f"{{{', '.join(map(str, outer))}}}", advance
            with function.lambda_of_lane(f"{self.name}.write({', '.join(arguments)}, ", ");") as lane:
                index = (*outer, lane, *first_lane[1:])
                function.code.line(f"return {(tile.unrounded or tile).at(index)};")

    def write_from(self, function: Function, stored: Tile, mask: Tile | None, condition: str) -> None:
        with function.block(f"if ({condition})"):
            pointers = [f"{self.buffer}.at<{type_name(stored.dtype)}>(0)", stored.memory.pointer]
            pointers += [function.packed(mask, "live").memory.pointer] if mask else []
            function.code.line(f"{call(f'{self.name}.write_where' if mask else f'{self.name}.write_from', *pointers)};")


def _is_padded_by_readers(ctx: Ctx, rank: int, stops: tuple[Tile, ...]) -> bool:
    """Short lines of wide elements share their masks, which then cost less than a copy."""
    result, (*outer, line) = ctx.op.result, ctx.op.result.shape
    has_cut_lines = rank == result.rank and math.prod(outer) > 1 and stops[-1].constant != line
    pays = line in _PADDED_LINES and result.dtype.size >= dtypes.float32.size
    return has_cut_lines and pays and result not in ctx.state.readers.in_memory


def _padded(lines: Tile, live: Expr, other: Expr) -> Tile:
    def lane(index: Index) -> Expr:
        return call("ac::blend", infix(call("i32", index[-1]), "<", live), lines.at(index), other)

    return Tile(lines.dtype, lines.shape, lane)


@hook
def load_window(
    ctx: Ctx, buffer: Tile, rows: Tile, strides: tuple[Tile, ...], starts: tuple[Tile, ...], stops: tuple[Tile, ...],
    exact: Tile, other: Tile, otherwise: Block,
) -> Tile:  # fmt: skip
    function, result = begin(ctx), ctx.op.result
    name = function.code.fresh(function.name_of(result, "loaded"))
    window = _Window.declare(function, result.shape, buffer, rows, strides, starts, stops, exact, writing=False)
    scratch = function.allocate(f"{name}_copy", result.dtype, result.shape)
    pads = _is_padded_by_readers(ctx, window.rank, stops)
    wants_packed = result in function.readers.packed or has_short_lines(result.shape[: window.rank])
    if wants_packed or (rows.shape and result in function.factors):
        loaded, data = window.packed(function, name, scratch), name
    else:
        loaded, data = window.view(function, name, scratch, rows.shape, pads=pads), f"{name}.data"
    with window.falling_back(function, otherwise):
        function.assign(scratch, *otherwise())
    with function.block(f"else if ({data} == {scratch.memory.pointer})"):
        function.code.line(f"{window.name}.read({window.buffer}, {scratch.memory.pointer}, {other.expr});")
    function.work += result.size
    loaded = window.prefetcher(function, rows).of_load(loaded)
    return _padded(loaded, Expr(f"{name}.live"), function.cheap(other).expr) if pads else loaded


@hook
def store_window(
    ctx: Ctx, buffer: Tile, rows: Tile, strides: tuple[Tile, ...], starts: tuple[Tile, ...], stops: tuple[Tile, ...],
    exact: Tile, tile: Tile, mask: Tile | None, otherwise: Block,
) -> None:  # fmt: skip
    function = begin(ctx)
    with function.block():
        window = _Window.declare(function, tile.shape, buffer, rows, strides, starts, stops, exact, writing=True)
        has_lane_mask = mask is not None and window.rank - 1 not in mask.repeats_along
        if has_lane_mask or has_short_lines(tile.shape[: window.rank]):
            stored = function.packed(tile, "stored")
            window.write_from(function, stored, mask, window.usable)
        else:
            stored = function.allocate("stored", tile.dtype, tile.shape)
            if strides[window.rank - len(rows.shape) - 1].constant == 1:
                window.write(function, tile, stored, mask, window.usable)
            else:
                window.write(function, tile, stored, mask, f"{window.usable} && {window.name}.has_unit_stride()")
                window.write_from(function, stored, mask, f"{window.usable} && !{window.name}.has_unit_stride()")
        function.work += math.prod(tile.shape)
        window.prefetcher(function, rows).of_store(tile)
        with window.falling_back(function, otherwise):
            otherwise(stored)
