import functools

from ascendcore.ir import DType, Kind, dtypes
from ascendcore_codegen.cpp.function import Ctx, begin, hook, lanewise, owned
from ascendcore_codegen.cpp.readers import has_short_lines
from ascendcore_codegen.cpp.syntax import Expr, call, infix, literal, prefix, type_name
from ascendcore_codegen.cpp.tiles import Index, Tile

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
    """Undoes C++'s promotion of bools and small integers to int."""
    return call(type_name(dtype), expr) if not dtype.is_float and dtype.size < 4 else expr


def binary_lane(fn: str, dtype: DType, lhs: Expr, rhs: Expr) -> Expr:
    if fn == "div" and dtype.is_float:
        return infix(lhs, "/", rhs)
    return _in_type(infix(lhs, _OPERATORS[fn], rhs), dtype) if fn in _OPERATORS else call(f"ac::{fn}", lhs, rhs)


def _sines(ctx: Ctx, tile: Tile, *, is_cosine: bool) -> Tile:
    function, result = begin(ctx), ctx.op.result
    angles = function.packed(tile, "angles")
    sines = function.allocate(function.name_of(result), result.dtype, result.shape)
    name = f"ac::sines<{literal(is_cosine, dtypes.bool_)}>"
    function.code.line(f"{call(name, angles.memory.pointer, sines.memory.pointer, result.size)};")
    function.work += result.size
    return owned(ctx, result, sines)


@hook
def unary(ctx: Ctx, fn: str, tile: Tile) -> Tile:
    if fn in ("sin", "cos") and tile.shape and tile.dtype is dtypes.float32:
        return _sines(ctx, tile, is_cosine=fn == "cos")

    def lane(x: Expr) -> Expr:
        if fn != "not":
            return call(f"ac::{fn}", x)
        return prefix("!", x) if tile.dtype.kind is Kind.BOOL else _in_type(prefix("~", x), tile.dtype)

    return lanewise(ctx, lane, tile, cost=_cost(fn))


def _beside(flags: Tile, other: Tile) -> Tile:
    """`flags`, fit to be combined with `other` in a vector."""
    last = len(flags.shape) - 1
    if last not in flags.repeats_along - other.repeats_along or has_short_lines(flags.shape):
        return flags

    def lane(index: Index) -> Expr:
        return call("ac::in_lane", flags.read(index), index[last])

    return Tile(flags.dtype, flags.shape, lane, flags.cost, flags.depth)


@hook
def binary(ctx: Ctx, fn: str, lhs: Tile, rhs: Tile) -> Tile:
    if lhs.dtype.kind is Kind.BOOL:
        lhs, rhs = _beside(lhs, rhs), _beside(rhs, lhs)
    if fn in ("div", "rem") and lhs.dtype is dtypes.int64 and lhs.shape:
        return lanewise(ctx, functools.partial(call, f"ac::{fn}<i64, true>"), lhs, rhs, cost=2 * _cost(fn))
    return lanewise(ctx, functools.partial(binary_lane, fn, lhs.dtype), lhs, rhs, cost=_cost(fn))


@hook
def compare(ctx: Ctx, fn: str, lhs: Tile, rhs: Tile) -> Tile:
    return lanewise(ctx, lambda a, b: infix(a, _COMPARISONS[fn], b), lhs, rhs)


@hook
def select(ctx: Ctx, condition: Tile, if_true: Tile, if_false: Tile) -> Tile:
    def lane(holds: Expr, first: Expr, second: Expr) -> Expr:
        if if_true.dtype.kind is Kind.BOOL:
            return call("bool", infix(infix(holds, "&", first), "|", infix(prefix("!", holds), "&", second)))
        return call("ac::blend" if if_true.shape and not if_true.dtype.pointee else "ac::select", holds, first, second)

    return lanewise(ctx, lane, condition, if_true, if_false)
