"""What a core knows of the launch, and the flags between the cores of a mixed one."""

from ascendcore.diagnostics import require
from ascendcore.ir import TileType, Value, dtypes, op
from ascendcore.ops.instructions.numbers import Num, demand, in_range
from ascendcore.ops.instructions.operands import Operand, on_stack
from ascendcore.ops.sync import CUBE, EVENTS, VECTOR, sync_block_all, sync_block_set, sync_block_wait

_ALL_OF_A_KIND, _BOTH_VECTOR_CORES, _CUBE_AND_VECTOR = range(3)
_SIGNALLING_PIPES = ("V", "M", "MTE1", "MTE2", "MTE3", "FIX")


@op()
def core_fact(name: str, value: Value) -> TileType:
    """`value`, which the device knows by `name`: "block_idx", "block_num" or "sub_block_idx"."""
    return value.type


core_fact.default_rule = lambda name, value: value


def _check(mode: int, core: str | None) -> None:
    require(mode in range(3), f"mode_id must be 0, 1 or 2, not {mode}")
    require(core in (CUBE, VECTOR, None), f"there is no core {core!r}")


def _count(flag: Num, change: int, banks: int) -> Num:
    """Adds `change` to the sets of a flag that this core has not waited for."""
    counts = Operand.of("", on_stack("cross-core flags", dtypes.int64, EVENTS, banks))
    count = counts.load(flag) + change
    counts.store(flag, count)
    return count


def _other(core: str) -> str:
    return VECTOR if core == CUBE else CUBE


@op(observable=True)
def cross_core_set_flag(mode: int, pipe: str, flag: Value, core: str | None, banks: int) -> None:
    """Sets a flag for all cores of this kind (mode 0), a block's vector cores (1), or its other kind of core (2).

    `core` is this core's kind, or None if the launch has one core in each program.
    """
    _check(mode, core)
    require(pipe in _SIGNALLING_PIPES, f"a flag between cores cannot be set on PIPE_{pipe}")


@cross_core_set_flag.default
def _arrive(mode: int, pipe: str, flag: Value, core: str | None, banks: int) -> None:
    number = in_range("flag_id", flag, 0, EVENTS - 1)
    if mode != _CUBE_AND_VECTOR:
        _count(number, 1, banks)
    elif core:
        sync_block_set(core, _other(core), number.value, (pipe, pipe))


@op(observable=True)
def cross_core_wait_flag(mode: int, pipe: str, flag: Value, core: str | None, banks: int) -> None:
    """Waits for that flag. In the modes 0 and 1 this is a barrier, which a set of this core must come before."""
    _check(mode, core)


@cross_core_wait_flag.default
def _leave(mode: int, pipe: str, flag: Value, core: str | None, banks: int) -> None:
    number = in_range("flag_id", flag, 0, EVENTS - 1)
    if mode == _CUBE_AND_VECTOR and core:
        sync_block_wait(_other(core), core, number.value, (pipe, pipe))
    elif mode == _ALL_OF_A_KIND or (mode == _BOTH_VECTOR_CORES and core == VECTOR):
        text, hint = "this core waits for flag {}, which it has not set", "put a cross_core_set_flag before each wait"
        demand(_count(number, -1, banks) >= 0, "deadlock", text, number, hint=hint)
        sync_block_all("all_sub_vector" if mode else f"all_{core or VECTOR}", number.known or 0)
    else:
        text, hint = (
            f"no core of this launch can set flag {{}} in mode {mode}",
            "launch with a kernel_type of MIX_AIC_1_2",
        )
        demand(number < 0, "deadlock", text, number, hint=hint)
