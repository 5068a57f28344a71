from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case, Memory
from ascendcore.conformance.cases import Cases, index, indices
from ascendcore.ir import Runs, TileType, Value, Values, dtypes, region

_SLOTS, _LENGTH = 3, 20


def _squares(bounds: tuple[int, int, int], out: Value, private: Value) -> None:
    """Each trip passes its square through the element of its slot, and clears that again."""

    def trip(i: Value, slot: Value) -> Values:
        ops.store(private, slot, ops.binary("mul", i, i))
        ops.store(out, i, ops.load(private, slot))
        ops.store(private, slot, index(0))
        return ()

    body = region(trip, *[TileType(dtypes.int64)] * 2, runs=Runs.REPEATEDLY)
    start, stop, step = indices(*bounds)
    ops.parallel_loop(start, stop, step, _SLOTS, True, body)


def parallel_loop() -> Cases:
    for bounds in (0, _LENGTH, 1), (17, 2, -4), (5, 5, 1):
        before, trips = np.full(_LENGTH, -1, np.int64), np.arange(*bounds)
        after = before.copy()
        after[trips] = trips**2
        yield Case(f"range{bounds}", partial(_squares, bounds), (Memory(before, after), Memory(before[:_SLOTS] * 0)))
