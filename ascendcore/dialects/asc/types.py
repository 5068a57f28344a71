"""PyAsc's element types, and the mark of a compile-time argument."""

import types
from typing import Any

import attrs

from ascendcore.diagnostics import Refusal, require
from ascendcore.ir import DType, Kind, dtypes

__all__ = [
    "ConstExpr", "DataType", "KnownTypes", "double", "float16", "float32", "float64", "float_", "half", "int8",
    "int16", "int32", "int64", "int_", "uint8", "uint16", "uint32", "uint64", "void",
]  # fmt: skip

_NUMERIC = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()
_IR = {"int1": dtypes.bool_, **{name: dtypes.BY_NAME[name] for name in _NUMERIC}}


@attrs.frozen(repr=False)
class DataType:
    name: str

    def __repr__(self) -> str:
        return self.name

    @classmethod
    def of(cls, dtype: DType) -> "DataType":
        return cls("int1" if dtype is dtypes.bool_ else dtype.name)

    @property
    def bitwidth(self) -> int | None:
        return _IR[self.name].bits if self.name in _IR else None

    def _is(self, kinds: Kind) -> bool:
        return self.name in _IR and _IR[self.name].kind in kinds

    def is_signed(self) -> bool:
        return self._is(Kind.SIGNED | Kind.BOOL)

    def is_unsigned(self) -> bool:
        return self._is(Kind.UNSIGNED)

    def is_int(self) -> bool:
        return self._is(Kind.BITS)

    def is_float(self) -> bool:
        return self._is(Kind.FLOAT)

    def is_numeric(self) -> bool:
        return self._is(Kind.DATA)

    def is_void(self) -> bool:
        return self == void

    def sizeof(self) -> int:
        return element_type(self).size


def scalar_type(dtype: object) -> DType:
    if not isinstance(dtype, DataType):
        raise Refusal(f"expected a dtype such as asc.float32, not {dtype!r}")
    require(dtype.name in _IR, f"PyAsc has no numbers of type {dtype}", f"use one of {', '.join(_NUMERIC)}")
    return _IR[dtype.name]


def element_type(dtype: object) -> DType:
    """A type that memory can hold."""
    require(scalar_type(dtype) is not dtypes.bool_, "int1 has no size in bytes", "use int8")
    return scalar_type(dtype)


int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16, float32, float64 = map(DataType, _NUMERIC)
void, int1 = DataType("void"), DataType("int1")
bit, bool_, int_, half, float_, double = int1, int8, int32, float16, float32, float64

KnownTypes = types.SimpleNamespace(**{name: each for name, each in globals().items() if isinstance(each, DataType)})


class ConstExpr:
    """As an annotation, with or without a type, it makes an argument part of the kernel."""

    __class_getitem__: Any = classmethod(types.GenericAlias)

    def __init__(self, value: object) -> None:
        self.value = self.unwrap(value)

    def __repr__(self) -> str:
        return f"ConstExpr({self.value!r})"

    def __str__(self) -> str:
        return str(self.value)

    @staticmethod
    def unwrap(thing: object) -> Any:
        return thing.value if isinstance(thing, ConstExpr) else thing
