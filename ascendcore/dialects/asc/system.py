"""What a core knows about itself, and what it can tell the host."""

import re
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.masks import follow_mask
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.scalar import PlainValue, at_run_time, integer, integers, number
from ascendcore.dialects.asc.tensors import GlobalAddress, GlobalTensor, anywhere
from ascendcore.dialects.asc.types import int1, int16, int32, int64, uint64
from ascendcore.ir import dtypes
from ascendcore.ops import instructions
from ascendcore.ops.instructions.handles import BLOCK_BYTES, require_element
from ascendcore.ops.sync import CUBE, VECTOR

__all__ = [
    "DEFAULT_C0_SIZE", "ONE_BLK_SIZE", "TOTAL_L0C_SIZE", "TOTAL_L1_SIZE", "ascend_is_aic", "ascend_is_aiv",
    "data_cache_preload", "dump_acc_chk_point", "dump_tensor", "get_block_idx", "get_block_num",
    "get_data_block_size_in_bytes", "get_icache_preload_status", "get_sub_block_idx", "get_sub_block_num",
    "get_sys_workspace", "get_task_ratio", "icache_preload", "init_soc_state", "metrics_prof_start",
    "metrics_prof_stop", "print_time_stamp", "printf", "property", "set_sys_workspace", "trap",
]  # fmt: skip

DEFAULT_C0_SIZE, ONE_BLK_SIZE = (BLOCK_BYTES, int32), (BLOCK_BYTES, int16)
_MESSAGE_BYTES = 128  # of L1, kept for the messages of Matmul
TOTAL_L1_SIZE, TOTAL_L0C_SIZE = (lambda chip: chip.l1 - _MESSAGE_BYTES, int32), (lambda chip: chip.l0c, int32)

_CONVERSION = re.compile(r"%(%|[-+ #0-9.]*)[lh]*([a-zA-Z]?)")


def property(prop: object) -> PlainValue:
    value, dtype = expect("prop", prop, tuple)
    return number(value(core().chip) if callable(value) else value, dtype)


def _fact(name: str, value: PlainValue) -> PlainValue:
    """In a launch with one core in each block, the grid's own ops say the same."""
    role = core().role
    return PlainValue(instructions.core_fact(name, value.value)) if role.vector_cores > 1 or role.is_split else value


def _vector_core() -> PlainValue:
    role = core().role
    if role.kind == CUBE or role.vector_cores == 1:
        return number(0, int64)
    return PlainValue(ops.sub_vec_id()) if role.is_split else number(PlainValue(ops.program_id(0)) % 2, int64)


def get_block_idx() -> PlainValue:
    role, program = core().role, PlainValue(ops.program_id(0))
    return _fact("block_idx", program * get_task_ratio() + _vector_core() if role.is_split else program)


def get_block_num() -> PlainValue:
    programs, each = PlainValue(ops.num_programs(0)), core().role.programs_per_block
    return _fact("block_num", programs // each if each > 1 else programs)


def get_sub_block_idx() -> PlainValue:
    return _fact("sub_block_idx", _vector_core())


def get_sub_block_num() -> PlainValue:
    return number(get_task_ratio(), uint64)


def get_task_ratio() -> PlainValue:
    return number(1 if core().role.kind == CUBE else core().role.vector_cores, int64)


def get_data_block_size_in_bytes() -> PlainValue:
    return number(BLOCK_BYTES, int32)


def _is(kind: str) -> PlainValue:
    core().has_asked_its_kind = True
    return number(core().role.kind == kind, int1)


def ascend_is_aic() -> PlainValue:
    return _is(CUBE)


def ascend_is_aiv() -> PlainValue:
    return _is(VECTOR)


def trap() -> None:
    ops.check(ops.constant(False, dtypes.bool_), "assertion", "the kernel called trap()")


def printf(desc: str, *params: object) -> None:
    """Strings go into the text at once."""
    remaining, scalars = list(params), []

    def convert(match: re.Match[str]) -> str:
        flags, letter = match.groups()
        if flags == "%":
            return match[0]
        require(remaining, f"printf has no argument for {match[0]}")
        given = remaining.pop(0)
        if letter == "p" or isinstance(given, GlobalAddress):
            raise Refusal("printf of an address is not built", code="unsupported")
        if letter == "s":
            return expect("the argument for %s", given, str).replace("%", "%%")
        if not letter or letter not in "diuxf":
            raise Refusal(f"printf takes %d, %i, %u, %x, %f and %s, not {match[0]}")
        value = at_run_time(given).value
        require(value.dtype.is_float == (letter == "f"), f"{match[0]} cannot print {given!r}")
        scalars.append(value)
        return f"%{flags}{letter}"

    text = _CONVERSION.sub(convert, expect("desc", desc, str))
    require(not remaining, f"printf has {len(remaining)} arguments too many")
    instructions.printf(text, tuple(scalars))


def dump_tensor(tensor: object, desc: object, dump_size: object, shape_info: object = None) -> None:
    """The elements come in one row, whatever the shape."""
    instructions.dump_tensor(anywhere("tensor", tensor), integer(desc), integer(dump_size))


def dump_acc_chk_point(tensor: Any, index: object, count_off: object, dump_size: object) -> None:
    anywhere("tensor", tensor)
    dump_tensor(tensor[count_off], index, dump_size)


def data_cache_preload(src: object, cache_offset: object) -> None:
    operand = expect("src", src, GlobalTensor).operand
    require_element("src", operand, (dtypes.uint64,))
    instructions.directive("DataCachePreload", operand, integers(cache_offset))


def icache_preload(pre_fetch_len: object) -> None:
    instructions.directive("ICachePreLoad", (), integers(pre_fetch_len))


def get_icache_preload_status() -> PlainValue:
    """0, which says that nothing is being fetched."""
    return PlainValue(instructions.core_fact("i_cache_preload_status", integer(0)))


def metrics_prof_start() -> None:
    instructions.directive("MetricsProfStart", (), ())


def metrics_prof_stop() -> None:
    instructions.directive("MetricsProfStop", (), ())


def print_time_stamp(desc_id: object) -> None:
    """It goes to the device's profiler, and here nothing is timed."""
    instructions.directive("PrintTimeStamp", (), integers(desc_id))


def init_soc_state() -> None:
    running = core()
    instructions.directive("InitSocState", (), ())
    running.atomic_function.set(None)
    running.counts.set(False)
    running.patches_are_plain.set((True, running.patches_are_plain.get()[1]))
    follow_mask(True)


def set_sys_workspace(workspace: object) -> None:
    address = expect("workspace", workspace, GlobalAddress)
    require_element("the workspace", address.place, (dtypes.uint8,))
    instructions.directive("SetSysWorkspace", address.place, ())
    core().workspace.set(address)


def get_sys_workspace() -> GlobalAddress:
    if (address := core().workspace.get()) is None:
        text = "a launch here has no workspace of the system's own"
        raise Refusal(text, code="unsupported", hint="pass an array, and give it to set_sys_workspace first")
    return expect("the workspace", address, GlobalAddress)
