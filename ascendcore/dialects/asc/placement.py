"""Chooses where each `LocalTensorAuto` lies: from the top of the unified buffer down, clear of the pipe's buffers."""

from collections.abc import Mapping
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import Refusal
from ascendcore.ir import Kernel, Op, Values
from ascendcore.ir.builder import current
from ascendcore.ir.rewrite import rewrite
from ascendcore.ops.instructions import auto_tensor, init_buffer, init_pool
from ascendcore.ops.instructions.handles import BLOCK_BYTES
from ascendcore.ops.instructions.numbers import Num, demand, num

_COLLIDE = "the pipe's buffers and the automatic tensors need {} bytes, but the unified buffer has {}"


def has_automatic_tensors(kernel: Kernel) -> bool:
    return any(op.spec is auto_tensor for op in kernel.body.walk())


def place_automatic_tensors(kernel: Kernel, room: int) -> Kernel:
    """Each has bytes of its own. Those whose size is known only at run time go below all the others."""
    if not has_automatic_tensors(kernel):
        return kernel
    every_op = list(kernel.body.walk())
    constants = {op.result: op.args["value"] for op in every_op if op.spec is ops.constant}
    escaping = {result for op in every_op for region in op.regions for result in region.results}
    addresses, limit = {}, room
    for op in every_op:
        if op.spec is auto_tensor and op.args["size"] in constants:
            limit -= -(-max(0, constants[op.args["size"]]) * op.args["dtype"].size // BLOCK_BYTES) * BLOCK_BYTES
            addresses[op] = limit
    tops: list[Num] = []
    ends: list[Num] = []

    def latest(marks: list[Num], default: int) -> Num:
        return next((mark for mark in reversed(marks) if current().is_visible(mark.value)), num(default))

    def place(op: Op, args: Mapping[str, Any]) -> Values | None:
        if op.spec in (init_buffer, init_pool) and args["space"].name == "UB":
            values: Values = op.spec(**{**args, "limit": max(limit, 0)})
            ends.append(Num(values[0]).max(latest(ends, 0)))
        elif op.spec is auto_tensor and op not in addresses:
            if not escaping.isdisjoint(op.results):
                text = "an automatic tensor of run-time size is used outside the `if` or loop that made it"
                raise Refusal(text, code="unsupported", hint="make it before them")
            length = (Num(args["size"]).max(0) * args["dtype"].size).ceil_div(BLOCK_BYTES) * BLOCK_BYTES
            tops.append(latest(tops, limit) - length)
            values = auto_tensor(**{**args, "address": tops[-1].value})
        else:
            return auto_tensor(**{**args, "address": num(addresses[op]).value}) if op in addresses else None
        if tops and ends:
            top, end = latest(tops, room), latest(ends, 0)
            demand(end <= top, "ub-overflow", _COLLIDE, end + room - top, room, hint="use smaller tiles")
        return values

    return rewrite(kernel, place)
