"""Cube and vector cores, and the events between them."""

import enum
from collections.abc import Collection
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton.tensor import index, static_int, tensor
from ascendcore.frontend import Enclosure
from ascendcore.ir import OpSpec, Region, Values
from ascendcore.ir.builder import current
from ascendcore.ops.sync import CUBE, EVENTS, VECTOR

__all__ = ["PIPE", "scope", "sub_vec_id", "sub_vec_num", "sync_block_all", "sync_block_set", "sync_block_wait"]

PIPE = enum.Enum("PIPE", "PIPE_S PIPE_V PIPE_M PIPE_MTE1 PIPE_MTE2 PIPE_MTE3 PIPE_ALL PIPE_FIX")


def scope(core_mode: str | None = None, **attributes: object) -> Enclosure:
    require(core_mode in (None, CUBE, VECTOR), f'core_mode is "cube" or "vector", not {core_mode!r}')

    def enclose(body: Region, literals: Collection[str]) -> Values:
        if core_mode and "core_mode" not in literals:
            text = "the device ignores a core_mode that is not a literal keyword, and so does ascendcore"
            current().note("device-differs", text, f'write scope(core_mode="{core_mode}")')
        kept = tuple((name, value) for name, value in attributes.items() if name in literals)
        return ops.scope(core_mode if "core_mode" in literals else None, kept, body)

    return Enclosure(enclose)


def sub_vec_id() -> tensor:
    return tensor.of(ops.sub_vec_id())


def sub_vec_num() -> int:
    return 2


def _event(op: OpSpec[..., None], sender: str, receiver: str, event_id: object, *pipes: Any) -> None:
    if all(pipe is None for pipe in pipes):
        pipes = PIPE.PIPE_FIX if sender == CUBE else PIPE.PIPE_MTE3, PIPE.PIPE_MTE2
    require(all(isinstance(pipe, PIPE) for pipe in pipes), f"give both pipes as members of PIPE, or neither: {pipes}")
    event, text = index(event_id, "an event id"), f"an event id is 0 to {EVENTS - 1}, not {{}}"
    known = ops.known(event)
    require(known is None or 0 <= known < EVENTS, text.format(known))
    ops.check(ops.within(event, EVENTS), "bad-operand", text, (event,))
    op(sender, receiver, event, tuple(pipe.name for pipe in pipes))


def sync_block_set(
    sender: str, receiver: str, event_id: object, sender_pipe: Any = None, receiver_pipe: Any = None
) -> None:
    _event(ops.sync_block_set, sender, receiver, event_id, sender_pipe, receiver_pipe)


def sync_block_wait(
    sender: str, receiver: str, event_id: object, sender_pipe: Any = None, receiver_pipe: Any = None
) -> None:
    _event(ops.sync_block_wait, sender, receiver, event_id, sender_pipe, receiver_pipe)


def sync_block_all(mode: str, event_id: object) -> None:
    ops.sync_block_all(mode, static_int(event_id, "the event id of a barrier"))
