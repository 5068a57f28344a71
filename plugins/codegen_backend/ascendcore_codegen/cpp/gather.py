"""`index_select_simd`, as a table of pointers to rows. A whole row is read where it lies, and any other is copied."""

from ascendcore.backend import faults
from ascendcore.ir import Shape, dtypes
from ascendcore_codegen.cpp.function import Ctx, Site, begin, hook
from ascendcore_codegen.cpp.memory import access_site
from ascendcore_codegen.cpp.prefetch import picked_rows
from ascendcore_codegen.cpp.syntax import ZERO, Expr, call, infix, linear, type_name
from ascendcore_codegen.cpp.tiles import Index, Tile


@hook
def index_select_simd(
    ctx: Ctx, buffer: Tile, base: Tile, axis: int, index: Tile, extents: tuple[Tile, ...], offsets: tuple[Tile, ...],
    shape: Shape,
) -> Tile:  # fmt: skip
    function, op, dtype = begin(ctx), ctx.op, ctx.op.result.dtype
    name, (*outer, length) = function.name_of(op.result, "selected"), shape
    source, origin = (function.cheap(each).expr for each in (buffer, base))
    ends, starts = ([function.cheap(each).expr for each in scalars] for scalars in (extents, offsets))
    copies = function.allocate(f"{name}_copy", dtype, shape)
    rows = function.allocate(f"{name}_rows", dtypes.uint64, tuple(outer))
    columns = function.declare("columns", dtypes.int64, call(f"ac::lanes_before<{length}>", starts[-1], ends[-1]))
    limit = function.declare("limit", dtypes.int64, call("ac::greater<i64>", 0, ends[axis]))
    with function.each_lane(tuple(outer)) as at:
        pick = function.declare("pick", dtypes.int64, index.at((at[axis],)))
        live = [function.declare("is_valid", dtypes.bool_, call("ac::within", pick, limit))]
        with function.block(f"if (AC_UNLIKELY(!{live[0]}))"):
            function.fail(Site("out-of-bounds", 2, lambda _, got: faults.outside_source(op, *got)), pick, ends[axis])
        row = ZERO
        for k, along in enumerate(at):
            position = pick if k == axis else linear((starts[k], 1), (along, 1))
            live += [infix(position, "<", ends[k])] * (k != axis)
            row = infix(linear((row, 1), (position, 1)), "*", ends[k + 1])
        first, count = linear((origin, 1), (row, 1), (starts[-1], 1)), f"{' && '.join(map(str, live))} ? {columns} : 0"
        arguments = "program", access_site(ctx), source, first, count, f"&{copies.at((*at, ZERO))}", rows.at(at)
        function.code.line(f"if (!{call(f'ac::find_row<{length}>', *arguments)}) return;")
    function.work += op.result.size

    def lane(at: Index) -> Expr:
        return Expr(f"reinterpret_cast<{type_name(dtype)}*>({function.read_once(rows, at[:-1], 'row')})[{at[-1]}]")

    selected = Tile(dtype, shape, lane)
    return picked_rows(function, selected, lambda row: rows.at((row,)).text) if len(outer) == 1 else selected
