"""The update of a paged cache, as one copy for each row."""

import functools

from ascendcore.backend import faults
from ascendcore.ir import dtypes
from ascendcore_codegen.cpp.function import Ctx, Site, begin, hook
from ascendcore_codegen.cpp.memory import access_site
from ascendcore_codegen.cpp.syntax import Expr, call, infix, type_name
from ascendcore_codegen.cpp.tiles import Tile


@hook
def index_out_cast(
    ctx: Ctx, mode: str, block_size: int, buffer: Tile, base: Tile, extents: tuple[Tile, ...], source: Tile,
    source_base: Tile, index: Tile, index_base: Tile, rows: Tile, columns: Tile, batch_rows: Tile,
) -> None:  # fmt: skip
    function, op = begin(ctx), ctx.op
    code, element = function.code, op.args["buffer"].dtype.pointee
    scalars = buffer, base, source, source_base, index, index_base, rows, columns, batch_rows, *extents
    cache, cache_at, values, values_at, slots, slots_at, count, used, batch, *outer, width = (
        function.cheap(each).expr for each in scalars
    )
    limit = outer[-1] if mode == "PA_BNSD" else functools.reduce(lambda a, b: infix(a, "*", b), outer)
    limit, row = function.declare("slots", dtypes.int64, limit), Expr(code.fresh("row"))
    with function.block(f"for (i64 {row} = 0; {row} < {count}; ++{row})"):
        code.line(f"if (program.is_cancelled({call('ac::greater<i64>', 1, used)})) return;")
        slot = function.allocate("slot", op.args["index"].dtype.pointee, ()).expr
        code.line(f"if (!ac::load(program, {access_site(ctx, 'index')}, {slots}, {slots_at} + {row}, {slot})) return;")
        with function.block(f"if (AC_UNLIKELY({slot} >= {limit}))"):
            function.fail(Site("out-of-bounds", 3, lambda _, got: faults.outside_cache(op, *got)), slot, row, limit)
        with function.block(f"else if ({slot} >= 0)"):
            origin = "program", access_site(ctx, "source"), values, f"{values_at} + {row} * {width}"
            if mode == "PA_NZ":
                name = f"ac::copy_to_blocks<{type_name(element)}, {block_size}>"
                target: tuple[object, ...] = access_site(ctx), cache, cache_at, slot, width
            else:
                place = f"(ac::div({row}, {batch}) * {limit} + {slot})" if mode == "PA_BNSD" else f"i64({slot})"
                name = f"ac::copy_row<{type_name(element)}>"
                target = access_site(ctx), cache, f"{cache_at} + {place} * {width}"
            code.line(f"if (!{call(name, *origin, *target, used)}) return;")
