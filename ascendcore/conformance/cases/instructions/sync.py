from functools import partial
from typing import Any

import asc
import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case, Memory, Scenario
from ascendcore.conformance.cases import Cases, index
from ascendcore.conformance.cases.instructions import on_cores, tensor_at
from ascendcore.ir import Value
from ascendcore.ops import instructions


def _across_pipes(buffer: Value) -> Value:
    instructions.use_pipe("MTE2")
    ops.store(buffer, index(0), index(7))
    instructions.signal_pipe("MTE2", "V", index(0), True)
    instructions.await_pipe("MTE2", "V", index(0), True)
    instructions.use_pipe("V")
    return ops.load(buffer, index(0))


def use_pipe() -> Cases:
    """Only defaults build the three ops of this case, so no kernel's IR shows them."""
    yield Case("a store, then a load", _across_pipes, [Memory(np.array([0]), np.array([7]))], np.int64(7))


def signal_pipe() -> Cases:
    yield from use_pipe()


def await_pipe() -> Cases:
    yield from use_pipe()


def _read_the_next_core(cells: Any, out: Any) -> None:
    core = asc.get_block_idx()
    tensor_at(cells).set_value(core, core + 1)
    asc.sync_all()
    tensor_at(out).set_value(core, tensor_at(cells).get_value((core + 1) % 4))


def sync_all() -> Cases:
    cells = np.arange(1, 5, dtype=np.int32)
    run = partial(on_cores, 4, _read_the_next_core, cells * 0, cells * 0)
    yield Scenario("four cores", run, [cells, np.roll(cells, -1)])
