from ascendcore.ir import DType, Number, dtypes
from ascendcore.ir.terms import Constant, Term
from ascendcore_symbolic import floats
from ascendcore_symbolic.algebra import cast, program
from ascendcore_symbolic.tracer import Ctx, hook, position


@hook
def constant(ctx: Ctx, value: Number, dtype: DType) -> Term:
    return floats.constant(ctx, float(value), dtype) if dtype.is_float else Constant(dtype, int(value))


@hook
def iota(ctx: Ctx) -> Term:
    return cast(position(ctx.op.result.shape, 0), dtypes.int32)


@hook
def program_id(axis: int) -> Term:
    return cast(program(axis), dtypes.int32)


@hook
def num_programs(ctx: Ctx, axis: int) -> Term:
    return cast(ctx.state.scene.grid[axis], dtypes.int32)
