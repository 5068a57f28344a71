"""The calls of the copies, and the mode that makes them pad."""

import operator
from typing import Any

import numpy as np

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.atomics import with_atomic_mode
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.cube import copy_accumulator
from ascendcore.dialects.asc.cube_params import DataCopyCO12DstParams, Nd2NzParams, Nz2NdParamsFull
from ascendcore.dialects.asc.enums import TPosition, name_in
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.params import (
    DataCopyEnhancedParams,
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    SliceInfo,
)
from ascendcore.dialects.asc.scalar import at_run_time, integers
from ascendcore.dialects.asc.tensors import anywhere
from ascendcore.frontend.structure import flatten
from ascendcore.ir import DType, Value, Values, dtypes
from ascendcore.ops import instructions

__all__ = ["data_copy", "data_copy_pad", "set_pad_value"]

_REORDERING: Any = Nd2NzParams, Nz2NdParamsFull, DataCopyCO12DstParams


def _operands(dst: object, src: object) -> tuple[Values, Values]:
    return anywhere("dst", dst), anywhere("src", src)


def _copy(dst: object, src: object, count: object) -> None:
    if isinstance(count, _REORDERING):
        _copy_reordered(dst, src, count)
        return
    operands = _operands(dst, src)
    sizes = count.ir_values if isinstance(count, DataCopyParams) else integers(count)
    with_atomic_mode(operands[0], lambda combine: instructions.data_copy(*operands, sizes, combine))


def _copy_rows(dst: object, src: object, repeat_params: object) -> None:
    _copy(dst, src, expect("repeat_params", repeat_params, DataCopyParams))


def _copy_reordered(dst: object, src: object, intri_params: object) -> None:
    operands, params = _operands(dst, src), expect("intri_params", intri_params, *_REORDERING)
    if isinstance(params, Nd2NzParams):
        instructions.copy_nd_to_nz(*operands, params.ir_values)
    elif isinstance(params, Nz2NdParamsFull):
        with_atomic_mode(operands[0], lambda fn: instructions.copy_nz_to_nd(*operands, params.ir_values, fn))
    else:
        copy_accumulator(dst, src, params)


def _copy_enhanced(dst: object, src: object, repeat_params: object, enhanced_params: object) -> None:
    """On the routes that these chips have, the device ignores `enhanced_params`."""
    expect("enhanced_params", enhanced_params, DataCopyEnhancedParams)
    _copy_rows(dst, src, repeat_params)


def _copy_slices(dst: object, src: object, slice_list1: Any, slice_list2: Any, dim_value: Any) -> None:
    def fields(slices: Any) -> Values:
        require(len(slices) == operator.index(dim_value), f"each list must have dim_value slices, not {len(slices)}")
        return flatten([expect("a slice", each, SliceInfo) for each in slices])

    operands, slices = _operands(dst, src), (fields(slice_list1), fields(slice_list2))
    with_atomic_mode(operands[0], lambda fn: instructions.copy_slices(*operands, *slices, fn))


data_copy = overloaded("data_copy", _copy, _copy_rows, _copy_reordered, _copy_enhanced, _copy_slices)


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
    if isinstance(pad_params, Nd2NzParams):
        raise Refusal("a copy from UB to L1 is not built", code="unsupported", hint="go through global memory")
    if isinstance(pad_params, DataCopyPadParams):
        padding = *pad_params.ir_values[:3], _from_bits(pad_params.padding_value.value, dtype)
    else:
        padding = () if pad_params is None else expect("pad_params", pad_params, DataCopyPadExtParams).ir_values
    preset = _preset(dtype) if padding and ops.known(padding[0]) is not True else None
    with_atomic_mode(
        operands[0], lambda combine: instructions.data_copy_pad(*operands, sizes, padding, preset, combine)
    )


def set_pad_value(padding_value: object, pos: object = TPosition.MAX) -> None:
    position = name_in(TPosition, TPosition.MAX if pos is None else pos)
    require(position in ("MAX", "VECIN", "VECOUT"), f"pos must be MAX, VECIN or VECOUT, not {position}")
    if position == "VECOUT":
        raise Refusal("the padding of copies out of the unified buffer is not built", code="unsupported")
    value = at_run_time(padding_value)
    instructions.set_pad_value(value.value)
    core().pad_value.set(value)
