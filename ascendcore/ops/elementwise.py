"""Ops that compute each lane from the same lane of their operands. A table names the functions of each."""

from ascendcore.diagnostics import Refusal, unknown_name
from ascendcore.ir import Kind, Number, TileType, Trait, Value, dtypes, op, terms
from ascendcore.ops._rules import one_type, require_type
from ascendcore.ops.creation import constant
from ascendcore.ops.shape import broadcast_together, full, known

_FLOAT_FUNCTIONS = """
    exp exp2 expm1 log log2 log10 log1p sqrt rsqrt cbrt erf floor ceil trunc rint
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
""".split()

UNARY: dict[str, Kind] = {"abs": Kind.NUMBER, "not": Kind.BITS} | dict.fromkeys(_FLOAT_FUNCTIONS, Kind.FLOAT)
"""The functions of `unary`, with the kinds of element that each takes."""

BINARY: dict[str, Kind] = (
    dict.fromkeys(("add", "sub", "mul", "div", "rem", "min", "max"), Kind.NUMBER)
    | dict.fromkeys(("and", "or", "xor"), Kind.BITS)
    | dict.fromkeys(("shl", "shr"), Kind.INT)
    | dict.fromkeys(("fmin", "fmax", "atan2", "pow", "hypot", "copysign"), Kind.FLOAT)
)

COMPARE: dict[str, Kind] = dict.fromkeys(terms.COMPARISONS, Kind.DATA)


def _require_function(fn: str, table: dict[str, Kind], operand: Value, *others: Value) -> None:
    if fn not in table:
        raise Refusal(unknown_name("function", fn, table))
    one_type(fn, table[fn], operand, *others)


@op(traits=Trait.ELEMENTWISE)
def unary(fn: str, tile: Value) -> TileType:
    """`fn` of each lane, named as in C. `not` flips every bit, and `abs` of the least integer is itself."""
    _require_function(fn, UNARY, tile)
    return tile.type


@unary.fold
def _fold_unary(fn: str, tile: Value) -> Value | None:
    value = known(tile)
    if value is None or fn != "not":
        return None
    return full(tile.dtype.wrap(~int(value)), tile.dtype, tile.shape)


@op(traits=Trait.ELEMENTWISE)
def binary(fn: str, lhs: Value, rhs: Value) -> TileType:
    """`fn` of two tiles of one type.

    Integers wrap. `div` rounds toward zero and `rem` has the dividend's sign; both give -1 for a zero divisor.
    A shift by a negative count, or by the width or more, shifts everything out; `shr` keeps a signed type's sign.
    For floats `rem` is C's `fmod`. `min` and `max` pass NaN on, while `fmin` and `fmax` take the other operand.
    Which of 0.0 and -0.0 they give is left open.
    """
    _require_function(fn, BINARY, lhs, rhs)
    return lhs.type


@op(traits=Trait.ELEMENTWISE)
def compare(fn: str, lhs: Value, rhs: Value) -> TileType:
    """`eq`, `ne`, `lt`, `le`, `gt` or `ge` of two tiles of one type. With NaN, only `ne` is true."""
    _require_function(fn, COMPARE, lhs, rhs)
    return lhs.type.of(dtypes.bool_)


def as_term(tile: Value) -> terms.Term:
    value = known(tile)
    return terms.Symbol(tile.dtype, tile) if value is None else terms.Constant(tile.dtype, int(value))


@binary.fold
@compare.fold
def _fold_integers(fn: str, lhs: Value, rhs: Value) -> Value | None:
    if lhs.dtype.is_float or (known(rhs) is None and known(lhs) is None):
        return None
    match as_term(lhs).apply(fn, as_term(rhs)):
        case terms.Constant(dtype, value):
            return full(value, dtype, lhs.shape)
        case terms.Symbol(key=Value() as operand):
            return operand
    return None


@op(traits=Trait.ELEMENTWISE)
def select(condition: Value, if_true: Value, if_false: Value) -> TileType:
    """In each lane, `if_true` where `condition` holds and `if_false` elsewhere."""
    require_type("the condition", if_true.type.of(dtypes.bool_), condition)
    require_type("each choice", if_true.type, if_false)
    return if_true.type


@select.fold
def _fold_select(condition: Value, if_true: Value, if_false: Value) -> Value | None:
    if if_true is if_false:
        return if_true
    if (choice := known(condition)) is not None:
        return if_true if choice else if_false
    return condition if known(if_true) is True and known(if_false) is False else None


def _lifted(*operands: Value | Number) -> list[Value]:
    dtype = next(operand.dtype for operand in operands if isinstance(operand, Value))
    return [operand if isinstance(operand, Value) else constant(operand, dtype) for operand in operands]


def apply(fn: str, lhs: Value | Number, rhs: Value | Number) -> Value:
    """`binary` or `compare`, with shapes broadcast and a number taken as a constant of the other's type."""
    return (compare if fn in COMPARE else binary)(fn, *broadcast_together(*_lifted(lhs, rhs)))


def where(condition: Value, if_true: Value | Number, if_false: Value | Number) -> Value:
    """`select`, with the conveniences of `apply`."""
    return select(*broadcast_together(condition, *_lifted(if_true, if_false)))


def all_of(*conditions: Value) -> Value:
    result = constant(True, dtypes.bool_)
    for condition in conditions:
        result = apply("and", result, condition)
    return result


def within(index: Value, extent: Value | int) -> Value:
    """Whether `0 <= index < extent`."""
    return all_of(apply("ge", index, 0), apply("lt", index, extent))
