"""The product of whole tensors, which the runtime cuts into blocks."""

from ascendcore.ir import Shape, dtypes
from ascendcore_codegen.cpp.function import Ctx, begin, hook
from ascendcore_codegen.cpp.operands import Sweep, Tiles
from ascendcore_codegen.cpp.syntax import ZERO, call, type_name
from ascendcore_codegen.cpp.tiles import Layout, Tile

_WORKSPACE_BYTES = 1 << 20
_SUMMED_AS = {
    dtypes.int8: ("f32", "i32"),
    **dict.fromkeys((dtypes.float16, dtypes.bfloat16, dtypes.float64), ("f64", "f64")),
}
"""Within a block, and over the blocks, where that is not float32."""


@hook
def multiply_tensors(
    ctx: Ctx, extents: Tiles, expected: Shape, lhs: Tile, lhs_layout: Tiles, rhs: Tile, rhs_layout: Tiles, buffer: Tile,
    layout: Tiles,
) -> None:  # fmt: skip
    factor, product = (ctx.op.args[name].dtype.pointee for name in ("lhs", "buffer"))
    kind = f"ac::Blocked<{', '.join((type_name(factor), *_SUMMED_AS.get(factor, ('f32', 'f32')), type_name(product)))}>"
    sweep = Sweep(ctx, extents, expected)
    *batch, m, k, n = sweep.extents
    given = (lhs, lhs_layout, m, k), (rhs, rhs_layout, k, n), (buffer, layout, m, n)
    operands = [sweep.operand(each, strides, (*batch, *sides)) for each, strides, *sides in given]
    workspace = sweep.passed("i64", "workspace", begin(ctx).borrowed(_WORKSPACE_BYTES))
    with sweep.body(), sweep.in_parts(axes := range(len(batch)), 1) as bounds, sweep.loops(axes, bounds) as index:

        def matrix(memory: Layout) -> str:
            return f"{{&{memory.at((*index[: len(batch)], ZERO, ZERO))}, {memory.strides[-2]}, {memory.strides[-1]}}}"

        sizes = (each.expr for each in (m, k, n))
        sweep.function.code.line(f"static_assert(sizeof({kind}) <= {_WORKSPACE_BYTES});")
        sweep.function.code.line(f"{call(f'{kind}::multiply', 'program', workspace, *sizes, *map(matrix, operands))};")
