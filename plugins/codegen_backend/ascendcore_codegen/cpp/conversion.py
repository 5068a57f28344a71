import functools

from ascendcore.ir import DType, dtypes
from ascendcore_codegen.cpp.function import Ctx, begin, hook, lanewise, owned
from ascendcore_codegen.cpp.syntax import ZERO, Expr, call, type_name
from ascendcore_codegen.cpp.tiles import Index, Tile

_SHORTEST_LINE = 16
_NARROW_COST = 6


def _widened_by_lines(ctx: Ctx, tile: Tile) -> Tile:
    function, result = begin(ctx), ctx.op.result
    wide = function.allocate(function.name_of(result, "widened"), result.dtype, result.shape)
    with function.each_lane(tile.shape[:-1]) as outer:
        ends = (f"&{each.at((*outer, ZERO))}" for each in (tile, wide))
        function.code.line(f"{call(f'ac::convert_line<{tile.shape[-1]}>', *ends)};")
    return owned(ctx, result, wide)


def _to_float16(ctx: Ctx, tile: Tile) -> Tile:
    """It stays lazy, since stores and wider casts both have a faster way from `unrounded`."""
    unrounded = begin(ctx).cheap(tile) if ctx.walker.liveness.is_reused(ctx.op.result) else tile

    def lane(index: Index) -> Expr:
        return call("ac::to_f16", unrounded.read(index))

    return Tile(
        dtypes.float16, tile.shape, lane, unrounded.cost + _NARROW_COST, unrounded.depth + 1, unrounded=unrounded
    )


@hook
def cast(ctx: Ctx, tile: Tile, dtype: DType) -> Tile:
    if dtype is dtypes.float16 and tile.shape:
        return _to_float16(ctx, tile)
    if tile.unrounded:
        return lanewise(ctx, functools.partial(call, "ac::rounded_as_f16"), tile.unrounded, cost=_NARROW_COST)
    has_lines = tile.layout and tile.layout.strides[-1:] == (1,) and tile.shape[-1] >= _SHORTEST_LINE
    if tile.dtype is dtypes.float16 and has_lines:
        return _widened_by_lines(ctx, tile)
    if tile.dtype is dtypes.bfloat16 and ctx.op.result in ctx.state.factors:
        narrow = begin(ctx).in_rows(tile)
        return Tile(dtype, tile.shape, lambda index: call("ac::widen", narrow.at(index)), cost=1, unwidened=narrow)
    target = type_name(dtype)
    if tile.dtype.is_narrow_float:
        function = "ac::widen"
    elif dtype.is_narrow_float or (tile.dtype, dtype) == (dtypes.float64, dtypes.float32):
        function = f"ac::to_{target}"
    else:
        function = f"ac::to_int<{target}>" if tile.dtype.is_float and dtype.is_int else target
    is_light = function == target or tile.dtype is dtypes.bfloat16
    return lanewise(ctx, functools.partial(call, function), tile, cost=1 if is_light else _NARROW_COST)


@hook
def bitcast(ctx: Ctx, tile: Tile, dtype: DType) -> Tile:
    return lanewise(ctx, functools.partial(call, f"ac::bitcast<{type_name(dtype)}>"), tile)
