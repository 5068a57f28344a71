"""C++ expressions, types and literals as text."""

import math

import attrs
import numpy as np

from ascendcore.ir import DType, Kind, Number, dtypes

_ATOM, _PREFIX = 0, 1
# Bit operators share the loosest level, so that a mix of them is always bracketed.
_LEVELS = (
    {"*": 2, "/": 2, "+": 3, "-": 3} | dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), 4) | dict.fromkeys("&|^", 5)
)
_BUFFER_BYTES = 32
_ODD_NAMES = {dtypes.bfloat16: "bf16", dtypes.float8_e4m3fn: "e4m3", dtypes.float8_e5m2: "e5m2"}


@attrs.frozen
class Expr:
    text: str
    level: int = _ATOM
    """How loosely it binds."""

    def __str__(self) -> str:
        return self.text

    def tighter_than(self, level: int) -> str:
        return self.text if self.level < level else f"({self.text})"


ZERO = Expr("0")


def call(function: str, *arguments: object) -> Expr:
    return Expr(f"{function}({', '.join(map(str, arguments))})")


def prefix(symbol: str, operand: Expr) -> Expr:
    return Expr(f"{symbol}{operand.tighter_than(_PREFIX)}", _PREFIX)


def infix(lhs: Expr, symbol: str, rhs: Expr) -> Expr:
    level = _LEVELS[symbol]
    if level <= _LEVELS["+"]:
        return Expr(f"{lhs.tighter_than(level + 1)} {symbol} {rhs.tighter_than(level)}", level)
    return Expr(f"{lhs.tighter_than(_LEVELS['<'])} {symbol} {rhs.tighter_than(_LEVELS['<'])}", level)


def linear(*terms: tuple[Expr, object]) -> Expr:
    """The sum of each index times its stride."""
    total = ZERO
    for index, stride in terms:
        if index != ZERO and stride != 0:
            term = index if stride == 1 else infix(index, "*", Expr(str(stride)))
            total = term if total == ZERO else infix(total, "+", term)
    return total


def type_name(dtype: DType) -> str:
    if dtype.kind in Kind.BOOL | Kind.BUFFER:
        return "bool" if dtype.kind is Kind.BOOL else "ac::Buffer"
    return _ODD_NAMES.get(dtype, f"{dtype.name[0]}{dtype.bits}")


def size_of(dtype: DType) -> int:
    return _BUFFER_BYTES if dtype.kind is Kind.BUFFER else dtype.size


def literal(value: Number, dtype: DType) -> Expr:
    """A constant of exactly that C++ type."""
    if dtype.kind is Kind.BUFFER:
        return Expr(f"program.buffers[{value}]")
    if dtype.kind is Kind.BOOL:
        return Expr(str(bool(value)).lower())
    if dtype.is_narrow_float:
        return call(f"ac::to_{type_name(dtype)}", literal(value, dtypes.float32))
    if dtype.is_float:
        if math.isfinite(value):
            size = Expr(f"{np.float32(abs(value))!s}f" if dtype is dtypes.float32 else repr(abs(value)))
        else:
            size = Expr("ac::nan" if math.isnan(value) else "ac::infinity")
            size = size if dtype is dtypes.float32 else call("f64", size)
        return prefix("-", size) if math.copysign(1, value) < 0 else size
    if value == dtype.min < 0:
        return Expr(f"ac::least<{type_name(dtype)}>")
    digits = Expr(f"{value}u" if value > dtypes.int64.max else str(value), _PREFIX if value < 0 else _ATOM)
    return digits if dtype is dtypes.int32 else call(type_name(dtype), digits)
