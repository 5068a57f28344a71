"""The names that only `triton.language.extra.cann.extension` has, or that differ there from `triton.language`."""

import enum

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import indexing
from ascendcore.dialects.triton.onchip import address_space, as_buffer, buffer
from ascendcore.dialects.triton.tensor import tensor, to_tensor
from ascendcore.ir import Kind, dtypes

__all__ = [
    "SYNC_IN_VF", "FixpipeDMAMode", "FixpipeDualDstMode", "FixpipePreQuantMode", "FixpipePreReluMode",
    "ascend_address_space", "copy", "copy_from_ub_to_l1", "debug_barrier", "fixpipe", "sort",
]  # fmt: skip

SYNC_IN_VF = enum.Enum(
    "SYNC_IN_VF", "VV_ALL VST_VLD VLD_VST VST_VST VS_ALL VST_LD VLD_ST VST_ST SV_ALL ST_VLD LD_VST ST_VST"
)
FixpipeDMAMode = enum.Enum("FixpipeDMAMode", "NZ2DN NZ2ND NZ2NZ")
FixpipeDualDstMode = enum.Enum("FixpipeDualDstMode", "NO_DUAL ROW_SPLIT COLUMN_SPLIT")
FixpipePreQuantMode = enum.Enum("FixpipePreQuantMode", "NO_QUANT F322BF16 F322F16 S322I8")
FixpipePreReluMode = enum.Enum("FixpipePreReluMode", "NO_RELU NORMAL_RELU LEAKY_RELU P_RELU")
ascend_address_space = address_space

_SPLIT_AXES = {FixpipeDualDstMode.NO_DUAL: None, FixpipeDualDstMode.ROW_SPLIT: 0, FixpipeDualDstMode.COLUMN_SPLIT: 1}


def sort(ptr: tensor, dim: object = -1, descending: object = False) -> tensor:
    tile = to_tensor(ptr)
    dtype = tile.numbers.dtype
    is_allowed = dtype.kind in Kind.SIGNED | Kind.FLOAT and dtype is not dtypes.float64
    require(is_allowed, f"sort takes signed integers, fp16, bf16 and fp32, not {tile.dtype}")
    return indexing.sort(tile, dim, descending)


def debug_barrier(sync_mode: SYNC_IN_VF) -> None:
    require(isinstance(sync_mode, SYNC_IN_VF), f"expected a member of SYNC_IN_VF, not {sync_mode!r}")
    ops.debug_barrier(sync_mode.name)


def copy(src: buffer, dst: buffer) -> None:
    ops.copy(*as_buffer(src).operands, *as_buffer(dst).operands)


def copy_from_ub_to_l1(src: buffer, dst: buffer) -> None:
    require(as_buffer(dst).space is address_space.L1, f"copy_from_ub_to_l1 writes to L1, not to {dst.space.name}")
    copy(src, dst)


def fixpipe(
    src: tensor,
    dst: buffer,
    dma_mode: FixpipeDMAMode = FixpipeDMAMode.NZ2ND,
    dual_dst_mode: FixpipeDualDstMode = FixpipeDualDstMode.NO_DUAL,
) -> None:
    require(isinstance(dma_mode, FixpipeDMAMode), f"expected a member of FixpipeDMAMode, not {dma_mode!r}")
    require(dual_dst_mode in _SPLIT_AXES, f"expected a member of FixpipeDualDstMode, not {dual_dst_mode!r}")
    order = dma_mode.name.removeprefix("NZ2")
    ops.fixpipe(to_tensor(src).numbers, _SPLIT_AXES[dual_dst_mode], *as_buffer(dst).operands, order)
