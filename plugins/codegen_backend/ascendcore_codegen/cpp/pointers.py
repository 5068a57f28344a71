from ascendcore.ir import DType
from ascendcore_codegen.cpp.function import Ctx, hook, lanewise
from ascendcore_codegen.cpp.syntax import Expr, call
from ascendcore_codegen.cpp.tiles import Tile

_COST = 10


@hook
def buffer_address(ctx: Ctx, buffer: Tile) -> Tile:
    return lanewise(ctx, lambda handle: call("i64", f"{handle}.first"), buffer)


def _retyped(number: object, dtype: DType) -> Expr:
    return Expr(f"program.buffers[{number}].with_size({dtype.size})")


@hook
def retype(ctx: Ctx, buffer: Tile, dtype: DType) -> Tile:
    return lanewise(ctx, lambda handle: _retyped(f"{handle}.number", dtype), buffer, cost=_COST)


@hook
def find_buffer(ctx: Ctx, address: Tile, dtype: DType) -> Tile:
    return lanewise(ctx, lambda byte: _retyped(call("program.find_buffer", byte), dtype), address, cost=_COST)
