"""A parallel loop, whose body is a lambda that the threads call."""

from ascendcore.backend import Block
from ascendcore.ir import dtypes
from ascendcore_codegen.cpp.function import Ctx, begin, hook
from ascendcore_codegen.cpp.syntax import Expr, call, infix
from ascendcore_codegen.cpp.tiles import Tile


@hook
def parallel_loop(ctx: Ctx, start: Tile, stop: Tile, step: Tile, slots: int, body: Block) -> None:
    function = begin(ctx)
    first, end, stride = (function.cheap(bound).expr for bound in (start, stop, step))
    trips, trip, slot = call("ac::range<i64>", first, end, stride), *map(function.code.fresh, ("trip", "slot"))
    header = f"ac::each_trip(program, {trips}.size(), {slots}, [=](ac::Program& program, i64 {trip}, i64 {slot})"
    with function.block(f"{header} {'AC_GLUE' if function.is_glue else 'AC_INLINED'}", ");"):
        name, before = function.name_of(body.region.params[0], "index"), function.work
        index = function.declare(name, dtypes.int64, infix(first, "+", infix(Expr(trip), "*", stride)))
        body(Tile.scalar(dtypes.int64, index), Tile.scalar(dtypes.int64, Expr(slot)))
        begin(ctx).code.line(f"program.is_cancelled({function.work - before + 1});")
    function.code.line("if (program.stopped) return;")
