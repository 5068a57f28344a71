"""Element types."""

import enum
import functools
import importlib
import math
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

__all__ = [
    "BY_NAME", "Space", "bfloat16", "bool_", "buffer_of", "float8_e4m3fn", "float8_e5m2", "float16", "float32",
    "float64", "int8", "int16", "int32", "int64", "integer", "uint8", "uint16", "uint32", "uint64",
]  # fmt: skip

Number: TypeAlias = bool | int | float


class Kind(enum.Flag):
    BOOL = enum.auto()
    SIGNED = enum.auto()
    UNSIGNED = enum.auto()
    FLOAT = enum.auto()
    BUFFER = enum.auto()
    INT = SIGNED | UNSIGNED
    BITS = BOOL | INT
    NUMBER = INT | FLOAT
    DATA = BOOL | NUMBER


class Space(NamedTuple):
    """An on-chip memory, with its size in bytes. If each core of a program has its own, `banks` is their number."""

    name: str
    size: int
    banks: int = 1


@attrs.frozen(eq=False, repr=False, slots=False)  # with slots, a cached property slows every attribute
class DType:
    """One instance stands for each type, so `is` compares them."""

    name: str
    kind: Kind
    _storage: np.dtype[Any]
    """The type in NumPy, or one of its size if NumPy lacks it."""
    pointee: "DType | None" = None
    space: Space | None = None
    """For a handle that is typed with the on-chip memory that it points into."""

    def __repr__(self) -> str:
        return self.name

    @functools.cached_property
    def numpy(self) -> np.dtype[Any]:
        if self.is_float and self._storage.kind != "f":  # not before, since it takes longer to import than all the rest
            importlib.import_module("ml_dtypes")
            return np.dtype(self.name)
        return self._storage

    @property
    def float_format(self) -> "_FloatFormat":
        return _FLOAT_FORMATS[self.name]

    @functools.cached_property
    def size(self) -> int:
        """Bytes in memory."""
        return self._storage.itemsize

    @functools.cached_property
    def bits(self) -> int:
        return 1 if self.kind is Kind.BOOL else 8 * self.size

    @functools.cached_property
    def is_int(self) -> bool:
        return self.kind in Kind.INT

    @functools.cached_property
    def is_float(self) -> bool:
        return self.kind is Kind.FLOAT

    @functools.cached_property
    def is_narrow_float(self) -> bool:
        return self.is_float and self.size < 4

    @functools.cached_property
    def min(self) -> int:
        """The least value of an integer type."""
        return -(1 << self.bits - 1) if self.kind is Kind.SIGNED else 0

    @functools.cached_property
    def max(self) -> int:
        """The greatest value of an integer type."""
        return self.min + (1 << self.bits) - 1

    def wrap(self, value: int) -> int:
        return (value - self.min) % (1 << self.bits) + self.min

    def convert(self, value: Number) -> Number:
        """`value` in this type, as the op `cast` defines it."""
        if self.kind is Kind.BOOL:
            return bool(value)
        if self.is_float:
            return self._round(value)
        if not isinstance(value, float):
            return self.wrap(value)
        if math.isnan(value):
            return 0
        if value >= max(2**63, self.max + 1):
            return self.max
        return self.min if value < -(2**63) else self.wrap(int(value))

    def _round(self, value: Number) -> float:
        # Exact arithmetic, since the libraries reach bfloat16 through float32 and so round twice.
        mantissa_bits, bias, greatest = self.float_format
        if self is float8_e4m3fn and abs(value) > greatest:  # it has no infinity
            return math.copysign(greatest, value)
        if not math.isfinite(value):
            return value
        if value == 0:
            return float(value)
        spacing = Fraction(2) ** (max(math.frexp(value)[1] - 1, 1 - bias) - mantissa_bits)
        nearest = abs(round(Fraction(value) / spacing) * spacing)
        return math.copysign(nearest if nearest <= greatest else math.inf, value)


class _FloatFormat(NamedTuple):
    mantissa_bits: int
    bias: int
    greatest: float


_FLOAT_FORMATS = {
    "float8_e4m3fn": _FloatFormat(3, 7, 448.0),
    "float8_e5m2": _FloatFormat(2, 15, 57344.0),
    "float16": _FloatFormat(10, 15, 65504.0),
    "bfloat16": _FloatFormat(7, 127, (2 - 2**-7) * 2.0**127),
    "float32": _FloatFormat(23, 127, (2 - 2**-23) * 2.0**127),
    "float64": _FloatFormat(52, 1023, (2 - 2**-52) * 2.0**1023),
}


def _dtype(kind: Kind, scalar: type) -> DType:
    return DType(np.dtype(scalar).name, kind, np.dtype(scalar))


bool_ = _dtype(Kind.BOOL, np.bool_)
int8 = _dtype(Kind.SIGNED, np.int8)
int16 = _dtype(Kind.SIGNED, np.int16)
int32 = _dtype(Kind.SIGNED, np.int32)
int64 = _dtype(Kind.SIGNED, np.int64)
uint8 = _dtype(Kind.UNSIGNED, np.uint8)
uint16 = _dtype(Kind.UNSIGNED, np.uint16)
uint32 = _dtype(Kind.UNSIGNED, np.uint32)
uint64 = _dtype(Kind.UNSIGNED, np.uint64)
float8_e4m3fn = DType("float8_e4m3fn", Kind.FLOAT, uint8.numpy)
float8_e5m2 = DType("float8_e5m2", Kind.FLOAT, uint8.numpy)
float16 = _dtype(Kind.FLOAT, np.float16)
bfloat16 = DType("bfloat16", Kind.FLOAT, uint16.numpy)
float32 = _dtype(Kind.FLOAT, np.float32)
float64 = _dtype(Kind.FLOAT, np.float64)

BY_NAME: dict[str, DType] = {dtype.name: dtype for dtype in list(globals().values()) if isinstance(dtype, DType)}
"""The types of data, under the names that NumPy and PyTorch give them."""


def integer(bits: int, *, signed: bool) -> DType:
    return BY_NAME[f"int{bits}" if signed else f"uint{bits}"]


def buffer_of(pointee: DType, space: Space | None = None) -> DType:
    """The type of a handle to memory that holds `pointee`. At run time it is a position in `Launch.buffers`."""
    return _buffer_of(pointee, space)


@functools.cache
def _buffer_of(pointee: DType, space: Space | None) -> DType:
    name = f"buffer<{pointee} in {space.name}[{space.size}]>" if space else f"buffer<{pointee}>"
    return DType(name, Kind.BUFFER, int32.numpy, pointee, space)
