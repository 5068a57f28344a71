"""The calls of the copies, and the modes that make them pad or add."""

from collections.abc import Callable

import numpy as np

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.core import ATOMIC_TYPES, core
from ascendcore.dialects.asc.enums import TPosition, name_in
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.params import DataCopyExtParams, DataCopyPadExtParams, DataCopyPadParams, DataCopyParams
from ascendcore.dialects.asc.scalar import at_run_time, integers
from ascendcore.dialects.asc.tensors import anywhere
from ascendcore.dialects.asc.types import DataType, element_type
from ascendcore.ir import DType, Value, Values, dtypes
from ascendcore.ops import instructions

__all__ = [
    "data_copy", "data_copy_pad", "set_atomic_add", "set_atomic_max", "set_atomic_min", "set_atomic_none",
    "set_atomic_type", "set_pad_value",
]  # fmt: skip


def _operands(dst: object, src: object) -> tuple[Values, Values]:
    return anywhere("dst", dst), anywhere("src", src)


def _issue(target: Values, build: Callable[[str | None], None]) -> None:
    """Gives `build` the function by which the copy updates its target."""

    def require_type(dtype: DType) -> None:
        text = f"the atomic mode is set for {dtype}, and this copies {instructions.element(target)}"
        ops.check(ops.constant(dtype is instructions.element(target), dtypes.bool_), "bad-operand", text)

    def with_function(fn: str | None) -> None:
        if fn:
            core().atomic_type.obey(require_type)
        build(fn)

    if instructions.is_local(target):
        build(None)
    else:
        core().atomic_function.obey(with_function)


def _copy(dst: object, src: object, count: object) -> None:
    operands = _operands(dst, src)
    sizes = count.ir_values if isinstance(count, DataCopyParams) else integers(count)
    _issue(operands[0], lambda combine: instructions.data_copy(*operands, sizes, combine))


def _copy_rows(dst: object, src: object, repeat_params: object) -> None:
    _copy(dst, src, expect("repeat_params", repeat_params, DataCopyParams))


data_copy = overloaded("data_copy", _copy, _copy_rows)


def _from_bits(bits: Value, dtype: DType) -> Value:
    if dtype.is_int:
        return ops.cast(bits, dtype)
    if (known := ops.known(bits)) is None:
        text = f"DataCopyPadParams gives the bits of a {dtype}, which must be a constant here"
        raise Refusal(text, code="unsupported", hint="use DataCopyPadExtParams, which gives its value")
    return ops.constant(np.array(known).astype(f"u{dtype.size}").view(dtype.numpy).item(), dtype)


def _preset(dtype: DType) -> Value | None:
    """The register holds bits, whatever type they were given in."""
    if (held := core().pad_value.get()) is None or held.value.dtype is dtype:
        return None if held is None else held.value
    given, known = held.value.dtype, ops.known(held.value)
    if given.is_float and known is not None:
        bits = np.array(known, given.numpy).view(f"i{given.size}").item()
        return _from_bits(ops.constant(bits, dtypes.int64), dtype)
    if given.is_float:
        raise Refusal(f"set_pad_value was given a run-time {given}, and this copies {dtype}", code="unsupported")
    return _from_bits(held.value, dtype)


def data_copy_pad(dst: object, src: object, data_copy_params: object, pad_params: object = None) -> None:
    operands, kinds = _operands(dst, src), (DataCopyExtParams, DataCopyParams)
    dtype, sizes = instructions.element(operands[0]), expect("data_copy_params", data_copy_params, *kinds).ir_values[:4]
    if isinstance(pad_params, DataCopyPadParams):
        padding = *pad_params.ir_values[:3], _from_bits(pad_params.padding_value.value, dtype)
    else:
        padding = () if pad_params is None else expect("pad_params", pad_params, DataCopyPadExtParams).ir_values
    preset = _preset(dtype) if padding and ops.known(padding[0]) is not True else None
    _issue(operands[0], lambda combine: instructions.data_copy_pad(*operands, sizes, padding, preset, combine))


def set_pad_value(padding_value: object, pos: object = TPosition.MAX) -> None:
    position = name_in(TPosition, TPosition.MAX if pos is None else pos)
    require(position in ("MAX", "VECIN", "VECOUT"), f"pos must be MAX, VECIN or VECOUT, not {position}")
    if position == "VECOUT":
        raise Refusal("the padding of copies out of the unified buffer is not built", code="unsupported")
    value = at_run_time(padding_value)
    instructions.set_pad_value(value.value)
    core().pad_value.set(value)


def _set_atomic(fn: str | None, dtype: DataType) -> None:
    element = element_type(dtype)
    require(element in ATOMIC_TYPES, f"a copy can be atomic in {', '.join(map(str, ATOMIC_TYPES))}, not in {element}")
    instructions.set_atomic(fn, element)
    core().atomic_type.set(element)
    if fn:
        core().atomic_function.set(fn)


def set_atomic_add(dtype: DataType) -> None:
    _set_atomic("add", dtype)


def set_atomic_min(dtype: DataType) -> None:
    _set_atomic("min", dtype)


def set_atomic_max(dtype: DataType) -> None:
    _set_atomic("max", dtype)


def set_atomic_type(dtype: DataType) -> None:
    _set_atomic(None, dtype)


def set_atomic_none() -> None:
    instructions.set_atomic(None, None)
    core().atomic_function.set(None)
