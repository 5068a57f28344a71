import numpy as np
import pytest
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

from support import bfloat16, same, tile

pytestmark = pytest.mark.usefixtures("backend")


@triton.jit
def both_orders(x, out, N: tl.constexpr):
    rows = tl.load(x + tl.program_id(0) * 3 * N + tile(3, N))
    tl.store(out + tl.program_id(0) * 3 * N + tile(3, N), tl.sort(rows))
    tl.store(out + (2 + tl.program_id(0)) * 3 * N + tile(3, N), al.sort(rows, 1, descending=True))


@pytest.mark.parametrize(
    ("dtype", "n"), [(np.int8, 1), (np.int64, 37), (bfloat16, 6), (np.float32, 64), (np.float16, 5)]
)
def test_any_length(dtype, n):
    x = np.random.default_rng(0).integers(-20, 20, (6, n)).astype(np.float64)
    if not np.issubdtype(dtype, np.integer):
        x[0, :4] = np.nan, np.inf, np.nan, -np.inf
    out = np.zeros((2, 6, n))
    both_orders[(2,)](x.astype(dtype), out, n)
    same(out, [np.sort(x), np.sort(x)[:, ::-1]])
