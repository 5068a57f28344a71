from ascendcore.ir import dtypes
from ascendcore_codegen.cpp.function import Ctx, begin, hook, owned
from ascendcore_codegen.cpp.syntax import ZERO, call, type_name
from ascendcore_codegen.cpp.tiles import Tile

_WIDEST_VECTOR = 64  # bytes


@hook
def sort(ctx: Ctx, tile: Tile) -> Tile:
    function, extent = begin(ctx), tile.shape[-1]
    result = function.copy(tile, function.name_of(ctx.op.result, "sorted"))
    key = dtypes.int64 if tile.dtype.size == dtypes.int64.size else dtypes.int32
    room = max(1 << (extent - 1).bit_length(), _WIDEST_VECTOR // key.size)
    keys = function.allocate("keys", key, (room,)).memory.pointer
    name = f"ac::Sorter<{type_name(tile.dtype)}, {type_name(key)}>::sort"
    with function.each_lane(tile.shape[:-1]) as index:
        function.code.line(f"{call(name, f'&{result.at((*index, ZERO))}', extent, keys, room)};")
    function.work += ctx.op.result.size
    return owned(ctx, ctx.op.result, result)
