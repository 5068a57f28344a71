"""Arithmetic on scalars."""

from ascendcore.diagnostics import Refusal
from ascendcore.ir import dtypes
from ascendcore_codegen.ascendc.function import Ctx, computed, hook
from ascendcore_codegen.ascendc.items import Item, static_cast, type_name
from ascendcore_codegen.cpp.syntax import Expr, infix

_LOOSEST = 9
_SYMBOLS = dict(
    pair.split(":") for pair in "add:+ sub:- mul:* div:/ and:& or:| xor:^ eq:== ne:!= lt:< le:<= gt:> ge:>=".split()
)
_BRACKETED = {"rem": "%", "shl": "<<", "shr": ">>"}
_LOGICAL = {"and": "&&", "or": "||"}
_EXTREMES = {"min": "<", "max": ">"}


def _loosely(lhs: Expr, symbol: str, rhs: Expr) -> Expr:
    return Expr(f"{lhs.tighter_than(2)} {symbol} {rhs.tighter_than(2)}", _LOOSEST)


def _choice(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    parts = (each.tighter_than(_LOOSEST) for each in (condition, if_true, if_false))
    return Expr("{} ? {} : {}".format(*parts), _LOOSEST)


@hook
def binary(ctx: Ctx, fn: str, lhs: Item, rhs: Item) -> Item:
    dtype, second = ctx.op.result.dtype, rhs.shorter or rhs.expr
    if fn == "add" and lhs.known == 0 and dtype.is_int:  # the offset of a whole tensor
        return rhs
    if dtype is dtypes.bool_ and fn in _LOGICAL:
        expr = _loosely(lhs.expr, _LOGICAL[fn], second)
    elif fn in _SYMBOLS:
        expr = infix(lhs.expr, _SYMBOLS[fn], second)
    elif fn in _BRACKETED and dtype.is_int:
        expr = _loosely(lhs.expr, _BRACKETED[fn], second)
    elif fn in _EXTREMES and dtype.is_int:
        expr = _choice(infix(lhs.expr, _EXTREMES[fn], second), lhs.expr, rhs.expr)
    else:
        raise Refusal(f"Ascend C has no {fn} of {dtype} scalars", code="unsupported").at(ctx.location)
    is_promoted = dtype.is_int and dtype.size < dtypes.int32.size
    return computed(ctx, Item(static_cast(dtype, expr) if is_promoted else expr, type_name(dtype)), lhs, rhs)


@hook
def compare(ctx: Ctx, fn: str, lhs: Item, rhs: Item) -> Item:
    return computed(ctx, Item(infix(lhs.expr, _SYMBOLS[fn], rhs.shorter or rhs.expr), "bool"), lhs, rhs)


@hook
def select(ctx: Ctx, condition: Item, if_true: Item, if_false: Item) -> Item:
    if if_true == if_false:
        return if_true
    return computed(ctx, Item(_choice(condition.expr, if_true.expr, if_false.expr), if_true.type), condition, if_true)
