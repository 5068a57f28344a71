import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case, Memory
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.samples import edge_values, of_kind
from ascendcore.ir import DType, Kind, Number, Value, Values, dtypes

_GRID = (4, 3, 2)


def _constants(numbers: list[Number], dtype: DType) -> Values:
    return tuple(ops.constant(number, dtype) for number in numbers)


def constant() -> Cases:
    for dtype in of_kind(Kind.DATA):
        values = edge_values(dtype)
        values = values[[0, 1, -3, -2, -1, len(values) // 2]] if len(values) > 2 else values
        yield Case(str(dtype), partial(_constants, values.tolist(), dtype), [], list(values))


def iota() -> Cases:
    for extent in (1, 7, 300):
        yield Case(str(extent), partial(ops.iota, extent), [], np.arange(extent, dtype=np.int32))


def _store_by_program(ask: Callable[[int], Value], axis: int, out: Value) -> None:
    place = ops.constant(0, dtypes.int32)
    for each in (2, 1, 0):
        place = ops.apply("add", ops.apply("mul", place, _GRID[each]), ops.program_id(each))
    ops.store(out, ops.cast(place, dtypes.int64), ask(axis))


def program_id() -> Cases:
    for axis, ids in enumerate(np.indices(_GRID, np.int32)):
        out = Memory(np.full(ids.size, -1, np.int32), ids.ravel("F"))
        yield Case(f"axis {axis}", partial(_store_by_program, ops.program_id, axis), [out], grid=_GRID)


def num_programs() -> Cases:
    for axis, extent in enumerate(_GRID):
        out = Memory(*(np.full(math.prod(_GRID), each, np.int32) for each in (-1, extent)))
        yield Case(f"axis {axis}", partial(_store_by_program, ops.num_programs, axis), [out], grid=_GRID)
