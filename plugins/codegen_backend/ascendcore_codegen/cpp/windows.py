"""Accesses at affine addresses. A whole, contiguous tile is used where it lies; any other goes through scratch."""

import attrs

from ascendcore.backend import Block
from ascendcore.ir import DType, Shape
from ascendcore_codegen.cpp.function import Ctx, Function, begin, hook
from ascendcore_codegen.cpp.syntax import type_name
from ascendcore_codegen.cpp.tiles import Layout, Tile


def _braced(tiles: tuple[Tile, ...], zeros: int = 0) -> str:
    entries = (tile.constant if tile.constant in (0, 1) else tile.expr for tile in tiles)
    return f"{{{', '.join(map(str, (*(0,) * zeros, *entries)))}}}"


@attrs.frozen
class _Window:
    name: str
    buffer: str
    usable: str
    """A C++ bool: whether the window may be used, and the fallback is not needed."""

    @classmethod
    def declare(
        cls, function: Function, shape: Shape, buffer: Tile, rows: Tile, strides: tuple[Tile, ...],
        starts: tuple[Tile, ...], stops: tuple[Tile, ...], exact: Tile, *, writing: bool,
    ) -> "_Window":  # fmt: skip
        code, row_rank, memory = function.code, len(rows.shape), function.cheap(buffer, "buffer").expr.text
        origin = f"0, {function.packed(rows, 'rows').memory.pointer}" if row_rank else f"{rows.expr}, nullptr"
        fields = origin, _braced(strides, row_rank), _braced(starts), _braced(stops)
        name, usable = code.fresh("window"), code.fresh("usable")
        code.line(f"const ac::Window<{', '.join(map(str, (row_rank, *shape)))}> {name}{{{', '.join(fields)}}};")
        conditions = [] if exact.constant else [exact.expr.tighter_than(1)]
        conditions += [f"{memory}.writable"] if writing else []
        code.line(f"const bool {usable} = {' && '.join((*conditions, f'{name}.lies_in({memory})'))};")
        return cls(name, memory, usable)

    def view(self, function: Function, hint: str, scratch: Tile, in_place: str) -> Tile:
        name, rank = function.code.fresh(hint), len(scratch.shape)
        function.code.line(
            f"const auto {name} = {self.name}.view({self.buffer}, {in_place}, {scratch.memory.pointer});"
        )
        strides: list[int | str] = [f"{name}.strides[{axis}]" for axis in range(rank - 1)]
        return Tile.stored(scratch.dtype, scratch.shape, Layout(f"{name}.data", (*strides, 1)))

    def first(self, dtype: DType) -> str:
        return f"{self.buffer}.at<{type_name(dtype)}>(0)"


@hook
def load_window(
    ctx: Ctx, buffer: Tile, rows: Tile, strides: tuple[Tile, ...], starts: tuple[Tile, ...], stops: tuple[Tile, ...],
    exact: Tile, other: Tile, otherwise: Block,
) -> Tile:  # fmt: skip
    function, result = begin(ctx), ctx.op.result
    name = function.name_of(result, "loaded")
    window = _Window.declare(function, result.shape, buffer, rows, strides, starts, stops, exact, writing=False)
    scratch = function.allocate(f"{name}_copy", result.dtype, result.shape)
    loaded = window.view(function, name, scratch, f"{window.usable} && {window.buffer}.stable")
    with function.block(f"if (AC_UNLIKELY(!{window.usable}))"):
        function.assign(scratch, *otherwise())
    with function.block(f"else if ({loaded.memory.pointer} == {scratch.memory.pointer})"):
        function.code.line(f"{window.name}.read({window.first(result.dtype)}, {scratch.memory.pointer}, {other.expr});")
    return scratch if rows.shape else loaded


@hook
def store_window(
    ctx: Ctx, buffer: Tile, rows: Tile, strides: tuple[Tile, ...], starts: tuple[Tile, ...], stops: tuple[Tile, ...],
    exact: Tile, tile: Tile, mask: Tile | None, otherwise: Block,
) -> None:  # fmt: skip
    function = begin(ctx)
    with function.block():
        window = _Window.declare(function, tile.shape, buffer, rows, strides, starts, stops, exact, writing=True)
        scratch = function.allocate("stored_copy", tile.dtype, tile.shape)
        stored = window.view(function, "stored", scratch, "false" if mask else window.usable)
        function.assign(stored, tile)
        with function.block(f"if (AC_UNLIKELY(!{window.usable}))"):
            otherwise(scratch)
        with function.block(f"else if ({stored.memory.pointer} == {scratch.memory.pointer})"):
            lanes = [scratch, function.packed(mask, "live")] if mask else [scratch]
            pointers = ", ".join(each.memory.pointer for each in lanes)
            function.code.line(f"{window.name}.write({window.first(tile.dtype)}, {pointers});")
