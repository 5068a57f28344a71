"""Sorts a launch's arguments into what is compiled in and what is passed at run time."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import attrs

from ascendcore.backend import Buffer
from ascendcore.backend.buffers import BLOCKED_FORMAT, as_buffer
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.pypto import sizes, types
from ascendcore.dialects.pypto.arrays import Array
from ascendcore.dialects.pypto.scope import scope
from ascendcore.dialects.pypto.symbolic import SymbolicScalar
from ascendcore.dialects.pypto.tensor import Tensor, is_open_extent
from ascendcore.dialects.pypto.types import TileOpFormat
from ascendcore.frontend.fingerprints import as_constant
from ascendcore.ir import DType, Value, dtypes
from ascendcore.ir.builder import current
from ascendcore.launcher import Arguments
from ascendcore.ops.graph import tensor_argument

_DYNAMIC = (types.StatusType.DYN, types.StatusType.DYNAMIC)


@attrs.frozen(cache_hash=True)
class TensorForm:
    """All that the IR knows of a tensor argument."""

    name: str
    dtype: DType
    shape: tuple[int | str, ...]
    """A dynamic axis has its name, if any, in place of its extent."""
    is_contiguous: bool
    is_nz: bool
    group: int
    """Arguments that overlap have the same one."""

    @property
    def params(self) -> list[tuple[str, DType]]:
        """The buffer, the dynamic extents, and the strides unless it is contiguous."""
        extents = (f"{self.name}.shape[{axis}]" for axis, each in enumerate(self.shape) if isinstance(each, str))
        strides = (f"{self.name}.stride({axis})" for axis in range(0 if self.is_contiguous else len(self.shape)))
        return [(self.name, dtypes.buffer_of(self.dtype)), *((name, dtypes.int64) for name in (*extents, *strides))]

    def array(self, params: Iterator[Value]) -> Array:
        buffer = next(params)
        shape = tuple(
            each if isinstance(each, int) else self._axis(k, next(params)) for k, each in enumerate(self.shape)
        )
        strides = () if self.is_contiguous else tuple(next(params) for _ in shape)
        if not self.is_contiguous:
            text = f"argument {self.name!r} is not contiguous, which the device's launcher refuses"
            current().note("device-differs", text, f"pass {self.name}.contiguous()")
        value = tensor_argument(buffer, sizes.in_ir(shape), strides, self.group)
        return Array(value, shape, shape, self.is_nz, has_gaps=not self.is_contiguous)

    def _axis(self, axis: int, param: Value) -> SymbolicScalar:
        extent = SymbolicScalar.of(param, f"RUNTIME_GetInputShapeDim(ARG_{self.name},{axis})")
        scope().axes.add(param)
        if name := str(self.shape[axis]):
            first = scope().named_axes.setdefault(name, extent)
            sizes.require_same(first, extent, f"the dynamic axis {name.strip('{}')} is both {{}} and {{}}")
            return first
        return extent

    def add_to(self, arguments: Arguments, buffer: Buffer, shape: Sequence[int], strides: Sequence[int] = ()) -> None:
        extents = (shape[axis] for axis, each in enumerate(self.shape) if isinstance(each, str))
        values: tuple[Buffer | int, ...] = (buffer, *extents, *strides)
        for (name, dtype), value in zip(self.params, values, strict=False):
            arguments.add(name, value, dtype)


def buffer_of(name: str, value: object) -> Buffer | None:
    """A PyPTO kernel sees logical positions only, so it takes a tensor in any format."""
    return as_buffer(name, value, is_logical=True)


def is_nz(value: Any) -> bool:
    storage = value.untyped_storage() if hasattr(value, "untyped_storage") else None
    return getattr(storage, BLOCKED_FORMAT, None) == "FRACTAL_NZ"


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
        raise Refusal(
            f"argument {name!r} is {list(shape)}, which does not match the shape {annotation.shape} of its annotation",
            hint=hint,
        )
    return tuple(form)


def form_of(name: str, value: object, arguments: Arguments, annotation: object) -> Hashable:
    value = value.data if isinstance(value, Tensor) and value.data is not None else value
    if not (buffer := buffer_of(name, value)):
        is_tensor = annotation is Tensor or isinstance(annotation, Tensor)
        require(not is_tensor, f"argument {name!r} must be a torch tensor or a NumPy array, not {type(value).__name__}")
        return arguments.static(name, value)
    shape, strides = _layout(value, buffer)
    form: tuple[int | str, ...] = shape
    is_blocked = is_nz(value)
    if isinstance(annotation, Tensor):
        form = _declared_shape(name, shape, annotation)
        if annotation.declared_dtype and types.in_ir(annotation.declared_dtype) is not buffer.dtype:
            text = f"argument {name!r} holds {buffer.dtype}, which does not match the dtype {annotation.declared_dtype}"
            raise Refusal(f"{text} of its annotation")
        if annotation.declared_format:  # a NumPy array has no format, so it is taken to have the declared one
            is_declared = annotation.declared_format is TileOpFormat.TILEOP_NZ
            is_checked = hasattr(value, "untyped_storage") and buffer.dtype is not dtypes.uint8  # as in PyPTO
            text = f"argument {name!r} has the format {'NZ' if is_blocked else 'ND'}, not {annotation.declared_format}"
            require(is_blocked == is_declared or not is_checked, text, "convert it with torch_npu.npu_format_cast")
            is_blocked = is_declared
    group = _group(buffer, arguments)
    result = TensorForm(name, buffer.dtype, as_constant(form), _is_contiguous(shape, strides), is_blocked, group)
    result.add_to(arguments, buffer, shape, strides)
    return result


def declared_form(tensor: Tensor, position: int) -> TensorForm:
    """For an argument of `pypto.function`, whose data comes later."""
    name = tensor.name or f"argument_{position}"
    require(tensor.shape, f"{name} is an argument, so it needs a shape")
    shape = tuple("" if is_open_extent(each) else int(each) for each in tensor.shape)
    return TensorForm(name, types.in_ir(tensor.dtype), shape, True, tensor.format is TileOpFormat.TILEOP_NZ, position)


def passed_for(form: TensorForm, tensor: Tensor, arguments: Arguments) -> int:
    """Adds the data of `tensor` to a launch, and gives its group. As on the device, it is plain memory."""
    buffer, shape = buffer_of(form.name, tensor.data), tuple(tensor.data.shape) or (1,)
    assert buffer
    text = f"{form.name} is declared as {form.dtype}{list(form.shape)}, and its data is {buffer.dtype}{list(shape)}"
    is_static = all(isinstance(each, int) for each in form.shape)
    require(buffer.dtype.size == form.dtype.size and (is_static or len(shape) == len(form.shape)), text)
    group = _group(buffer, arguments)
    form.add_to(arguments, buffer.retyped(form.dtype), shape)
    return group


def _group(buffer: Buffer, arguments: Arguments) -> int:
    """The number of the first buffer that shares a storage with this one."""
    earlier = [each for each in arguments.passed if isinstance(each, Buffer)]
    while (first := next((k for k, other in enumerate(earlier) if buffer.overlaps(other)), None)) is not None:
        buffer, earlier = earlier[first], earlier[:first]
    return len(earlier)
