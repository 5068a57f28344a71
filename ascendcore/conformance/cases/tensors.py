"""The extents are run-time values, and no multiple of any tile."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pypto

from ascendcore import ops
from ascendcore.conformance.case import Array, Case, Memory, Scenario
from ascendcore.conformance.cases import Cases, in_numpy, index, indices
from ascendcore.conformance.samples import small_values
from ascendcore.ir import Runs, TileType, Value, Values, dtypes, region

_ROWS: Any = pypto.Tensor([pypto.DYNAMIC, 70], pypto.DT_FP32)
_HALVES: Any = pypto.Tensor([pypto.DYNAMIC, 300], pypto.DT_FP16)
_ANY: Any = pypto.Tensor()


def _called(kernel: Any, out: Array, *inputs: Array) -> Array:
    """A copy of `out`, after a call with it first."""
    copy = out.copy()
    kernel(copy, *inputs)
    return copy


@pypto.frontend.jit
def _scale_in_blocks(out: _ROWS, x: _ROWS, scale: _ANY):
    pypto.set_vec_tile_shapes(4, 8)
    for block in pypto.loop((x.shape[0] + 3) // 4):
        pypto.assemble(pypto.view(x, [4, 70], [block * 4, 0]) * scale + 1.0, [block * 4, 0], out)


def tensor_view() -> Cases:
    scale = small_values(dtypes.float32, (1, 70), seed=1)
    for rows in (1, 10):
        x = small_values(dtypes.float32, (rows, 70))
        yield Scenario(f"{rows} rows", partial(_called, _scale_in_blocks, x, x, scale), x * scale + 1)


def _over_positions(x: Value, body: Callable[[Value, Value], Values]) -> Any:
    """The extents, the likely extents and the region for 5 rows of 70. `body` gets each offset and element."""

    def at(row: Value, column: Value) -> Values:
        offset = ops.apply("add", ops.apply("mul", row, 70), column)
        return body(offset, ops.load(x, offset))

    return indices(5, 70), (0, 64), region(at, *[TileType(dtypes.int64)] * 2, runs=Runs.REPEATEDLY)


def _reverse(x: Value, out: Value) -> None:
    ops.each_element(*_over_positions(x, lambda at, value: ops.store(out, ops.apply("sub", 349, at), value) or ()))


def each_element() -> Cases:
    x = small_values(dtypes.float32, (350,))
    yield Case("a reversal", _reverse, (Memory(x), Memory(x, x[::-1].copy())))


def _reduce(fn: str, axis: int, x: Value, out: Value) -> None:
    extents, expected, element = _over_positions(x, lambda _, value: (value,))
    ops.reduce_elements(fn, axis, extents, expected, element, out, index(0), indices(1, 1))


def reduce_elements() -> Cases:
    x = small_values(dtypes.float32, (5, 70)) - 9
    for fn, axis in ("add", 0), ("max", 1):
        expected = in_numpy(fn).reduce(x, axis)
        yield Case(f"{fn} along {axis}", partial(_reduce, fn, axis), (Memory(x), Memory(expected * 0, expected)))


@pypto.frontend.jit
def _product(out: _ROWS, a: _HALVES, b: _ANY):
    pypto.set_cube_tile_shapes([16, 16], [16, 16], [16, 16])
    out.move(pypto.matmul(a, b, pypto.DT_FP32, b_trans=True))


def multiply_tensors() -> Cases:
    b = small_values(dtypes.float16, (70, 300), seed=1)
    for rows in (1, 131):
        a = small_values(dtypes.float16, (rows, 300))
        expected = a.astype(np.float32) @ b.T.astype(np.float32)
        yield Scenario(f"{rows} rows", partial(_called, _product, np.ones_like(expected), a, b), expected, ulps=0)
