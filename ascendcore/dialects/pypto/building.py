"""What both front ends share: the scope of a build, the passes after it, and the memory for temporaries."""

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from ascendcore import runtime, scalars
from ascendcore.backend import Buffer, StandIn
from ascendcore.backend.buffers import as_buffer
from ascendcore.diagnostics import Refusal
from ascendcore.dialects.pypto import device_rules, options
from ascendcore.dialects.pypto.scope import SCOPE, Scope
from ascendcore.ir import Kernel, Number
from ascendcore.launcher import Built
from ascendcore.passes.tensors import Arena, lower_tensors

_MAX_KEPT_BYTES = 64 << 20

_kept = threading.local()
"""The buffers of earlier launches, since fresh pages cost as much as a small launch."""


@contextlib.contextmanager
def building(scope: Scope, settings: Mapping[str, Any]) -> Iterator[None]:
    with options.options(**settings):
        token = SCOPE.set(scope)
        try:
            yield
        finally:
            SCOPE.reset(token)
            for undo in scope.on_exit:
                undo()


def described(graph: Kernel, scope: Scope) -> Kernel:
    """`graph`, with the settings that are in force at its end and the faults that were found in them."""
    told = {note.text for note in graph.notes}
    unknown = (note for note in device_rules.unknown_options(graph.location) if note.text not in told)
    settings = options.get_group("codegen_options") | {"dynamic": bool(scope.has_loops or scope.axes)}
    return attrs.evolve(graph, options=settings, notes=(*unknown, *graph.notes))


def lowered(graph: Kernel) -> Built:
    kernel, arenas = lower_tensors(graph)
    assert kernel.graph
    kernel = attrs.evolve(kernel, notes=(*kernel.notes, *device_rules.dataflow_faults(kernel.graph)))
    return Built(kernel, functools.partial(_temporaries, arenas) if arenas else None)


def _temporaries(arenas: Sequence[Arena], passed: Sequence[Any]) -> list[Buffer]:
    counts = [scalars.compute(arena.count, lambda param: passed[param.key]) for arena in arenas]  # type: ignore[call-overload]
    model = next((each.owner for each in passed if isinstance(each, Buffer) and not each.has_memory), None)
    if model is not None:
        return [
            _buffer(arena, _without_memory(arena, count, model)) for arena, count in zip(arenas, counts, strict=True)
        ]
    # A graph that is being captured keeps its launches, and any thread may replay them.
    kept: dict[object, Buffer] = vars(_kept) if runtime.deferred.get() is None else {}  # type: ignore[assignment]
    buffers = []
    for number, (arena, count) in enumerate(zip(arenas, counts, strict=True)):
        found = kept.get(key := f"{number} {arena.dtype}")
        buffers.append(found if found and found.stop >= count else _allocated(arena, count))
        kept[key] = buffers[-1]
    if sum(len(buffer.bytes) for buffer in kept.values()) > _MAX_KEPT_BYTES:
        kept.clear()
    return buffers


def _allocated(arena: Arena, count: int) -> Buffer:
    try:
        return _buffer(arena, np.zeros(count, arena.dtype.numpy))
    except (MemoryError, ValueError):
        text = f"there is no memory for the {count * arena.dtype.size} bytes of this launch's temporary tensors"
        raise Refusal(text, code="unsupported", hint="work on views, in a pypto.loop") from None


def _without_memory(arena: Arena, count: Number, model: object) -> object:
    """A tensor of the same kind as `model`, which is an argument that has no memory."""
    if isinstance(model, StandIn):
        return model.new_empty(count, arena.dtype.name)  # type: ignore[arg-type]
    torch = sys.modules["torch"]
    return torch.empty(count, dtype=getattr(torch, arena.dtype.name), device="meta")


def _buffer(arena: Arena, array: object) -> Buffer:
    buffer = as_buffer(arena.name, array)
    assert buffer
    buffer.is_temporary = True
    return buffer
