from collections.abc import Callable

from ascendcore.ir import dtypes
from ascendcore_codegen.cpp.elementwise import binary_lane
from ascendcore_codegen.cpp.function import Ctx, begin, hook
from ascendcore_codegen.cpp.memory import access_site, each_line, moves_in_bulk, where_live
from ascendcore_codegen.cpp.syntax import Expr, call, infix, literal, type_name
from ascendcore_codegen.cpp.tiles import Tile


def _update(
    ctx: Ctx, buffer: Tile, offsets: Tile, mask: Tile | None, new: Callable[..., Expr], *operands: Tile
) -> Tile:
    """`new(old, *the operands' lanes)` is what an element becomes."""
    function, result = begin(ctx), ctx.op.result
    operands = tuple(function.cheap(operand) for operand in operands)
    old = function.allocate(function.name_of(result, "old"), result.dtype, result.shape)
    seen = Expr(function.code.fresh("seen"))
    with function.each_lane(result.shape) as index:
        function.code.line(f"{old.at(index)} = {literal(0, result.dtype)};")
        with where_live(function, mask, index):
            address = buffer.at(index[: len(buffer.shape)]), offsets.at(index)
            updated = new(seen, *(each.at(index) for each in operands))
            update = f"[&]({type_name(result.dtype)} {seen}) {{ return {updated}; }}"
            goes_on = call("ac::atomic", "program", access_site(ctx), *address, old.at(index), update)
            function.code.line(f"if (!{goes_on}) return;")
    return old


@hook
def atomic(ctx: Ctx, fn: str, buffer: Tile, offsets: Tile, tile: Tile, mask: Tile | None) -> Tile:
    def new(old: Expr, value: Expr) -> Expr:
        if fn == "xchg":
            return value
        if not tile.dtype.is_narrow_float:
            return binary_lane(fn, tile.dtype, old, value)
        wide = binary_lane(fn, tile.dtype, call("ac::widen", old), call("ac::widen", value))
        return call(f"ac::to_{type_name(tile.dtype)}", wide)

    function, element = begin(ctx), type_name(tile.dtype)
    if not moves_in_bulk(function, buffer, offsets):
        return _update(ctx, buffer, offsets, mask, new, tile)
    values, old = function.in_rows(tile, "values"), function.allocate("old", tile.dtype, tile.shape)
    update = f"[]({element} seen, {element} value) AC_INLINED {{ return {new(Expr('seen'), Expr('value'))}; }}"
    keeps_old = literal(ctx.walker.liveness.is_used(ctx.op.result), dtypes.bool_)
    with each_line(ctx, buffer, offsets, mask) as line:
        line.call(f"update_lanes<{tile.shape[-1]}, {keeps_old}>", line.start(values), line.start(old), update)
    return old


@hook
def atomic_cas(ctx: Ctx, buffer: Tile, offsets: Tile, expected: Tile, tile: Tile, mask: Tile | None) -> Tile:
    def new(old: Expr, wanted: Expr, value: Expr) -> Expr:
        return call("ac::select", infix(call("ac::bits", old), "==", call("ac::bits", wanted)), value, old)

    return _update(ctx, buffer, offsets, mask, new, expected, tile)
