"""The calls of the reductions, which each order their arguments in a way of their own."""

from collections.abc import Callable
from typing import Any

from ascendcore.dialects.asc.enums import ReduceOrder, name_in
from ascendcore.dialects.asc.masks import Build, by_count, by_mask
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.scalar import integers
from ascendcore.dialects.asc.tensors import local
from ascendcore.ops import instructions

__all__ = [
    "block_reduce_max", "block_reduce_min", "block_reduce_sum", "pair_reduce_sum", "reduce_max", "reduce_min",
    "reduce_sum", "repeat_reduce_sum", "whole_reduce_max", "whole_reduce_min", "whole_reduce_sum",
]  # fmt: skip

_FUNCTIONS = {"sum": "add", "min": "min", "max": "max"}


def _groups(fn: str, group: str, dst: object, src: object, *strides: object, order: str = "value") -> Build:
    tensors, steps = (local("dst", dst), local("src", src)), integers(*strides)
    return lambda form, lanes: instructions.reduce_groups(fn, group, *tensors, order, form, lanes, steps)


def _block_reduce(name: str) -> Callable[..., Any]:
    def masked(
        dst: object, src: object, repeat: object, mask: object, dst_rep_stride: object, src_blk_stride: object,
        src_rep_stride: object,
    ) -> None:  # fmt: skip
        build = _groups(_FUNCTIONS[name], "block", dst, src, dst_rep_stride, src_blk_stride, src_rep_stride)
        by_mask(mask, repeat, True, build)

    return overloaded(f"block_reduce_{name}", masked)


def _whole_reduce(fn: str) -> Callable[..., Any]:
    def masked(
        dst: object, src: object, mask: object, repeat_time: object, dst_rep_stride: object, src_blk_stride: object,
        src_rep_stride: object, order: object = ReduceOrder.ORDER_VALUE_INDEX, is_set_mask: bool = True,
    ) -> None:  # fmt: skip
        parts = name_in(ReduceOrder, order).removeprefix("ORDER_").removeprefix("ONLY_").lower()
        build = _groups(fn, "repeat", dst, src, dst_rep_stride, src_blk_stride, src_rep_stride, order=parts)
        by_mask(mask, repeat_time, is_set_mask, build)

    return overloaded(f"whole_reduce_{fn}", masked)


def whole_reduce_sum(
    dst: object, src: object, mask: object, repeat_time: object, dst_rep_stride: object, src_blk_stride: object,
    src_rep_stride: object, is_set_mask: bool = True,
) -> None:  # fmt: skip
    build = _groups("add", "repeat", dst, src, dst_rep_stride, src_blk_stride, src_rep_stride)
    by_mask(mask, repeat_time, is_set_mask, build)


def repeat_reduce_sum(
    dst: object, src: object, repeat_time: object, mask: object, dst_blk_stride: object, src_blk_stride: object,
    dst_rep_stride: object, src_rep_stride: object, is_set_mask: bool = True,
) -> None:  # fmt: skip
    """Each repeat has one result, so `dst_blk_stride` changes nothing."""
    whole_reduce_sum(dst, src, mask, repeat_time, dst_rep_stride, src_blk_stride, src_rep_stride, is_set_mask)


def pair_reduce_sum(
    dst: object, src: object, repeat_time: object, mask: object, dst_rep_stride: object, src_blk_stride: object,
    src_rep_stride: object, is_set_mask: bool = True,
) -> None:  # fmt: skip
    build = _groups("add", "pair", dst, src, dst_rep_stride, src_blk_stride, src_rep_stride)
    by_mask(mask, repeat_time, is_set_mask, build)


def _reduce(name: str) -> Callable[..., Any]:
    def everything(dst: object, src: object, work: object, cal_index: bool, *strides: object) -> Build:
        tensors, steps = (local("dst", dst), local("src", src), local("shared_tmp_buffer", work)), integers(*strides)
        order = "value_index" if cal_index and name != "sum" else "value"
        return lambda form, lanes: instructions.reduce_all(_FUNCTIONS[name], *tensors, order, form, lanes, steps)

    def counted(dst: object, src: object, shared_tmp_buffer: object, count: object, cal_index: bool = False) -> None:
        by_count(count, everything(dst, src, shared_tmp_buffer, cal_index))

    def masked(
        dst: object, src: object, shared_tmp_buffer: object, mask: object, repeat_time: object, src_rep_stride: object,
        cal_index: bool = False,
    ) -> None:  # fmt: skip
        by_mask(mask, repeat_time, True, everything(dst, src, shared_tmp_buffer, cal_index, src_rep_stride))

    return overloaded(f"reduce_{name}", counted, masked)


block_reduce_sum, block_reduce_min, block_reduce_max = map(_block_reduce, _FUNCTIONS)
reduce_sum, reduce_min, reduce_max = map(_reduce, _FUNCTIONS)
whole_reduce_min, whole_reduce_max = map(_whole_reduce, ("min", "max"))
