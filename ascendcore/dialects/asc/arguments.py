"""Sorts a launch's arguments by their values. A list of arrays is packed as the device's list of tensors."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from ascendcore.backend import Buffer
from ascendcore.backend.buffers import as_buffer
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.scalar import PlainValue, integer
from ascendcore.dialects.asc.structs import Struct, numbers_in, struct_of
from ascendcore.dialects.asc.tensors import GlobalAddress
from ascendcore.dialects.asc.types import DataType, element_type
from ascendcore.frontend.fingerprints import is_symbolic
from ascendcore.ir import DType, Value, dtypes
from ascendcore.ir.builder import current
from ascendcore.launcher import Arguments

_PYTHON_TYPES = {bool: dtypes.int8, int: dtypes.int32, float: dtypes.float32}
_WORD = 8


@attrs.frozen
class _Strided:
    """An array on the host that is not contiguous."""

    name: str
    handle: DType


def form_of(name: str, value: object, arguments: Arguments) -> Hashable:
    """For an argument that is not annotated as a ConstExpr."""
    if isinstance(value, list | tuple):
        value = _packed(name, value, arguments)
    if buffer := as_buffer(name, value):
        handle = arguments.add(name, buffer, dtypes.buffer_of(_element(name, buffer.dtype.name)))
        return handle if _is_dense(value) or getattr(value, "is_npu", False) else _Strided(name, handle)
    if isinstance(value, np.generic):
        return arguments.add(name, value.item(), _element(name, value.dtype.name))
    if isinstance(value, bool | int | float) or is_symbolic(value):
        dtype = next((dtype for kind, dtype in _PYTHON_TYPES.items() if isinstance(value, kind)), dtypes.int32)
        if not (dtype.is_float or dtype.min <= value <= dtype.max):
            raise Refusal(f"argument {name!r} is an int32, which cannot hold {value}", hint="pass it as numpy.int64")
        return arguments.add(name, value if is_symbolic(value) else dtype.convert(value), dtype)
    if isinstance(value, Struct):
        for field in numbers_in(value, name):
            arguments.add(*field)
        return type(value)
    raise Refusal(
        f"argument {name!r} is a {type(value).__name__}, which a kernel cannot take",
        hint="pass an array, a list of arrays, a number or a Struct, or annotate the parameter with asc.ConstExpr",
    )


def _packed(name: str, members: Sequence[Any], arguments: Arguments) -> object:
    require(members, f"argument {name!r} is an empty list, which the device's layout cannot hold")
    buffers = [_member(f"{name}[{k}]", member) for k, member in enumerate(members)]
    ranks = sorted({member.ndim for member in members})
    require(len(ranks) == 1, f"the arrays of {name!r} must have one rank, not {ranks}", "reshape them")
    headers = [word for k, member in enumerate(members) for word in (ranks[0] | k << 32, *member.shape)]
    headers = headers if ranks[0] else [len(members) << 32, dtypes.uint32.max]
    arguments.listed += buffers
    return np.array([_WORD * (1 + len(headers)), *headers, *(each.address for each in buffers)], np.uint64)


def _element(name: str, dtype: str) -> DType:
    try:
        return element_type(DataType(dtype))
    except Refusal as refusal:
        raise Refusal(f"argument {name!r}: {refusal}") from None


def _is_dense(array: Any) -> bool:
    return bool(array.flags.c_contiguous if isinstance(array, np.ndarray) else array.is_contiguous())


def _member(name: str, member: Any) -> Buffer:
    if (buffer := as_buffer(name, member)) is None:
        raise Refusal(f"{name} is a {type(member).__name__}, and a list can hold arrays alone")
    require(
        _is_dense(member), f"{name} is not contiguous, and a list of tensors has no strides", "pass a contiguous copy"
    )
    return buffer


def in_kernel(form: Any, params: Iterator[Value]) -> object:
    """What the kernel's code sees for an argument of this form."""
    if isinstance(form, _Strided):
        text = f"{form.name!r} is not contiguous: the kernel sees its storage, but PyAsc gives the device a dense copy"
        current().note("device-differs", text, "pass a contiguous array")
        form = form.handle
    if isinstance(form, DType):
        return GlobalAddress((next(params), integer(0))) if form.pointee else PlainValue(next(params))
    return struct_of(form, params)
