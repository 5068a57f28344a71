import functools

from ascendcore.ir import DType, Kind
from ascendcore_codegen.cpp.function import Ctx, hook, lanewise
from ascendcore_codegen.cpp.syntax import Expr, call, infix, prefix, type_name
from ascendcore_codegen.cpp.tiles import Tile

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_CHEAP = frozenset(
    {
        *_OPERATORS,
        "not",
        "abs",
        "floor",
        "ceil",
        "trunc",
        "rint",
        "copysign",
        "min",
        "max",
        "fmin",
        "fmax",
        "shl",
        "shr",
    }
)


def _cost(fn: str) -> int:
    return 1 if fn in _CHEAP else 10


def _in_type(expr: Expr, dtype: DType) -> Expr:
    """Undoes C++'s promotion of small integers to int."""
    return call(type_name(dtype), expr) if dtype.is_int and dtype.size < 4 else expr


def binary_lane(fn: str, dtype: DType, lhs: Expr, rhs: Expr) -> Expr:
    if fn == "div" and dtype.is_float:
        return infix(lhs, "/", rhs)
    return _in_type(infix(lhs, _OPERATORS[fn], rhs), dtype) if fn in _OPERATORS else call(f"ac::{fn}", lhs, rhs)


@hook
def unary(ctx: Ctx, fn: str, tile: Tile) -> Tile:
    def lane(x: Expr) -> Expr:
        if fn != "not":
            return call(f"ac::{fn}", x)
        return prefix("!", x) if tile.dtype.kind is Kind.BOOL else _in_type(prefix("~", x), tile.dtype)

    return lanewise(ctx, lane, tile, cost=_cost(fn))


@hook
def binary(ctx: Ctx, fn: str, lhs: Tile, rhs: Tile) -> Tile:
    return lanewise(ctx, functools.partial(binary_lane, fn, lhs.dtype), lhs, rhs, cost=_cost(fn))


@hook
def compare(ctx: Ctx, fn: str, lhs: Tile, rhs: Tile) -> Tile:
    return lanewise(ctx, lambda a, b: infix(a, _COMPARISONS[fn], b), lhs, rhs)


@hook
def select(ctx: Ctx, condition: Tile, if_true: Tile, if_false: Tile) -> Tile:
    # A mix of bools may have become an int.
    function = "ac::select<bool>" if if_true.dtype.kind is Kind.BOOL else "ac::select"
    return lanewise(ctx, functools.partial(call, function), condition, if_true, if_false)
