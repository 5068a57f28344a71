"""Flags, barriers and the scalar unit's cache."""

import operator
from collections.abc import Callable
from typing import Any

from ascendcore.diagnostics import Refusal
from ascendcore.dialects.asc.config import KernelType
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.enums import CacheLine, DcciDst, MemDsbT, PipeID, name_in, pipes_of
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.scalar import integer, integers
from ascendcore.dialects.asc.system import get_block_idx, get_block_num
from ascendcore.dialects.asc.tensors import GlobalTensor, local
from ascendcore.ir import Values
from ascendcore.ir.builder import current
from ascendcore.ops import instructions
from ascendcore.ops.sync import CUBE

__all__ = [
    "cross_core_set_flag", "cross_core_wait_flag", "data_cache_clean_and_invalid", "data_sync_barrier", "ib_set",
    "ib_wait", "notify_next_block", "pipe_barrier", "set_flag", "sync_all", "wait_flag", "wait_pre_block",
]  # fmt: skip


def set_flag(event: object, event_id: object = 0) -> None:
    instructions.set_flag(*pipes_of(event), integer(event_id), core().banks)


def wait_flag(event: object, event_id: object = 0) -> None:
    instructions.wait_flag(*pipes_of(event), integer(event_id), core().banks)


def pipe_barrier(pipe: object) -> None:
    instructions.pipe_barrier(name_in(PipeID, pipe).removeprefix("PIPE_"))


def data_sync_barrier(arg0: object) -> None:
    instructions.data_sync_barrier(name_in(MemDsbT, arg0))


def data_cache_clean_and_invalid(entire_type: object, dst: object, dcci_dst: object = None) -> None:
    level = None if dcci_dst is None else name_in(DcciDst, dcci_dst)
    instructions.cache_flush(expect("dst", dst, GlobalTensor).operand, name_in(CacheLine, entire_type), level)


def sync_all(
    gm_workspace: object = None, ub_workspace: object = None, used_cores: object = 0, is_aiv_only: bool = True
) -> None:
    role = core().role
    mode = "all" if (role.is_split or role.kind == CUBE) and not is_aiv_only else "all_vector"
    if role.kind == CUBE and is_aiv_only:  # the cube skips it
        return
    if core().matmuls and role.kind != CUBE and not is_aiv_only:
        raise Refusal("the cube serves a Matmul, so it never comes to this barrier", code="deadlock")
    if gm_workspace is None or ub_workspace is None:
        instructions.sync_all((), (), integer(0), mode)
    elif role.is_split and not is_aiv_only:
        raise Refusal("a barrier in software for both kinds of core is not built", code="unsupported")
    else:
        workspace, cores = expect("gm_workspace", gm_workspace, GlobalTensor).operand, integer(used_cores)
        instructions.sync_all(
            workspace, local("ub_workspace", ub_workspace), cores, mode, role.vector_cores // role.programs_per_block
        )


def _across_cores(spec: Any, flag_id: object, mode_id: Any, pipe: object) -> None:
    role, mode = core().role, operator.index(mode_id)
    if role.kernel_type in (KernelType.AIV_ONLY, KernelType.AIC_ONLY):
        text = f"flags between cores do not work on the device in an {role.kernel_type.name} launch"
        current().note("device-differs", text, "give a kernel_type that starts with MIX")
    if core().matmuls and role.kind != CUBE and not role.is_split and mode:
        raise Refusal(f"flags of mode {mode} beside a Matmul that the cube serves are not built", code="unsupported")
    name = name_in(PipeID, pipe).removeprefix("PIPE_")
    spec(mode, name, integer(flag_id), role.kind if role.is_split else None, core().banks)


def cross_core_set_flag(flag_id: object, mode_id: int, pipe: object) -> None:
    _across_cores(instructions.cross_core_set_flag, flag_id, mode_id, pipe)


def cross_core_wait_flag(flag_id: object, mode_id: int, pipe: object) -> None:
    _across_cores(instructions.cross_core_wait_flag, flag_id, mode_id, pipe)


def _workspaces(far: object, near: object) -> tuple[Values, Values]:
    return expect("gm_workspace", far, GlobalTensor).operand, local("ub_workspace", near)


def _block_flag(*, is_set: bool) -> Callable[..., None]:
    def call(
        gm_workspace: object, ub_workspace: object, block_idx: object, event_id: object, is_aiv_only: bool = True
    ) -> None:
        numbers: Any = *integers(block_idx, event_id, get_block_num()), 1 if is_aiv_only else 2
        instructions.block_flag(is_set, *_workspaces(gm_workspace, ub_workspace), *numbers)

    return overloaded("ib_set" if is_set else "ib_wait", call)


def _block_turn(*, is_over: bool) -> Callable[..., None]:
    def call(gm_workspace: object, ub_workspace: object) -> None:
        if core().role.vector_cores > 1:
            raise Refusal("turns between the blocks of a mixed launch are not built", code="unsupported")
        workspaces = _workspaces(gm_workspace, ub_workspace)
        instructions.block_turn(is_over, *workspaces, integer(get_block_idx()), integer(get_block_num()))

    return overloaded("notify_next_block" if is_over else "wait_pre_block", call)


ib_set, ib_wait = _block_flag(is_set=True), _block_flag(is_set=False)
notify_next_block, wait_pre_block = _block_turn(is_over=True), _block_turn(is_over=False)
