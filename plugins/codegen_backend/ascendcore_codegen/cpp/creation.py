import attrs

from ascendcore.ir import DType, Number, dtypes
from ascendcore_codegen.cpp.forecast import counting
from ascendcore_codegen.cpp.function import Ctx, begin, define, hook
from ascendcore_codegen.cpp.syntax import Expr, call, literal
from ascendcore_codegen.cpp.tiles import Tile


@hook
def constant(value: Number, dtype: DType) -> Tile:
    return attrs.evolve(Tile.scalar(dtype, literal(value, dtype)), constant=value)


@hook
def iota(ctx: Ctx, extent: int) -> Tile:
    return define(ctx, Tile(dtypes.int32, (extent,), lambda index: call("i32", *index), cost=1))


def _from_program(ctx: Ctx, field: str, hint: str) -> Tile:
    function = begin(ctx)
    return function.copy(Tile.scalar(dtypes.int32, Expr(f"program.{field}")), function.name_of(ctx.op.result, hint))


@hook
def program_id(ctx: Ctx, axis: int) -> Tile:
    index = _from_program(ctx, f"id[{axis}]", f"pid{axis}")
    return counting(index, Expr("1"), None) if axis == 0 else index


@hook
def num_programs(ctx: Ctx, axis: int) -> Tile:
    return _from_program(ctx, f"grid[{axis}]", f"programs{axis}")
