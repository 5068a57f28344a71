from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case, Memory
from ascendcore.conformance.cases import Cases, in_numpy, index
from ascendcore.conformance.samples import small_values
from ascendcore.ir import Value, dtypes
from ascendcore.ops.atomics import ATOMICS

_PLACES = np.array([2, 0, 2, 3, 2, 0, 1, 3])
_LIVE = np.arange(8) != 4


def _count(counter: Value) -> None:
    ops.atomic("add", counter, index(0), ops.program_id(0))


def atomic() -> Cases:
    for fn, kinds in ATOMICS.items():
        for dtype in (dtypes.int8, dtypes.uint64, dtypes.float16, dtypes.float32):
            if dtype.kind in kinds:
                before, tile = small_values(dtype, (4,)), small_values(dtype, (8,), seed=1)
                tile[1] = np.nan if dtype.is_float else dtype.max
                after, old = before.copy(), np.zeros_like(tile)
                for lane in np.flatnonzero(_LIVE):
                    old[lane] = after[_PLACES[lane]]
                    after[_PLACES[lane]] = in_numpy(fn)(old[lane], tile[lane])
                inputs = (Memory(before, after), _PLACES, tile, _LIVE)
                yield Case(f"{fn} {dtype}", partial(ops.atomic, fn), inputs, old, ulps=0)
    outside = (Memory(np.array([5]), np.array([7])), np.array([0, 1]), np.array([2, 3]))
    yield Case("outside", partial(ops.atomic, "add"), outside, np.array([5, 0]), fault="out-of-bounds")
    counter = Memory(np.zeros(1, np.int32), np.array([sum(range(300))], np.int32))
    yield Case("many programs", _count, [counter], grid=(300, 1, 1))


def atomic_cas() -> Cases:
    for dtype in (np.int16, np.uint32, np.int64, np.float32):
        before, wanted, tile, old, after = (
            np.array(each, dtype) for each in ([1, 2], [1, 1, 7, 3], [7, 8, 9, 4], [1, 7, 7, 2], [9, 2])
        )
        yield Case(
            before.dtype.name, ops.atomic_cas, [Memory(before, after), np.array([0, 0, 0, 1]), wanted, tile], old
        )
    before, wanted, after = (np.array(each, np.float32) for each in ([0.0, np.nan], [-0.0, np.nan], [0.0, 1]))
    inputs = (Memory(before, after), np.arange(2), wanted, np.ones(2, np.float32))
    yield Case("floats go by their bits", ops.atomic_cas, inputs, before)
