"""PyPTO kernels, whose extents are run-time values and no multiple of any tile."""

from functools import partial
from typing import Any

import numpy as np
import pypto

from ascendcore.conformance.case import Array, Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.samples import small_values
from ascendcore.ir import dtypes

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


def each_element() -> Cases:
    scale = small_values(dtypes.float32, (1, 70), seed=1)
    for rows in (1, 10):
        x = small_values(dtypes.float32, (rows, 70))
        yield Scenario(f"{rows} rows", partial(_called, _scale_in_blocks, x, x, scale), x * scale + 1)


@pypto.frontend.jit
def _sum_less_greatest(out: _ROWS, x: _ROWS):
    pypto.set_vec_tile_shapes(4, 8)
    out.move(pypto.sum(x, 0, keepdim=True) - pypto.amax(x - 9.0, 1, keepdim=True))


def reduce_elements() -> Cases:
    for rows in (3, 300):
        x = small_values(dtypes.float32, (rows, 70))
        expected = x.sum(0) - (x - 9).max(1, keepdims=True)
        yield Scenario(f"{rows} rows", partial(_called, _sum_less_greatest, x, x), expected, ulps=0)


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
