"""Triton's names for types, and its wrapper for compile-time values."""

import enum
import math
import operator
from collections.abc import Callable
from typing import Any

import attrs

from ascendcore.diagnostics import Refusal
from ascendcore.ir import DType, Kind, Shape, dtypes

__all__ = [
    "TRITON_MAX_TENSOR_NUMEL", "PropagateNan", "bfloat16", "block_type", "const", "constexpr", "dtype", "float8e4b8",
    "float8e4b15", "float8e4nv", "float8e5", "float8e5b16", "float16", "float32", "float64", "get_int_dtype", "int1",
    "int8", "int16", "int32", "int64", "pointer_type", "uint8", "uint16", "uint32", "uint64", "void",
]  # fmt: skip

TRITON_MAX_TENSOR_NUMEL = 1 << 20

_IR_TYPES = {
    "int1": dtypes.bool_,
    **{name: ir for name, ir in dtypes.BY_NAME.items() if ir.is_int},
    "fp8e4nv": dtypes.float8_e4m3fn,
    "fp8e5": dtypes.float8_e5m2,
    "fp16": dtypes.float16,
    "bf16": dtypes.bfloat16,
    "fp32": dtypes.float32,
    "fp64": dtypes.float64,
}
_FP8 = ("fp8e4nv", "fp8e5", "fp8e4b15", "fp8e4b8", "fp8e5b16")

_PREDICATES: dict[str, set[str]] = {
    **{f"is_{name}": {name} for name in (*_IR_TYPES, *_FP8)},
    "is_bool": {"int1"},
    "is_fp8": {*_FP8},
    "is_standard_floating": {name for name, ir in _IR_TYPES.items() if ir.is_float} - {*_FP8},
    "is_floating": {name for name, ir in _IR_TYPES.items() if ir.is_float} | {*_FP8},
    "is_int": {name for name, ir in _IR_TYPES.items() if ir.kind in Kind.BITS},
    "is_int_signed": {name for name, ir in _IR_TYPES.items() if ir.kind is Kind.SIGNED},
    "is_int_unsigned": {name for name, ir in _IR_TYPES.items() if ir.kind in Kind.UNSIGNED | Kind.BOOL},
}
"""Each predicate of `dtype`, with the types that it is true of."""


@attrs.frozen(repr=False)
class dtype:
    name: str

    def __repr__(self) -> str:
        return self.name

    def __getattr__(self, predicate: str) -> Callable[[], bool]:
        if predicate not in _PREDICATES:
            raise AttributeError(f"the type {type(self).__name__} has no attribute {predicate!r}")
        return lambda: self.name in _PREDICATES[predicate]

    @property
    def ir(self) -> DType:
        if self.name in _IR_TYPES:
            return _IR_TYPES[self.name]
        if self.name in _FP8:
            raise Refusal(f"{self} is a type of some GPUs, but not on Ascend or here", code="unsupported")
        raise Refusal(f"expected a number type, not {self}")

    @property
    def scalar(self) -> "dtype":
        return self

    @property
    def primitive_bitwidth(self) -> int:
        return 8 if self.name in _FP8 else self.ir.bits

    int_bitwidth = primitive_bitwidth

    @property
    def itemsize(self) -> int:
        return self.primitive_bitwidth // 8

    @property
    def fp_mantissa_width(self) -> int:
        return self.ir.float_format.mantissa_bits

    @property
    def exponent_bias(self) -> int:
        return self.ir.float_format.bias

    def get_int_max_value(self) -> int:
        return self.ir.max

    def get_int_min_value(self) -> int:
        return self.ir.min

    def is_ptr(self) -> bool:
        return isinstance(self, pointer_type)

    def is_block(self) -> bool:
        return isinstance(self, block_type)


@attrs.frozen(repr=False, init=False)
class pointer_type(dtype):
    element_ty: dtype

    def __init__(self, element_ty: dtype, address_space: int = 1, const: bool = False) -> None:
        self.__attrs_init__(f"pointer<{element_ty}>", element_ty)


@attrs.frozen(repr=False, init=False)
class block_type(dtype):
    element_ty: dtype
    shape: Shape

    def __init__(self, element_ty: dtype, shape: Shape) -> None:
        self.__attrs_init__(f"{element_ty}{list(shape)}", element_ty, tuple(shape))

    @property
    def scalar(self) -> dtype:
        return self.element_ty

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    def get_block_shapes(self) -> Shape:
        return self.shape


int1, int8, int16, int32, int64 = map(dtype, ("int1", "int8", "int16", "int32", "int64"))
uint8, uint16, uint32, uint64 = map(dtype, ("uint8", "uint16", "uint32", "uint64"))
float16, bfloat16, float32, float64 = map(dtype, ("fp16", "bf16", "fp32", "fp64"))
float8e4nv, float8e5, float8e4b15, float8e4b8, float8e5b16 = map(dtype, _FP8)

void = dtype("void")

# These very objects, since kernels compare types with `is`.
FROM_IR = {each.ir: each for each in list(globals().values()) if isinstance(each, dtype) and each.name in _IR_TYPES}


def get_int_dtype(bitwidth: int, signed: bool) -> dtype:
    return int1 if bitwidth == 1 else FROM_IR[dtypes.integer(bitwidth, signed=signed)]


class PropagateNan(enum.Enum):
    NONE = 0
    ALL = 0xFFFF


class const:
    """The annotation for a pointer that the kernel only reads."""


class constexpr:
    """An annotation, and a wrapper for globals. On the host it acts as its value; a kernel sees only the value."""

    def __init__(self, value: object) -> None:
        self.value: Any = unwrap(value)

    def __repr__(self) -> str:
        return f"constexpr[{self.value!r}]"


def unwrap(thing: Any) -> Any:
    return thing.value if isinstance(thing, constexpr) else thing


def _forward_operators() -> None:
    def forward(name: str, function: Callable[..., object], *, reflected: bool = False) -> None:
        step = -1 if reflected else 1
        setattr(constexpr, f"__{name}__", lambda *operands: function(*map(unwrap, operands[::step])))

    for name in "add sub mul truediv floordiv mod pow lshift rshift and or xor".split():
        forward(name, getattr(operator, f"__{name}__"))
        forward(f"r{name}", getattr(operator, f"__{name}__"), reflected=True)
    for name in "eq ne lt le gt ge neg pos invert index getitem".split():
        forward(name, getattr(operator, f"__{name}__"))
    for conversion in (bool, int, float, hash, iter):
        forward(conversion.__name__, conversion)


_forward_operators()
