"""The reads of a tensor's descriptor."""

import attrs

from ascendcore.ir import DType, dtypes
from ascendcore.ops.instructions import Descriptor, descriptor_check
from ascendcore_codegen.cpp import control
from ascendcore_codegen.cpp.function import Ctx, begin, hook
from ascendcore_codegen.cpp.syntax import Expr, call
from ascendcore_codegen.cpp.tiles import Tile

Tiles = tuple[Tile, ...]


def _require(ctx: Ctx, holds: str, *shown: Tile) -> None:
    fault = descriptor_check(ctx.op)
    control.check(attrs.evolve(ctx, op=fault), Tile.scalar(dtypes.bool_, Expr(f"({holds})")), fault.args["code"], shown)


def _result(ctx: Ctx, position: int, text: object) -> Tile:
    function, result = begin(ctx), ctx.op.results[position]
    name = function.name_of(result, "field")
    return Tile.scalar(result.dtype, function.declare(name, result.dtype, Expr(str(text))))


def _extent(shape: Tiles, axis: object) -> str:
    buffer, start = shape
    return f"i64(*{buffer.expr.tighter_than(1)}.at<u64>(i64({start.expr}) + i64({axis})))"


@hook
def tensor_desc_get_dim(ctx: Ctx, desc: Tiles) -> Tile:
    return _result(ctx, 0, call("u64", Descriptor(*desc).rank.expr))


@hook
def tensor_desc_get_index(ctx: Ctx, desc: Tiles) -> Tile:
    return _result(ctx, 0, call("u64", Descriptor(*desc).index_in_list.expr))


@hook
def tensor_desc_get_shape(ctx: Ctx, desc: Tiles, shape: Tiles, room: int, axis: Tile) -> Tile:
    rank = Descriptor(*desc).rank
    _require(ctx, f"u64({axis.expr}) < u64({rank.expr})", axis, rank)
    return _result(ctx, 0, f"u64({axis.expr}) < {room} ? {_extent(shape, axis.expr)} : 0" if shape else 0)


@hook
def tensor_desc_get_data_ptr(ctx: Ctx, desc: Tiles, dtype: DType) -> Tiles:
    address = Descriptor(*desc).address
    _require(ctx, f"i64({address.expr}) % {dtype.size} == 0", address)
    buffer = _result(ctx, 0, call("program.find_buffer", address.expr, dtype.size))
    return buffer, _result(ctx, 1, f"(i64({address.expr}) - i64({buffer.expr}.first)) / {dtype.size}")


@hook
def tensor_desc_get_data_obj(ctx: Ctx, desc: Tiles, shape: Tiles, room: int, dtype: DType) -> Tiles:
    rank = Descriptor(*desc).rank.expr
    factors = (f"({axis} < i64({rank}) ? {_extent(shape, axis)} : 1)" for axis in range(room))
    return *tensor_desc_get_data_ptr(ctx, desc, dtype), _result(ctx, 2, " * ".join(factors) or 1)
