from ascendcore_codegen.cpp.function import Ctx, begin, hook, owned
from ascendcore_codegen.cpp.syntax import ZERO, call
from ascendcore_codegen.cpp.tiles import Tile


@hook
def sort(ctx: Ctx, tile: Tile) -> Tile:
    function, extent = begin(ctx), tile.shape[-1]
    result = function.copy(tile, function.name_of(ctx.op.result, "sorted"))
    spare = function.allocate("spare", tile.dtype, (extent,))
    with function.each_lane(tile.shape[:-1]) as index:
        function.code.line(f"{call('ac::sort', f'&{result.at((*index, ZERO))}', spare.memory.pointer, extent)};")
    return owned(ctx, ctx.op.result, result)
