"""Matrix products."""

from ascendcore.diagnostics import require
from ascendcore.ir import Runs, TileType, Value, Values, dtypes, op, region
from ascendcore.ops._rules import INDEX, require_type
from ascendcore.ops.control import for_loop
from ascendcore.ops.conversion import cast
from ascendcore.ops.creation import constant
from ascendcore.ops.elementwise import apply
from ascendcore.ops.indexing import extract_slice
from ascendcore.ops.shape import full

_ACCUMULATORS = {
    dtypes.int8: dtypes.int32,
    dtypes.float8_e4m3fn: dtypes.float32,
    dtypes.float8_e5m2: dtypes.float32,
    dtypes.float16: dtypes.float32,
    dtypes.bfloat16: dtypes.float32,
    dtypes.float32: dtypes.float32,
    dtypes.float64: dtypes.float64,
}


@op()
def dot(lhs: Value, rhs: Value, acc: Value | None = None) -> TileType:
    """`acc + lhs @ rhs`, for matrices or batches of them.

    int8 is summed in int32, and floats in at least float32, in any order and with or without fused rounding.
    """
    require(lhs.dtype is rhs.dtype, f"dot needs operands of one dtype, not {lhs.dtype} and {rhs.dtype}")
    require(lhs.dtype in _ACCUMULATORS, f"dot is not defined for {lhs.dtype}")
    require(lhs.rank == rhs.rank in (2, 3), f"dot needs two 2-D or two 3-D tiles, not {lhs.type} and {rhs.type}")
    *batch, rows, depth = lhs.shape
    require(rhs.shape[:-1] == (*batch, depth), f"{lhs.type} cannot be multiplied by {rhs.type}")
    product = TileType(_ACCUMULATORS[lhs.dtype], (*batch, rows, rhs.shape[-1]))
    require_type("the accumulator", product, acc)
    return product


@dot.default
def _sum_outer_products(lhs: Value, rhs: Value, acc: Value | None = None) -> Value:
    product = dot.type_rule(lhs, rhs, acc)
    zero, one, depth = (constant(n, dtypes.int64) for n in (0, 1, lhs.shape[-1]))

    def line(tile: Value, axis: int, k: Value) -> Value:
        offsets, sizes = [zero] * tile.rank, list(tile.shape)
        offsets[axis], sizes[axis] = k, 1
        return cast(extract_slice(tile, tuple(offsets), tuple(sizes), (1,) * tile.rank), product.dtype)

    def trip(k: Value, total: Value) -> Values:
        return (apply("add", total, apply("mul", line(lhs, -1, k), line(rhs, -2, k))),)

    body = region(trip, INDEX, product, runs=Runs.REPEATEDLY)
    (total,) = for_loop(zero, depth, one, (full(0, product.dtype, product.shape),), body)
    return total if acc is None else apply("add", acc, total)
