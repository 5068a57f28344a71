from ascendcore.ir import DType
from ascendcore_codegen.cpp.function import Ctx, hook, lanewise
from ascendcore_codegen.cpp.syntax import call
from ascendcore_codegen.cpp.tiles import Tile

_COST = 10


@hook
def buffer_address(ctx: Ctx, buffer: Tile) -> Tile:
    return lanewise(ctx, lambda handle: call("i64", f"{handle}.first"), buffer)


@hook
def retype(ctx: Ctx, buffer: Tile, dtype: DType) -> Tile:
    return lanewise(ctx, lambda handle: call("program.retyped", handle, dtype.size), buffer, cost=_COST)


@hook
def find_buffer(ctx: Ctx, address: Tile, dtype: DType) -> Tile:
    return lanewise(ctx, lambda byte: call("program.find_buffer", byte, dtype.size), address, cost=_COST)
