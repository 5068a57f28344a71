import functools

from ascendcore.ir import DType
from ascendcore_codegen.cpp.function import Ctx, hook, lanewise
from ascendcore_codegen.cpp.syntax import call, type_name
from ascendcore_codegen.cpp.tiles import Tile


@hook
def cast(ctx: Ctx, tile: Tile, dtype: DType) -> Tile:
    target = type_name(dtype)
    if tile.dtype.is_narrow_float:
        function = "ac::widen"
    elif dtype.is_narrow_float:
        function = f"ac::to_{target}"
    else:
        function = f"ac::to_int<{target}>" if tile.dtype.is_float and dtype.is_int else target
    return lanewise(ctx, functools.partial(call, function), tile, cost=1 if function == target else 6)


@hook
def bitcast(ctx: Ctx, tile: Tile, dtype: DType) -> Tile:
    return lanewise(ctx, functools.partial(call, f"ac::bitcast<{type_name(dtype)}>"), tile)
