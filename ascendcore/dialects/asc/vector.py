"""The calls of the instructions that work lane by lane. All but three come from the table of their op."""

from collections.abc import Callable
from typing import Any

from ascendcore.dialects.asc.dequant import dequantization
from ascendcore.dialects.asc.enums import rounding_of
from ascendcore.dialects.asc.masks import Build, by_count, by_mask
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.params import BinaryRepeatParams, CopyRepeatParams, UnaryRepeatParams, strides_of
from ascendcore.dialects.asc.scalar import converted, integers
from ascendcore.dialects.asc.tensors import local
from ascendcore.ir import Values, dtypes
from ascendcore.ops import instructions
from ascendcore.ops.instructions import VECTOR

__all__ = [*VECTOR]  # noqa: PLE0604


def _instruction(
    fn: str, dst: object, *sources: object, scalar: object = None, mode: object = None, strides: Values = ()
) -> Build:
    target, (first, second) = local("dst", dst), [*(local("a source", each) for each in sources), (), ()][:2]
    value = converted(scalar, instructions.element(first or target)) if "s" in VECTOR[fn].operands else None
    rounding = rounding_of(mode) if fn == "cast" else None
    if rounding and (instructions.element(target), instructions.element(first)) == (dtypes.float16, dtypes.int32):
        return dequantization(fn, dst, sources[0], (), strides)  # whatever the rounding
    return lambda form, lanes: instructions.vector(fn, target, first, second, value, rounding, form, lanes, strides)


def _unary(fn: str) -> Callable[..., Any]:
    def counted(dst: object, src: object, count: object) -> None:
        by_count(count, _instruction(fn, dst, src))

    def masked(
        dst: object, src: object, mask: object, repeat_times: object, repeat_params: object, is_set_mask: bool = True
    ) -> None:
        build = _instruction(fn, dst, src, strides=strides_of(repeat_params, UnaryRepeatParams))
        by_mask(mask, repeat_times, is_set_mask, build)

    return overloaded(fn, counted, masked)


def _binary(fn: str) -> Callable[..., Any]:
    def counted(dst: object, src0: object, src1: object, count: object, is_set_mask: bool = True) -> None:
        by_count(count, _instruction(fn, dst, src0, src1))

    def masked(
        dst: object, src0: object, src1: object, mask: object, repeat_times: object, repeat_params: object,
        is_set_mask: bool = True,
    ) -> None:  # fmt: skip
        build = _instruction(fn, dst, src0, src1, strides=strides_of(repeat_params, BinaryRepeatParams))
        by_mask(mask, repeat_times, is_set_mask, build)

    return overloaded(fn, counted, masked)


def _with_scalar(fn: str) -> Callable[..., Any]:
    def counted(dst: object, src: object, scalar: object, count: object, is_set_mask: bool = True) -> None:
        if is_set_mask:
            by_count(count, _instruction(fn, dst, src, scalar=scalar))
        else:  # the device then ignores the count
            masked(dst, src, scalar, None, 1, UnaryRepeatParams(), is_set_mask)

    def masked(
        dst: object, src: object, scalar: object, mask: object, repeat_times: object, repeat_params: object,
        is_set_mask: bool = True,
    ) -> None:  # fmt: skip
        build = _instruction(fn, dst, src, scalar=scalar, strides=strides_of(repeat_params, UnaryRepeatParams))
        by_mask(mask, repeat_times, is_set_mask, build)

    return overloaded(fn, counted, masked)


def _cast_counted(dst: object, src: object, round_mode: object, count: object) -> None:
    by_count(count, _instruction("cast", dst, src, mode=round_mode))


def _cast_masked(
    dst: object, src: object, round_mode: object, mask: object, repeat_times: object, repeat_params: object,
    is_set_mask: bool = True,
) -> None:  # fmt: skip
    build = _instruction("cast", dst, src, mode=round_mode, strides=strides_of(repeat_params, UnaryRepeatParams))
    by_mask(mask, repeat_times, is_set_mask, build)


def _duplicate_counted(dst: object, scalar: object, count: object, is_set_mask: bool = True) -> None:
    by_count(count, _instruction("duplicate", dst, scalar=scalar))


def _duplicate_masked(
    dst: object, scalar: object, mask: object, repeat_times: object, dst_block_stride: object,
    dst_repeat_stride: object, is_set_mask: bool = True,
) -> None:  # fmt: skip
    build = _instruction("duplicate", dst, scalar=scalar, strides=integers(dst_block_stride, dst_repeat_stride))
    by_mask(mask, repeat_times, is_set_mask, build)


def _copy(
    dst: object, src: object, mask: object, repeat_time: object, repeat_params: object, is_set_mask: bool = True
) -> None:
    build = _instruction("copy", dst, src, strides=strides_of(repeat_params, CopyRepeatParams))
    by_mask(mask, repeat_time, is_set_mask, build)


_IRREGULAR = {
    "cast": (_cast_counted, _cast_masked),
    "duplicate": (_duplicate_counted, _duplicate_masked),
    "copy": (_copy,),
}
_REGULAR = {"t": _unary, "tt": _binary, "ts": _with_scalar}
"""By the operands that the caller gives."""


def _call(fn: str) -> Callable[..., Any]:
    if fn in _IRREGULAR:
        return overloaded(fn, *_IRREGULAR[fn])
    return _REGULAR[VECTOR[fn].operands.replace("d", "")](fn)


globals().update((fn, _call(fn)) for fn in VECTOR)
