"""The pipes of one core, and the modes that later instructions obey.

Here instructions run in order, and a dialect gives each the modes as operands. So these ops change no value: they are
for the device's text, and for checks.
"""

from ascendcore.ir import DType, Value, Values, dtypes, op
from ascendcore.ops.creation import num_programs
from ascendcore.ops.instructions.handles import Global, Local, require_element
from ascendcore.ops.instructions.numbers import Num, demand, in_range
from ascendcore.ops.instructions.operands import Operand, on_stack
from ascendcore.ops.sync import sync_block_all

EVENT_IDS = 8
PIPES = ("S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX")


@op(observable=True)
def use_pipe(pipe: str) -> None:
    """The loads and stores from here to the next `use_pipe` belong to this one of `PIPES`."""


@op(observable=True)
def signal_pipe(source: str, target: str, key: Value, is_flag: bool) -> None:
    """Marks the work that `source` has been given so far. `key` is a flag's id, or the address of a queue's buffer."""


@op(observable=True)
def await_pipe(source: str, target: str, key: Value, is_flag: bool) -> None:
    """Holds `target` until the work that the matching `signal_pipe` marked is done. A new buffer has had no signal."""


def _count_flag(source: str, target: str, event: Value, change: int, banks: int) -> tuple[Value, Num]:
    """Adds `change` to how often a flag is set. Gives its id, and that count."""
    counts = Operand.of("", on_stack("flags", dtypes.int64, len(PIPES) ** 2 * EVENT_IDS, banks))
    number = in_range("an event id", event, 0, EVENT_IDS - 1)
    place = number + (PIPES.index(source) * len(PIPES) + PIPES.index(target)) * EVENT_IDS
    count = counts.load(place) + change
    counts.store(place, count)
    return number.value, count


@op(observable=True)
def set_flag(source: str, target: str, event: Value, banks: int = 1) -> None:
    """Sets flag `event`, 0 to 7, once the pipe `source` has done its work. `banks` is as in a `Space`."""


@set_flag.default
def _signal(source: str, target: str, event: Value, banks: int = 1) -> None:
    signal_pipe(source, target, _count_flag(source, target, event, 1, banks)[0], True)


@op(observable=True)
def wait_flag(source: str, target: str, event: Value, banks: int = 1) -> None:
    """Holds the pipe `target` until that flag is set, and clears it. With no set before it, this is a `deadlock`."""


@wait_flag.default
def _await(source: str, target: str, event: Value, banks: int = 1) -> None:
    number, left = _count_flag(source, target, event, -1, banks)
    text = f"pipe {target} waits for flag {{}} of {source}_{target}, which nothing has set"
    demand(left >= 0, "deadlock", text, number, hint="put a set_flag with the same event and id before each wait_flag")
    await_pipe(source, target, number, True)


@op(observable=True)
def pipe_barrier(pipe: str) -> None:
    """Holds a pipe until its earlier work is done. "ALL" holds each until all are done."""


@op(observable=True)
def data_sync_barrier(memory: str) -> None:
    """Holds the scalar unit until its earlier accesses of one memory are done."""


@op(observable=True)
def cache_hint(tensor: Global, mode: str, accesses: str) -> None:
    """Says how the L2 cache should treat a tensor."""


@op(observable=True)
def cache_flush(tensor: Global, extent: str, level: str | None) -> None:
    """Writes the scalar unit's cache back. Here there is none."""


@op(observable=True)
def sync_all(workspace: Global, scratch: Local, cores: Value, mode: str = "all_vector", each: int = 1) -> None:
    """A barrier for all cores of the launch, so `cores` is their number or 0. Any tensors are left alone.

    `mode` is "all_vector", or "all" for the cube too. A program has `each` vector cores.
    """
    for tensor in filter(None, (workspace, scratch)):
        require_element("a workspace", tensor, (dtypes.int32,))


@sync_all.default
def _barrier(workspace: Global, scratch: Local, cores: Value, mode: str = "all_vector", each: int = 1) -> None:
    if Num(cores).known != 0:
        is_all = Num(cores).eq(0) | (Num(num_programs(0)).to(dtypes.int64) * each).eq(cores)
        demand(is_all, "unsupported", "a barrier for {} of the cores is not built", cores)
    pipe_barrier("ALL")
    sync_block_all(mode, 0)


@op(observable=True)
def set_mask_mode(counts: bool) -> None:
    """Makes a mask mean a count of elements over all repeats, or the lanes of each repeat."""


@op(observable=True)
def set_vector_mask(dtype: DType | None, counts: bool, mask: Values) -> None:
    """Presets the mask: to a length, to a high and a low word of bits, or with neither to all lanes."""


@op(observable=True)
def set_pad_value(value: Value) -> None:
    """Presets what `data_copy_pad` pads with."""


@op(observable=True)
def set_atomic(fn: str | None, dtype: DType | None) -> None:
    """Makes copies to global memory update it by "add", "min" or "max", or with neither argument overwrite it.

    A `dtype` alone changes only the type of the update.
    """


@op(observable=True)
def directive(name: str, tensor: Global, numbers: Values) -> None:
    """A call with no result, by its name in Ascend C. It prefetches, profiles, or sets a mode for later ones."""


for _spec in (
    directive,
    use_pipe,
    signal_pipe,
    await_pipe,
    pipe_barrier,
    data_sync_barrier,
    cache_hint,
    cache_flush,
    set_mask_mode,
    set_vector_mask,
    set_pad_value,
    set_atomic,
):
    _spec.default_rule = lambda **_: None
