"""The calls of the conversions that scale, and the register that they scale by."""

from ascendcore import ops
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.masks import Build, by_count, by_mask
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.params import BinaryRepeatParams, Record, UnaryRepeatParams, record, several, strides_of
from ascendcore.dialects.asc.scalar import PlainValue, converted, integer, integers, number, truth
from ascendcore.dialects.asc.tensors import local
from ascendcore.dialects.asc.types import float32, int64
from ascendcore.frontend.structure import flatten
from ascendcore.ir import Values, dtypes
from ascendcore.ops import instructions
from ascendcore.ops.instructions.dequant import TABLE_ROWS, ScaleForm

__all__ = ["VdeqInfo", "add_deq_relu", "cast_deq", "set_deq_scale"]


@record
class VdeqInfo(Record):
    scale: tuple[PlainValue, ...] = several("scale", TABLE_ROWS, float32)
    offset: tuple[PlainValue, ...] = several("offset", TABLE_ROWS, int64)
    sign_mode: tuple[PlainValue, ...] = several("sign_mode", TABLE_ROWS, int64)


def _set_half(scale: object) -> None:
    half = converted(scale, dtypes.float16)
    instructions.directive("SetDeqScale", (), (half,))
    core().deq_scale.set((int(ScaleForm.HALF), PlainValue(ops.cast(half, dtypes.float32)), 0, 0))


def _set_with_offset(scale: object, offset: object, sign_mode: object) -> None:
    fields = number(scale, float32), PlainValue(integer(offset, dtypes.int16)), PlainValue(truth(sign_mode))
    instructions.directive("SetDeqScale", (), flatten(fields))
    core().deq_scale.set((int(ScaleForm.WITH_OFFSET), fields[0], *(number(each, int64) for each in fields[1:])))


def _set_table(vdeq: object, vdeq_info: object) -> None:
    """No instruction of PyAsc reads it: its `cast_deq` has one scale for all lanes."""
    info = expect("vdeq_info", vdeq_info, VdeqInfo)
    instructions.set_deq_table(local("vdeq", vdeq), *map(flatten, (info.scale, info.offset, info.sign_mode)))
    core().deq_scale.set((int(ScaleForm.TABLE), 0.0, 0, 0))


set_deq_scale = overloaded("set_deq_scale", _set_half, _set_table, _set_with_offset)


def dequantization(fn: str, dst: object, src0: object, src1: Values = (), strides: Values = ()) -> Build:
    tensors, (kind, factor, *others) = (local("dst", dst), local("a source", src0), src1), core().deq_scale.get()
    scale = integer(kind), converted(factor, dtypes.float32), *integers(*others)
    return lambda form, lanes: instructions.dequantize(fn, *tensors, scale, form, lanes, strides)


def _cast_counted(dst: object, src: object, count: object) -> None:
    by_count(count, dequantization("cast_deq", dst, src))


def _cast_masked(
    dst: object, src: object, mask: object, repeat_times: object, repeat_params: object, is_set_mask: bool = True
) -> None:
    build = dequantization("cast_deq", dst, src, (), strides_of(repeat_params, UnaryRepeatParams))
    by_mask(mask, repeat_times, is_set_mask, build)


def _add_counted(dst: object, src0: object, src1: object, count: object, is_set_mask: bool = True) -> None:
    by_count(count, dequantization("add_deq_relu", dst, src0, local("src1", src1)))


def _add_masked(
    dst: object, src0: object, src1: object, mask: object, repeat_times: object, repeat_params: object,
    is_set_mask: bool = True,
) -> None:  # fmt: skip
    strides = strides_of(repeat_params, BinaryRepeatParams)
    by_mask(mask, repeat_times, is_set_mask, dequantization("add_deq_relu", dst, src0, local("src1", src1), strides))


cast_deq = overloaded("cast_deq", _cast_counted, _cast_masked)
add_deq_relu = overloaded("add_deq_relu", _add_counted, _add_masked)
