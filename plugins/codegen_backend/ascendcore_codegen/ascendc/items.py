"""What stands for a value of the IR in Ascend C.

A tensor is one variable, kept in the value before its offset. So a view is that variable and an index.
"""

import math
from typing import TypeAlias

import attrs
import numpy as np

from ascendcore.ir import DType, Kind, Number, dtypes
from ascendcore.ops.instructions import LocalView
from ascendcore_codegen.cpp.syntax import Expr, call, infix, prefix

_NAMES = {dtypes.bool_: "bool", dtypes.float16: "half", dtypes.float32: "float", dtypes.float64: "double"}
_SUFFIXES = {dtypes.int32: "", dtypes.uint32: "U", dtypes.int64: "L", dtypes.uint64: "UL"}


@attrs.frozen
class Item:
    expr: Expr
    type: str | None
    """None for the state of an object, such as a queue. `expr` then names the object, which changes in place."""
    shorter: Expr | None = None
    """The same number in a narrower type."""
    known: Number | None = None

    def __str__(self) -> str:
        """As an argument, which C++ converts to the parameter's type."""
        return str(self.shorter or self.expr)


class Condition(Item):
    """As the end of a counted loop, the call that says whether there is another trip."""


Items: TypeAlias = tuple[Item, ...]

NOTHING = Item(Expr(""), None)


def type_name(dtype: DType) -> str:
    if dtype.pointee:
        return f"__gm__ {type_name(dtype.pointee)}*"
    return _NAMES.get(dtype, f"{dtype}_t")


def static_cast(dtype: DType, operand: object) -> Expr:
    return call(f"static_cast<{type_name(dtype)}>", operand)


def literal(value: Number, dtype: DType) -> Item:
    if dtype.kind is Kind.BOOL:
        return Item(Expr(str(bool(value)).lower()), "bool", known=value)
    if dtype.is_float:
        return Item(_real(value, dtype), type_name(dtype), known=value)
    digits = _signed(int(value), "") if abs(value) <= dtypes.int32.max else None
    if dtype not in _SUFFIXES:
        return Item(static_cast(dtype, value), type_name(dtype), digits, value)
    suffix = _SUFFIXES[dtype]
    expr = infix(_signed(value + 1, suffix), "-", Expr("1")) if value == dtype.min < 0 else _signed(value, suffix)
    return Item(expr, type_name(dtype), digits, value)


def _signed(value: Number, suffix: str) -> Expr:
    digits = Expr(f"{value:#x}{suffix}" if value > dtypes.uint32.max else f"{abs(value)}{suffix}")
    return prefix("-", digits) if value < 0 else digits


def _real(value: Number, dtype: DType) -> Expr:
    if not math.isfinite(value):
        size = Expr('__builtin_nanf("")' if math.isnan(value) else "__builtin_inff()")
    else:
        size = Expr(repr(abs(value)) if dtype is dtypes.float64 else f"{np.float32(abs(value))!s}f")
    signed = prefix("-", size) if math.copysign(1, value) < 0 else size
    return static_cast(dtype, signed) if dtype is dtypes.float16 else signed


ZERO = literal(0, dtypes.int64)


def widened(expr: Expr) -> Item:
    """An integer of 32 bits or fewer, as an int64."""
    return Item(static_cast(dtypes.int64, expr), type_name(dtypes.int64), expr)


def _split(tensor: Items) -> tuple[Item, Item]:
    """The variable and the index. A tensor on chip keeps its variable as its origin, and nothing as its buffer."""
    if tensor[0] is NOTHING:
        local = LocalView(*tensor)
        return local.origin, local.offset
    whole, offset = tensor
    return whole, offset


def handle(tensor: Items) -> Item:
    return _split(tensor)[0]


def view(tensor: Items) -> str:
    offset = _split(tensor)[1]
    whole = handle(tensor).expr.tighter_than(1)
    return whole if offset.known == 0 else f"{whole}[{offset}]"


def pointer(address: Items) -> Expr:
    start, offset = address
    return start.expr if offset.known == 0 else infix(start.expr, "+", offset.shorter or offset.expr)


def quoted(text: str) -> str:
    escapes = {"\n": "\\n", "\t": "\\t", '"': '\\"', "\\": "\\\\", "?": "\\?"}
    pieces = (
        escapes.get(c) or (c if c.isascii() and c.isprintable() else "".join(f"\\{byte:03o}" for byte in c.encode()))
        for c in text
    )
    return f'"{"".join(pieces)}"'
