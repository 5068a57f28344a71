"""Sorts a launch's arguments into what is compiled in and what is passed at run time."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import attrs

from ascendcore.backend import Buffer
from ascendcore.backend.buffers import as_buffer
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.pypto import sizes, types
from ascendcore.dialects.pypto.arrays import Array, StridedMemory
from ascendcore.dialects.pypto.scope import scope
from ascendcore.dialects.pypto.symbolic import SymbolicScalar
from ascendcore.dialects.pypto.tensor import Tensor
from ascendcore.frontend.fingerprints import as_constant
from ascendcore.ir import DType, Value, dtypes
from ascendcore.ir.builder import current
from ascendcore.launcher import Arguments

_DYNAMIC = (types.StatusType.DYN, types.StatusType.DYNAMIC)


@attrs.frozen(cache_hash=True)
class TensorForm:
    """All that the IR knows of a tensor argument."""

    name: str
    dtype: DType
    shape: tuple[int | str, ...]
    """A dynamic axis has its name, if any, in place of its extent."""
    is_contiguous: bool
    home: int
    """The position of the first argument that it overlaps."""

    def in_kernel(self, params: Iterator[Value]) -> Tensor:
        buffer = next(params)
        shape = tuple(
            each if isinstance(each, int) else self._axis(k, next(params)) for k, each in enumerate(self.shape)
        )
        strides = (
            sizes.row_major(shape) if self.is_contiguous else tuple(SymbolicScalar.of(next(params)) for _ in shape)
        )
        if not self.is_contiguous:
            text = f"argument {self.name!r} is not contiguous, which the device's launcher refuses"
            current().note("device-differs", text, f"pass {self.name}.contiguous()")
        return Tensor.argument(self.name, Array(self.dtype, shape, shape, StridedMemory(buffer, 0, strides)), self.home)

    def _axis(self, axis: int, param: Value) -> SymbolicScalar:
        extent = SymbolicScalar.of(param, f"RUNTIME_GetInputShapeDim(ARG_{self.name},{axis})")
        scope().axes.add(param)
        if name := str(self.shape[axis]):
            first = scope().named_axes.setdefault(name, extent)
            sizes.require_same(first, extent, f"the dynamic axis {name.strip('{}')} is both {{}} and {{}}")
            return first
        return extent


def _layout(array: Any, buffer: Buffer) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shape, and the strides in elements. A scalar has the shape [1]."""
    strides = array.stride() if hasattr(array, "stride") else [each // buffer.dtype.size for each in array.strides]
    return tuple(array.shape) or (1,), tuple(strides) or (1,)


def _is_contiguous(shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    step = 1
    for extent, stride in zip(reversed(shape), reversed(strides), strict=True):
        if stride != step and extent > 1:
            return 0 in shape
        step *= extent
    return True


def _declared_shape(name: str, shape: tuple[int, ...], annotation: Tensor) -> tuple[int | str, ...]:
    declared = [each for each in annotation.declared_shape or () if each is not ...]
    is_open = not declared or not all(isinstance(each, int) for each in annotation.declared_shape)
    fits = len(declared) <= len(shape) if is_open else len(declared) == len(shape)
    form: list[int | str] = list(shape)
    for axis, each in enumerate(declared[: len(shape)]):
        if isinstance(each, int):
            fits &= each == shape[axis]
        elif isinstance(each, SymbolicScalar) or each in _DYNAMIC:
            form[axis] = str(each) if isinstance(each, SymbolicScalar) else ""
    if not fits:
        hint = "mark an axis that varies with pypto.DYNAMIC"
        raise Refusal(f"argument {name!r} has the shape {list(shape)}, not {annotation.shape}", hint=hint)
    return tuple(form)


def form_of(name: str, value: object, annotation: object, arguments: Arguments) -> Hashable:
    if not (buffer := as_buffer(name, value)):
        is_tensor = annotation is Tensor or isinstance(annotation, Tensor)
        require(not is_tensor, f"argument {name!r} must be a torch tensor or a NumPy array, not {type(value).__name__}")
        return arguments.static(name, value)
    shape, strides = _layout(value, buffer)
    form: tuple[int | str, ...] = shape
    if isinstance(annotation, Tensor):
        form = _declared_shape(name, shape, annotation)
        if annotation.declared_dtype and types.in_ir(annotation.declared_dtype) is not buffer.dtype:
            raise Refusal(f"argument {name!r} has elements of {buffer.dtype}, not {annotation.declared_dtype}")
        if annotation.format is types.TileOpFormat.TILEOP_NZ:
            raise Refusal("the NZ format is valid on the device, and is not built", code="unsupported")
    is_contiguous = _is_contiguous(shape, strides)
    arguments.add(name, buffer, dtypes.buffer_of(buffer.dtype))
    home = _home([each for each in arguments.passed if isinstance(each, Buffer)])
    for axis, each in enumerate(form):
        if isinstance(each, str):
            arguments.add(f"{name}.shape[{axis}]", shape[axis], dtypes.int64)
    for axis, stride in enumerate(() if is_contiguous else strides):
        arguments.add(f"{name}.stride({axis})", stride, dtypes.int64)
    return TensorForm(name, buffer.dtype, as_constant(form), is_contiguous, home)


def _home(buffers: Sequence[Buffer]) -> int:
    """That of the last buffer."""
    *earlier, last = buffers
    return next((_home(buffers[: k + 1]) for k, other in enumerate(earlier) if last.overlaps(other)), len(earlier))
