"""What a core knows of the launch, and the flags between its cores."""

from ascendcore.diagnostics import require
from ascendcore.ir import Runs, TileType, Value, dtypes, op, region
from ascendcore.ops.atomics import atomic_cas
from ascendcore.ops.control import while_loop
from ascendcore.ops.instructions.handles import Global, Local, require_element
from ascendcore.ops.instructions.numbers import Num, demand, in_chunks, in_range, num
from ascendcore.ops.instructions.operands import Operand, on_stack
from ascendcore.ops.instructions.sync import pipe_barrier, use_pipe
from ascendcore.ops.sync import CUBE, EVENTS, VECTOR, sync_block_all, sync_block_set, sync_block_wait

_ALL_OF_A_KIND, _BOTH_VECTOR_CORES, _CUBE_AND_VECTOR = range(3)
_FLAG_WORDS = 8
_SIGNALLING_PIPES = ("V", "M", "MTE1", "MTE2", "MTE3", "FIX")


@op()
def core_fact(name: str, value: Value) -> TileType:
    """`value`, which the device knows by `name`: "block_idx", "block_num", "sub_block_idx" and their like."""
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


@op(reads=("workspace",), writes=("workspace", "scratch"), observable=True)
def block_flag(
    is_set: bool, workspace: Global, scratch: Local, block: Value, event: Value, blocks: Value, each: int
) -> None:
    """Polls a flag in global memory until it is 0 and sets it, or if not `is_set` until it is 1 and clears it.

    A flag takes 32 bytes of `workspace`, and an event has `each` flags for each of the launch's `blocks`.
    """
    for tensor in (workspace, scratch):
        require_element("a workspace", tensor, (dtypes.int32,))


def _swap_when(flag: Operand, old: Num, new: Num) -> None:
    def is_early() -> list[Value]:
        return [Num(atomic_cas(flag.buffer, flag.offset.value, old.value, new.value)).ne(old).value]

    while_loop((), region(is_early, runs=Runs.REPEATEDLY), region(tuple, runs=Runs.REPEATEDLY))


@block_flag.default
def _swap_when_ready(
    is_set: bool, workspace: Global, scratch: Local, block: Value, event: Value, blocks: Value, each: int
) -> None:
    pipe_barrier("ALL")
    use_pipe("S")
    Operand.of("ub_workspace", scratch).checked(_FLAG_WORDS)
    flag = Operand.of("gm_workspace", workspace).moved((Num(event) * blocks * each + block) * _FLAG_WORDS)
    _swap_when(flag, *(num(int(state)).to(dtypes.int32) for state in (not is_set, is_set)))
    pipe_barrier("ALL")


@op(reads=("workspace", "scratch"), writes=("workspace", "scratch"), observable=True)
def block_turn(is_over: bool, workspace: Global, scratch: Local, block: Value, blocks: Value) -> None:
    """Waits until the block before this one has ended its turn, or if the turn `is_over` ends it.

    Each of the `blocks` has 32 bytes of both tensors, and `workspace` starts as zeros. After those, `scratch` holds the
    number of the round, from 1.
    """
    for tensor in (workspace, scratch):
        require_element("a workspace", tensor, (dtypes.int32,))


@block_turn.default
def _pass_the_round_on(is_over: bool, workspace: Global, scratch: Local, block: Value, blocks: Value) -> None:
    pipe_barrier("ALL")
    use_pipe("S")
    flags, own, is_first = Operand.of("gm_workspace", workspace), Num(block), Num(block).eq(0)
    counter = Operand.of("ub_workspace", scratch).checked(Num(blocks) * _FLAG_WORDS + 1)
    number = counter.load(place := Num(blocks) * _FLAG_WORDS)
    text, hint = "element {} of ub_workspace counts the rounds from 1, and is {}", "set it to 1 before the first wait"
    demand(number > 0, "bad-operand", text, place, number, hint=hint)
    if is_over:  # the last block clears all flags, and the first block's at the end
        is_last = (own + 1).eq(blocks)
        value, count = is_last.where(0, number).to(dtypes.int32), is_last.where(blocks, 1)
        in_chunks(count, 1, lambda k: flags.store((own - k) * _FLAG_WORDS, value, True, "xchg"))
        counter.store(place, number + 1)
    else:
        wanted = is_first.where(0, number).to(dtypes.int32)
        _swap_when(flags.moved((own - 1).max(0) * _FLAG_WORDS), wanted, wanted)
    pipe_barrier("ALL")
