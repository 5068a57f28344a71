"""`unpaired-event`: two pipes of a core use one element with nothing between them, or a flag is not taken.

Each pipe has a vector clock, which says up to when it knows the work of each other pipe to be done. Each element has
the stamp of every pipe's latest read and write: the core in its low bits, and above them the time.
"""

import functools
from collections.abc import Iterator

import attrs
import numpy as np

from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import Op
from ascendcore.ops.instructions import PIPES
from ascendcore_numpy.batch import Array, Ctx, expand, per_batch, per_launch
from ascendcore_numpy.check import hook
from ascendcore_numpy.check.echoes import without_echoes
from ascendcore_numpy.check.elements import element_state
from ascendcore_numpy.events import Access, AccessKind

_CODE = "unpaired-event"
_SCALAR = PIPES.index("S")
_VERBS = {False: "reads", True: "writes"}
_elements = element_state(np.int64)


@attrs.frozen
class _Channel:
    """A flag, or one direction of a queue's buffer. Its arrays have a row for each core of the launch."""

    clocks: Array
    set_at: Array
    """The time at which a flag was set, or 0 if it is clear."""


class _Pipes:
    def __init__(self, ctx: Ctx) -> None:
        self._indices = ctx.walker.kernel.cores or (0,)
        self._cores = ctx.state.run.launch.programs * len(self._indices)
        self.bits = self._cores.bit_length()
        self.channels: dict[tuple[str, str, int, bool], _Channel] = {}
        self._ops: list[Op] = []

    @functools.cached_property
    def clocks(self) -> Array:
        return np.zeros((self._cores, len(PIPES), len(PIPES)), np.int64)

    @property
    def time(self) -> int:
        return len(self._ops)

    def cores(self, ctx: Ctx) -> Array:
        """The number of the running core, for each program of the batch."""
        running = ctx.state.run.core
        cores: Array = ctx.state.programs * len(self._indices) + (self._indices.index(running.index) if running else 0)
        return cores

    def program_of(self, core: int) -> int:
        return core // len(self._indices)

    def tick(self, op: Op) -> int:
        self._ops.append(op)
        return self.time

    def op_at(self, time: int) -> Op:
        return self._ops[time - 1]

    def reached(self, ctx: Ctx, keys: Array) -> Iterator[tuple[int, _Channel, Array]]:
        """Each key of a signal or a wait, with its channel and the cores that use it."""
        args, count = ctx.op.args, self._cores
        for key in set(keys.tolist()):
            if (name := (args["source"], args["target"], key, args["is_flag"])) not in self.channels:
                self.channels[name] = _Channel(np.zeros((count, len(PIPES)), np.int64), np.zeros(count, np.int64))
            yield key, self.channels[name], self.cores(ctx)[expand(keys == key, (), len(ctx.state))]


def _running(_: Ctx) -> list[str]:
    """The pipe that makes the accesses, once an instruction has named one."""
    return []


@hook
def use_pipe(ctx: Ctx, pipe: str) -> None:
    if not ctx.walker.kernel.options.get("insert_sync"):
        per_batch(ctx, _running)[:] = [pipe]


@hook
def signal_pipe(ctx: Ctx, source: str, target: str, key: Array, is_flag: bool) -> None:
    pipes, sender = per_launch(ctx, _Pipes), PIPES.index(source)
    for event, channel, cores in pipes.reached(ctx, key):
        now = pipes.tick(ctx.op)
        channel.clocks[cores] = pipes.clocks[cores, sender]
        channel.clocks[cores, sender] = now
        if not is_flag:  # kernels count on a queue for their scalar accesses too
            channel.clocks[cores, _SCALAR] = now
            continue
        for core in cores[channel.set_at[cores] > 0][:1].tolist():
            before = pipes.op_at(channel.set_at[core]).location
            text = f"flag {event} of {source}_{target} is set again, with no wait since line {before.line}"
            hint = "wait for a flag before setting it again, or use another event id"
            ctx.state.run.launch.report(
                Diagnostic(_CODE, text, ctx.location, hint, related=(before,)), pipes.program_of(core)
            )
        channel.set_at[cores] = now


@hook
def await_pipe(ctx: Ctx, target: str, key: Array, is_flag: bool) -> None:
    pipes, receiver = per_launch(ctx, _Pipes), PIPES.index(target)
    # The scalar pipe hands every instruction to its own pipe, so all of them wait with it.
    held = {receiver, _SCALAR} if not is_flag else range(len(PIPES)) if receiver == _SCALAR else {receiver}
    for _, channel, cores in pipes.reached(ctx, key):
        channel.set_at[cores] = 0
        for pipe in held:
            pipes.clocks[cores, pipe] = np.maximum(pipes.clocks[cores, pipe], channel.clocks[cores])


@hook
def pipe_barrier(ctx: Ctx, pipe: str) -> None:
    if pipe == "ALL":
        pipes = per_launch(ctx, _Pipes)
        pipes.clocks[pipes.cores(ctx)] = pipes.time


@hook
def data_sync_barrier(ctx: Ctx) -> None:
    pipes = per_launch(ctx, _Pipes)
    pipes.clocks[pipes.cores(ctx), :, _SCALAR] = pipes.time


@hook
def access(access: Access) -> None:
    running, run = per_batch(access.ctx, _running), access.ctx.state.run
    if not running or (access.buffer.name == "stack" if access.is_on_chip else run.stable[access.handle]):
        return
    access, pipes, pipe = without_echoes(access), per_launch(access.ctx, _Pipes), PIPES.index(running[0])
    memory, writes = _elements(access), access.kind is not AccessKind.LOAD
    cores = access.lanes(pipes.cores(access.ctx).reshape(-1, *(1,) * (access.offsets.ndim - 1)))
    mine = pipes.tick(access.ctx.op) << pipes.bits | cores
    slots = [(other, wrote) for other in range(len(PIPES)) if other != pipe for wrote in (True, False)[: 1 + writes]]
    for cells in memory.cells(access.buffer, access.lanes(access.offsets)):
        for other, wrote in filter(memory.__contains__, slots):
            stamps = memory[other, wrote].take(cells)
            times = stamps >> pipes.bits
            is_open = (times > pipes.clocks[:, pipe, other].take(cores)) & (stamps - cores == times << pipes.bits)
            for lane in np.flatnonzero(is_open)[:1]:
                earlier = PIPES[other], wrote, pipes.op_at(times[lane])
                run.launch.report(_unordered(access, running[0], *earlier), pipes.program_of(cores.item(lane)))
        if writes or pipe != _SCALAR:  # a scalar read is over before the next instruction goes out
            memory[pipe, writes][cells] = mine


def _unordered(access: Access, pipe: str, other: str, wrote: bool, op: Op) -> Diagnostic:
    what, line = "a local tensor" if access.is_on_chip else repr(access.buffer.name), op.location.line
    text = (
        f"pipe {pipe} {_VERBS[access.kind is not AccessKind.LOAD]} {what} that pipe {other} {_VERBS[wrote]} "
        f"at line {line}, with no flag, queue or barrier between"
    )
    hint = f"put set_flag and wait_flag of HardEvent.{other}_{pipe} between the two, or pass the tensor through a queue"
    return Diagnostic(_CODE, text, access.location, hint, None, (f"line {line}: {op.location.source}",), (op.location,))


@hook
def finish(ctx: Ctx) -> None:
    pipes, batch = per_launch(ctx, _Pipes), ctx.state
    for (source, target, event, _), channel in pipes.channels.items():
        for row in np.flatnonzero(times := channel.set_at[pipes.cores(ctx)])[:1].tolist():
            text = f"flag {event} of {source}_{target} is still set when the kernel ends"
            hint = "give each set_flag one wait_flag with the same event and id"
            batch.report(Diagnostic(_CODE, text, pipes.op_at(times[row]).location, hint), row)
