"""Sorts a launch's arguments into what is compiled in and what is passed at run time."""

import functools
import sys
from collections.abc import Callable, Hashable, Iterator
from types import NoneType
from typing import Any

import attrs
import numpy as np

from ascendcore import ops
from ascendcore.backend import Buffer
from ascendcore.backend.buffers import as_buffer, buffer_reader, reachable_by_address
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.triton import promotion, types
from ascendcore.dialects.triton.pointers import in_memory
from ascendcore.dialects.triton.tensor import tensor
from ascendcore.frontend import JitFunction
from ascendcore.frontend.fingerprints import as_constant, is_symbolic
from ascendcore.ir import DType, Number, Value, dtypes
from ascendcore.launcher import Arguments, Reader, Static, static_reader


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


_TYPE_FORMS = {id(each): Static.of(each, each.name) for each in types.FROM_IR.values()}
"""`tl.float16` and its like need no fingerprint. They go by identity, since `is` tells one from its copy."""


def constexpr_reader(kind: type) -> Reader:
    if kind is types.dtype:
        return lambda name, value, arguments: _TYPE_FORMS.get(id(value)) or arguments.static(name, value)
    return static_reader(kind, types.unwrap)


def reader(kind: type, declared: DType | None = None) -> Reader:
    """For an argument that is not annotated as a constexpr. The usual types say all that `_form` would ask."""
    if read := buffer_reader(kind):
        return _pointer_reader(read)
    if kind in (bool, int, float):
        return functools.partial(_number_form, declared=declared) if declared else _number_form
    return constexpr_reader(kind) if kind is NoneType else functools.partial(_form, declared=declared)


def _pointer_reader(read: Callable[[str, Any], Buffer]) -> Reader:
    def pointer_form(name: str, value: object, arguments: Arguments) -> Hashable:
        buffer = read(name, value)
        form = _pointer_to(buffer.dtype)
        arguments.add(name, buffer, form.handle)
        return form

    return pointer_form


_buffer_form = _pointer_reader(lambda _, buffer: buffer)


def _number_form(name: str, value: Number, arguments: Arguments, declared: DType | None = None) -> Hashable:
    if declared:
        return arguments.add(name, _as_declared(name, value, declared), declared)
    return arguments.add(name, value, promotion.of_argument(value))


def _form(name: str, value: object, arguments: Arguments, declared: DType | None = None) -> Hashable:
    if arguments.is_warmup and type(value).__module__ == "torch" and type(value).__name__ == "dtype":
        value = sys.modules["torch"].empty(0, dtype=value)
    if buffer := as_buffer(name, value) or _behind_wrapper(name, value):
        return _buffer_form(name, buffer, arguments)
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool | int | float) or is_symbolic(value):
        return _number_form(name, value, arguments, declared)
    if isinstance(value, tuple):
        return _Tuple(type(value), tuple(_form(f"{name}[{k}]", each, arguments) for k, each in enumerate(value)))
    if value is None or isinstance(value, types.constexpr | types.dtype | JitFunction):
        return constexpr_reader(type(value))(name, value, arguments)
    raise Refusal(
        f"argument {name!r} is a {type(value).__name__}, which a kernel cannot take",
        hint="pass a NumPy array, a torch tensor or a number, or annotate the parameter with `: tl.constexpr`",
    )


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
