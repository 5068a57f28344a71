"""The calls of `gather`, `scatter` and their kin for whole blocks."""

from typing import Any

from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.masks import Build, by_count, by_mask
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.params import BrcbRepeatParams, GatherRepeatParams, strides_of
from ascendcore.dialects.asc.scalar import integer, integers, truth
from ascendcore.dialects.asc.tensors import local
from ascendcore.ops import instructions

__all__ = ["bilinear_interpolation", "brcb", "gather", "gatherb", "scatter"]


def _move(spec: Any, dst: object, src: object, offsets: object, base: object, *strides: object) -> Build:
    operands, steps = (local("dst", dst), local("src", src), local("the offsets", offsets)), integers(*strides)
    start = integer(base)
    return lambda form, lanes: spec(*operands, start, form, lanes, steps)


def _gather_counted(dst: object, src: object, src_offset: object, src_base: object, count: object) -> None:
    by_count(count, _move(instructions.gather, dst, src, src_offset, src_base))


def _gather_masked(
    dst: object, src: object, src_offset: object, src_base: object, mask: object, repeat_times: object,
    dst_rep_stride: object,
) -> None:  # fmt: skip
    by_mask(mask, repeat_times, True, _move(instructions.gather, dst, src, src_offset, src_base, dst_rep_stride))


def _scatter_counted(dst: object, src: object, dst_offset: object, dst_base: object, count: object) -> None:
    by_count(count, _move(instructions.scatter, dst, src, dst_offset, dst_base))


def _scatter_masked(
    dst: object, src: object, dst_offset: object, dst_base: object, mask: object, repeat_times: object,
    src_rep_stride: object,
) -> None:  # fmt: skip
    by_mask(mask, repeat_times, True, _move(instructions.scatter, dst, src, dst_offset, dst_base, src_rep_stride))


gather = overloaded("gather", _gather_counted, _gather_masked)
scatter = overloaded("scatter", _scatter_counted, _scatter_masked)


def gatherb(dst: object, src0: object, offset: object, repeat_times: object, repeat_params: object) -> None:
    operands = local("dst", dst), local("src0", src0), local("offset", offset)
    instructions.gatherb(*operands, integer(repeat_times), strides_of(repeat_params, GatherRepeatParams))


def brcb(dst: object, src0: object, repeat_times: object, repeat_params: object) -> None:
    strides = strides_of(repeat_params, BrcbRepeatParams)
    instructions.brcb(local("dst", dst), local("src0", src0), integer(repeat_times), strides)


def bilinear_interpolation(
    dst: object, src0: object, src0_offset: object, src1: object, mask: object, h_repeat: object, repeat_mode: object,
    dst_blk_stride: object, v_r_offset: object, v_repeat: object, shared_tmp_buffer: object,
) -> None:  # fmt: skip
    names = "dst", "src0", "src0_offset", "src1", "shared_tmp_buffer"
    operands = *map(local, names, (dst, src0, src0_offset, src1, shared_tmp_buffer)), truth(repeat_mode)
    terms, steps = integer(h_repeat), integers(dst_blk_stride, v_r_offset)
    spec: Any = instructions.bilinear_interpolation
    core().counts.set(False)  # it leaves the counter mode before it reads its mask
    by_mask(mask, v_repeat, True, lambda form, lanes: spec(*operands, terms, form, lanes, steps))
