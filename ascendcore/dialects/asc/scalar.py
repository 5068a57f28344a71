"""Run-time numbers. There is no promotion: both operands take the type of the leftmost run-time one."""

import numbers
from collections.abc import Callable
from typing import Any, NoReturn, Self

import attrs
import numpy as np

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.types import DataType, scalar_type
from ascendcore.frontend import Traced
from ascendcore.ir import DType, Kind, Value, Values, dtypes
from ascendcore.ir.builder import current
from ascendcore.ops.elementwise import BINARY

__all__ = ["PlainValue", "ceildiv", "number"]


def _operator(fn: str) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    """The method, and its reflection."""

    def compute(lhs: object, rhs: object, dtype: DType) -> "PlainValue":
        require(fn != "rem" or not dtype.is_float, "% is not defined for run-time floats")
        if dtype is dtypes.bool_ and fn in BINARY and Kind.BOOL not in BINARY[fn]:
            text = "in PyAsc this arithmetic has one bit, like the comparison that it starts from, which is not built"
            raise Refusal(text, code="unsupported", hint="write (a < b).cast(asc.int32)")
        return PlainValue(ops.apply(fn, converted(lhs, dtype), converted(rhs, dtype)))

    return (
        lambda self, other: compute(self, other, self.value.dtype),
        lambda self, other: compute(other, self, self.value.dtype),
    )


@attrs.frozen(eq=False, repr=False)
class PlainValue(Traced):
    value: Value

    __add__, __radd__ = _operator("add")
    __sub__, __rsub__ = _operator("sub")
    __mul__, __rmul__ = _operator("mul")
    __truediv__, __rtruediv__ = __floordiv__, __rfloordiv__ = _operator("div")
    __mod__, __rmod__ = _operator("rem")
    __lshift__, __rlshift__ = _operator("shl")
    __rshift__, __rrshift__ = _operator("shr")
    __and__, __rand__ = _operator("and")
    __or__, __ror__ = _operator("or")
    __xor__, __rxor__ = _operator("xor")
    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = (_operator(fn)[0] for fn in ("eq", "ne", "lt", "le", "gt", "ge"))

    def __neg__(self) -> Any:
        return self * -1 if self.value.dtype.is_float else 0 - self

    def __pos__(self) -> Self:
        return self

    def __bool__(self) -> NoReturn:
        raise Refusal(f"this needs a compile-time value, not {self}", hint="annotate the argument with asc.ConstExpr")

    __index__ = __float__ = __bool__

    def __repr__(self) -> str:
        return f"a run-time {self.dtype}"

    @property
    def dtype(self) -> DataType:
        return DataType.of(self.value.dtype)

    def cast(self, dtype: DataType) -> "PlainValue":
        return number(self, dtype)

    def ceildiv(self, other: object) -> Any:
        """Unlike `asc.ceildiv`, it rounds up whatever the signs."""
        divisor = number(other, self.dtype)
        rest = self % divisor
        return self // divisor + ((rest != 0) & ((rest < 0) == (divisor < 0)))

    def logical_and(self, other: object) -> "PlainValue":
        return PlainValue(ops.apply("and", truth(self), truth(other)))

    def logical_or(self, other: object) -> "PlainValue":
        return PlainValue(ops.apply("or", truth(self), truth(other)))

    @property
    def ir_values(self) -> Values:
        return (self.value,)

    def with_ir_values(self, values: Values) -> Self:
        return type(self)(*values)

    def type_name(self) -> str:
        return str(self.dtype)


def is_number(thing: object) -> bool:
    return isinstance(thing, numbers.Real | np.bool_)


def converted(thing: Any, dtype: DType) -> Value:
    """A run-time value is cast as in C. A constant loses its fraction, and must then fit."""
    if isinstance(thing, PlainValue):
        source = thing.value.dtype
        if dtypes.bool_ not in (source, dtype) and source.is_float != dtype.is_float and source.size != dtype.size:
            via = DataType(f"{'float' if dtype.is_float else 'int'}{max(source.bits, 16)}")
            text = f"PyAsc cannot compile a cast from {source} to {dtype}, since kind and width both change"
            current().note("device-differs", text, f"change one at a time, as in .cast(asc.{via})")
        return ops.cast(thing.value, dtype)
    require(is_number(thing), f"expected a number, not {thing!r}")
    if not dtype.is_int:
        return ops.constant(float(thing) if dtype.is_float else bool(thing), dtype)
    require(dtype.min <= int(thing) <= dtype.max, f"{thing} does not fit in {dtype}")
    return ops.constant(int(thing), dtype)


def truth(thing: object) -> Value:
    return converted(thing, dtypes.bool_)


def integer(thing: Any, dtype: DType = dtypes.int64) -> Value:
    """A count, an index or a stride. The ops check its range. `/` between constants may have made it a float."""
    is_float = thing.value.dtype.is_float if isinstance(thing, PlainValue) else is_number(thing) and thing % 1
    require(not is_float, f"expected an integer, not {thing!r}", "divide with //")
    return converted(thing, dtype)


def integers(*things: object) -> Values:
    return tuple(map(integer, things))


def own_type(constant: object) -> DType:
    if isinstance(constant, bool | np.bool_):
        return dtypes.bool_
    return dtypes.int32 if isinstance(constant, numbers.Integral) else dtypes.float32


def at_run_time(thing: object) -> PlainValue:
    return thing if isinstance(thing, PlainValue) else PlainValue(converted(thing, own_type(thing)))


def number(value: object, dtype: DataType) -> PlainValue:
    return PlainValue(converted(value, scalar_type(dtype)))


def ceildiv(x: Any, y: Any) -> Any:
    return (x + y - 1) // y
