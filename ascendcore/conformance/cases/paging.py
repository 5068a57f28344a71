from functools import partial
from typing import Any

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case, Memory
from ascendcore.conformance.cases import Cases, by_default, index, indices
from ascendcore.ir import Shape, Value

_SOURCE = np.arange(1, 65, dtype=np.int32).reshape(4, 16)
_BLOCK, _BATCH_ROWS = 3, 2


def _update(mode: str, extents: Shape, used: int, source: Value, slots: Value, cache: Value, *twins: Value) -> None:
    """The op's default makes the same update to the `twins`."""
    zero, sizes = index(0), indices(len(_SOURCE), used, _BATCH_ROWS)
    operands: Any = (zero, indices(*extents), source, zero, slots, zero, *sizes, _SOURCE.shape, (2, 2))
    ops.index_out_cast(mode, _BLOCK, cache, *operands)
    for twin in twins:
        by_default(ops.index_out_cast, mode, _BLOCK, twin, *operands)


def _update_from_itself(cache: Value, slots: Value) -> None:
    _update("PA_BSND", _SOURCE.shape, _SOURCE.shape[1], cache, slots, cache)


def index_out_cast() -> Cases:
    for mode, extents, used, slots in (
        ("PA_BSND", (6, 16), 16, [4, -1, 1, 4]),
        ("PA_BSND", (6, 16), 5, [3, 2, 1, 0]),
        ("PA_BSND", (2, 3, 1, 16), 16, [5, 0, 6, 2]),
        ("PA_BNSD", (2, 1, 3, 16), 16, [2, 0, -1, 1]),
        ("PA_NZ", (6, 16), 16, [4, -1, 0, 2]),
        ("PA_NZ", (6, 16), 8, [5, 5, 3, 1]),
    ):
        rows = np.zeros((6, 16), np.int32)
        for row, slot in enumerate(slots):
            if 0 <= slot < len(rows):
                rows[slot + row // _BATCH_ROWS * 3 * (mode == "PA_BNSD"), :used] = _SOURCE[row, :used]
        after = rows.reshape(2, _BLOCK, 2, 8).swapaxes(1, 2).reshape(6, 16) if mode == "PA_NZ" else rows
        name, build = f"{mode} {extents}, {used} columns", partial(_update, mode, extents, used)
        inputs = (Memory(_SOURCE), Memory(np.array(slots)), Memory(rows * 0, after))
        if len(rows) in slots:
            yield Case(name, build, inputs, fault="out-of-bounds")
        else:
            yield Case(f"{name}, and its default", build, (*inputs, Memory(rows * 0, after)))
    memories = Memory(_SOURCE, _SOURCE[[0, 0, 0, 3]]), Memory(np.array([1, 2, -1, -1], np.int16))
    yield Case("rows that are read after they are written", _update_from_itself, memories)
