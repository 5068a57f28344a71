"""Sorts a launch's arguments into what is compiled in and what is passed at run time."""

import functools
import sys
from collections.abc import Hashable, Iterator
from typing import Any

import attrs
import numpy as np

from ascendcore import ops
from ascendcore.backend import Buffer
from ascendcore.backend.buffers import as_buffer, reachable_by_address
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.static import Static, as_constant, is_symbolic
from ascendcore.dialects.triton import promotion, types
from ascendcore.dialects.triton.pointers import in_memory
from ascendcore.dialects.triton.tensor import tensor
from ascendcore.frontend import JitFunction
from ascendcore.ir import DType, Number, Value, dtypes


@attrs.frozen(eq=False)
class _Pointer:
    element: DType
    handle: DType


@functools.cache
def _pointer_to(element: DType) -> _Pointer:
    return _Pointer(element, dtypes.buffer_of(in_memory(element)))


@attrs.frozen
class _Tuple:
    kind: type
    members: tuple[Hashable, ...]


def _as_declared(name: str, value: Number, dtype: DType) -> Number:
    is_float = isinstance(value, float)
    fits = is_float if dtype.is_float else not is_float and dtype.min <= value <= dtype.max
    is_small = dtype.is_float and abs(value) < 2**64
    require(fits or is_small, f"argument {name!r} is declared as {dtype}, which cannot hold {value}")
    return value if is_symbolic(value) and dtype.is_int else dtype.convert(as_constant(value))


def _behind_wrapper(name: str, value: Any) -> Buffer | None:
    """Triton takes any object with `data_ptr()` and `dtype` for a pointer."""
    if not (hasattr(value, "data_ptr") and hasattr(value, "dtype")):
        return None
    given, address = value.dtype, value.data_ptr()
    dtype = given.ir if isinstance(given, types.dtype) else dtypes.BY_NAME.get(str(given).removeprefix("torch."))
    if dtype is None or address % dtype.size:
        raise Refusal(f"argument {name!r} is not an aligned pointer to a type that a kernel can use: {given}")
    *storages, nothing = reachable_by_address()
    home = next((each for each in storages if address in each.bytes), nothing)
    start, stop = (home.bytes.start - address, home.bytes.stop - address) if home.bytes else (0, 0)
    return Buffer(name, dtypes.uint8, address, start, stop, True, home.owner).retyped(dtype)


class Arguments:
    """Each argument has a form: all that the IR depends on. The forms of a launch are its key in the cache."""

    def __init__(self, *, dtypes_are_tensors: bool) -> None:
        self._dtypes_are_tensors = dtypes_are_tensors
        self.passed: list[Number | Buffer] = []
        self.params: list[tuple[str, DType]] = []

    def static(self, name: str, value: object) -> Hashable:
        return Static.of(name, types.unwrap(value))

    def runtime(self, name: str, value: object, declared: DType | None = None) -> Hashable:
        if type(value) in (int, float):
            return self._number(name, value, declared)
        if self._dtypes_are_tensors and type(value).__module__ == "torch" and type(value).__name__ == "dtype":
            value = sys.modules["torch"].empty(0, dtype=value)
        if buffer := as_buffer(name, value) or _behind_wrapper(name, value):
            form = _pointer_to(buffer.dtype)
            self._pass(name, buffer, form.handle)
            return form
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, bool | int | float) or is_symbolic(value):
            return self._number(name, value, declared)
        if isinstance(value, tuple):
            return _Tuple(type(value), tuple(self.runtime(f"{name}[{k}]", each) for k, each in enumerate(value)))
        if value is None or isinstance(value, types.constexpr | types.dtype | JitFunction):
            return self.static(name, value)
        raise Refusal(
            f"argument {name!r} is a {type(value).__name__}, which a kernel cannot take",
            hint="pass a NumPy array, a torch tensor or a number, or annotate the parameter with `: tl.constexpr`",
        )

    def _number(self, name: str, value: Any, declared: DType | None) -> DType:
        dtype = declared or promotion.of_argument(value)
        self._pass(name, _as_declared(name, value, declared) if declared else value, dtype)
        return dtype

    def _pass(self, name: str, value: Number | Buffer, dtype: DType) -> None:
        self.passed.append(value)
        self.params.append((name, dtype))


def in_kernel(form: Any, params: Iterator[Value]) -> object:
    """What the kernel's code sees for an argument of this form."""
    match form:
        case Static(value):
            return value
        case _Pointer(element):
            return tensor(ops.constant(0, dtypes.int64), types.pointer_type(types.FROM_IR[element]), next(params))
        case _Tuple(kind, members):
            return getattr(kind, "_make", tuple)(in_kernel(member, params) for member in members)
    return tensor.of(next(params))
