from collections.abc import Callable

import attrs

from ascendcore_codegen.cpp.function import Ctx, begin, hook, owned
from ascendcore_codegen.cpp.lookahead import NEXT_FACTORS
from ascendcore_codegen.cpp.syntax import ZERO, call, type_name
from ascendcore_codegen.cpp.tiles import Index, Tile

_OPERATIONS_PER_INSTRUCTION = 16

_Statement = Callable[[Index, str, str], str]
"""The product of the matrices at one index of the batch, given the pointers `acc` and `out`."""


def _corner(tile: Tile, batch: Index) -> str:
    offset = tile.memory.offset((*batch, ZERO, ZERO))
    return tile.memory.pointer + ("" if offset == ZERO else f" + {offset}")


def _of_wide(ctx: Ctx, lhs: Tile, rhs: Tile) -> _Statement:
    function, dtype = ctx.state, ctx.op.result.dtype
    (rows, depth), columns = lhs.shape[-2:], rhs.shape[-1]
    lhs = lhs if lhs.layout else function.copy(lhs, "lhs")
    rhs = (function.packed if ctx.op.args["rhs"] in function.readers.packed else function.in_rows)(rhs, "rhs")

    def statement(batch: Index, acc: str, out: str) -> str:
        factors = _corner(lhs, batch), *lhs.memory.strides[-2:], _corner(rhs, batch), rhs.memory.strides[-2]
        fields = ", ".join(map(str, (*factors, acc, out, rows, columns, depth, NEXT_FACTORS)))
        return f"ac::Product<{type_name(dtype)}>{{{fields}}}.run<{rows}, {columns}>();"

    return statement


def _of_narrow(ctx: Ctx, lhs: Tile, rhs: Tile) -> _Statement:
    function, dtype = ctx.state, ctx.op.result.dtype
    (rows, depth), columns = lhs.shape[-2:], rhs.shape[-1]
    factors = function.in_rows(lhs, "lhs"), function.in_rows(rhs, "rhs")
    room = function.allocate("factors", dtype, ((rows + columns) * depth,)).memory.pointer
    name = f"ac::multiply_narrow<{type_name(lhs.dtype)}, {rows}, {columns}, {depth}, {type_name(dtype)}>"

    def statement(batch: Index, acc: str, out: str) -> str:
        matrices = (f"{{{_corner(each, batch)}, {each.memory.strides[-2]}}}" for each in factors)
        return f"{call(name, *matrices, acc, out, room, NEXT_FACTORS)};"

    return statement


@hook
def dot(ctx: Ctx, lhs: Tile, rhs: Tile, acc: Tile | None) -> Tile:
    function, result = begin(ctx), ctx.op.result
    name = function.name_of(result, "product")
    if lhs.unwidened and rhs.unwidened:
        lhs, rhs = lhs.unwidened, rhs.unwidened
    statement = (_of_wide if lhs.dtype is result.dtype else _of_narrow)(ctx, lhs, rhs)
    if acc and not acc.is_packed:
        acc = attrs.evolve(function.copy(acc, name), is_private=True)
    out = acc if acc and acc.is_private else function.allocate(name, result.dtype, result.shape)
    with function.each_lane(result.shape[:-2]) as batch:
        function.code.line(statement(batch, _corner(acc, batch) if acc else "nullptr", _corner(out, batch)))
    function.work += result.size * lhs.shape[-1] // _OPERATIONS_PER_INSTRUCTION
    return owned(ctx, result, out)
