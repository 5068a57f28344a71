"""Flags, barriers and the scalar unit's cache."""

from ascendcore.diagnostics import Refusal
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.enums import CacheLine, DcciDst, MemDsbT, PipeID, name_in, pipes_of
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.scalar import integer
from ascendcore.dialects.asc.tensors import GlobalTensor, local
from ascendcore.ops import instructions

__all__ = ["data_cache_clean_and_invalid", "data_sync_barrier", "pipe_barrier", "set_flag", "sync_all", "wait_flag"]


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
    if not is_aiv_only:
        raise Refusal("sync_all is built for vector cores alone", code="unsupported")
    if gm_workspace is None or ub_workspace is None:
        instructions.sync_all((), (), integer(0))
    else:
        workspace = expect("gm_workspace", gm_workspace, GlobalTensor).operand
        instructions.sync_all(workspace, local("ub_workspace", ub_workspace), integer(used_cores))
