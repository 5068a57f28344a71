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


def _operands(ctx: Ctx, lhs: Item, rhs: Item) -> tuple[Expr, Expr]:
    """The scalar unit computes in float, and not in half."""
    if ctx.op.args["lhs"].dtype is dtypes.float16:
        return static_cast(dtypes.float32, lhs), static_cast(dtypes.float32, rhs)
    return lhs.expr, rhs.shorter or rhs.expr


@hook
def binary(ctx: Ctx, fn: str, lhs: Item, rhs: Item) -> Item:
    dtype, (first, second) = ctx.op.result.dtype, _operands(ctx, lhs, rhs)
    if fn == "add" and lhs.known == 0 and dtype.is_int:  # the offset of a whole tensor
        return rhs
    if dtype is dtypes.bool_ and fn in _LOGICAL:
        expr = _loosely(first, _LOGICAL[fn], second)
    elif fn in _SYMBOLS:
        expr = infix(first, _SYMBOLS[fn], second)
    elif fn in _BRACKETED and dtype.is_int:
        expr = _loosely(first, _BRACKETED[fn], second)
    elif fn in _EXTREMES and dtype.is_int:
        expr = _choice(infix(first, _EXTREMES[fn], second), lhs.expr, rhs.expr)
    else:
        raise Refusal(f"Ascend C has no {fn} of {dtype} scalars", code="unsupported").at(ctx.location)
    is_promoted = dtype is not dtypes.bool_ and dtype.size < dtypes.int32.size
    return computed(ctx, Item(static_cast(dtype, expr) if is_promoted else expr, type_name(dtype)), lhs, rhs)


@hook
def compare(ctx: Ctx, fn: str, lhs: Item, rhs: Item) -> Item:
    first, second = _operands(ctx, lhs, rhs)
    return computed(ctx, Item(infix(first, _SYMBOLS[fn], second), "bool"), lhs, rhs)


@hook
def select(ctx: Ctx, condition: Item, if_true: Item, if_false: Item) -> Item:
    if if_true == if_false:
        return if_true
    return computed(ctx, Item(_choice(condition.expr, if_true.expr, if_false.expr), if_true.type), condition, if_true)
