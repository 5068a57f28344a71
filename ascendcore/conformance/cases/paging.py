from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case, Memory
from ascendcore.conformance.cases import Cases, index, indices
from ascendcore.ir import Shape, Value

_SOURCE = np.arange(1, 65, dtype=np.int32).reshape(4, 16)
_BLOCK, _BATCH_ROWS = 3, 2


def _update(mode: str, extents: Shape, cache: Value, source: Value, slots: Value) -> None:
    zero, (rows, columns, batch_rows) = index(0), indices(*_SOURCE.shape, _BATCH_ROWS)
    operands = (cache, zero, indices(*extents), source, zero, slots, zero, rows, columns, batch_rows)
    ops.index_out_cast(mode, _BLOCK, *operands, _SOURCE.shape, (2, 2))


def index_out_cast() -> Cases:
    for mode, extents, slots in (
        ("PA_BSND", (6, 16), [4, -1, 1, 4]),
        ("PA_BSND", (2, 3, 1, 16), [5, 0, 6, 2]),
        ("PA_BNSD", (2, 1, 3, 16), [2, 0, -1, 1]),
        ("PA_NZ", (6, 16), [4, -1, 0, 2]),
    ):
        rows = np.zeros((6, 16), np.int32)
        for row, slot in enumerate(slots):
            if 0 <= slot < len(rows):
                rows[slot + row // _BATCH_ROWS * 3 * (mode == "PA_BNSD")] = _SOURCE[row]
        after = rows.reshape(2, _BLOCK, 2, 8).swapaxes(1, 2).reshape(6, 16) if mode == "PA_NZ" else rows
        inputs = (Memory(rows * 0, after), Memory(_SOURCE), Memory(np.array(slots)))
        fault = "out-of-bounds" if len(rows) in slots else None
        yield Case(f"{mode} {extents}", partial(_update, mode, extents), inputs, fault=fault)
