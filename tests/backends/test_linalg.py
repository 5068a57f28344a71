import numpy as np
import pytest
import triton
import triton.language as tl

from support import bfloat16, same, tile

pytestmark = pytest.mark.usefixtures("backend")


@triton.jit
def product(a, b, out, B: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    left, right = tl.load(a + tile(B * M, K)), tl.load(b + tile(B * K, N))
    if B > 1:
        left, right = left.reshape(B, M, K), right.reshape(B, K, N)
    tl.store(out + tile(B * M, N), tl.dot(left, right).reshape(B * M, N))


@pytest.mark.parametrize(
    ("dtype", "batch", "m", "n", "k"),
    [
        (np.float32, 1, 1, 1, 1),
        (np.float32, 1, 13, 127, 9),
        (np.float32, 3, 4, 20, 5),
        (np.float16, 1, 16, 16, 300),
        (bfloat16, 1, 7, 3, 64),
        (np.float64, 1, 6, 11, 4),
        (np.int8, 2, 8, 19, 300),
    ],
)
def test_any_shape_and_type(dtype, batch, m, n, k):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-128, 128, (batch, m, k)), rng.integers(-128, 128, (batch, k, n))
    out = np.zeros((batch, m, n), np.int64)
    product[(1,)](a.astype(dtype), b.astype(dtype), out, batch, m, n, k)
    same(out, a @ b)  # small integers make every order of summing exact


@triton.jit
def accumulate(x, out, trips):
    a = tl.load(x + tile(8, 8))
    acc, before = a, a
    for _ in range(trips):
        before = acc
        acc = tl.dot(tl.trans(a), a, acc)
    tl.store(out + tile(8, 8), acc)
    tl.store(out + 64 + tile(8, 8), before)
    tl.store(out + 128 + tile(8, 8), a + tl.dot(a, a.T))


def test_an_accumulator_that_is_still_needed_is_not_overwritten():
    x, out = np.arange(64, dtype=np.float32).reshape(8, 8) % 5, np.zeros((3, 8, 8), np.float32)
    accumulate[(1,)](x, out, 3)
    same(out, [x + 3 * x.T @ x, x + 2 * x.T @ x, x + x @ x.T])


@triton.jit
def scaled_product(a, a_scale, b, b_scale, out):
    left, right = tl.load(a + tile(2, 64)), tl.load(b + tile(64, 3))
    scales = tl.load(a_scale + tile(2, 2)), tl.load(b_scale + tile(3, 2))
    tl.store(out + tile(2, 3), tl.dot_scaled(left, scales[0], "bf16", right, scales[1], "bf16"))


def test_dot_scaled():
    rng = np.random.default_rng(0)
    a, a_scale, b, b_scale = (rng.integers(-3, 4, shape, np.int8) for shape in ((2, 64), (2, 2), (64, 3), (3, 2)))
    out = np.zeros((2, 3), np.float32)
    scaled_product[(1,)](a.astype(bfloat16), a_scale, b.astype(bfloat16), b_scale, out)
    same(out, (a * 2.0 ** a_scale.repeat(32, 1)) @ (b * 2.0 ** b_scale.repeat(32, 1).T))


@triton.jit
def blocked(a, b, out, N: tl.constexpr):
    row, column = tl.program_id(0) * 64, tl.program_id(1) * 64
    columns = column + tl.arange(0, 64)[None, :]
    left = tl.load(a + row * 256 + tile(64, 256))
    right = tl.load(b + tl.arange(0, 256)[:, None] * N + columns)
    total = tl.dot(left, right, tl.full((64, 64), 1.0, tl.float32))
    tl.store(out + (row + tl.arange(0, 64)[:, None]) * N + columns, total)


@pytest.mark.parametrize("equal_corners", [(), (64,), (64, 128)])
def test_programs_that_share_a_right_factor(equal_corners):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-9, 9, (128, 256)).astype(np.float32), rng.integers(-9, 9, (256, 192)).astype(np.float32)
    b[0, ::64] = 1, 2, 3
    b[0, list(equal_corners)] = 1
    out = np.zeros((128, 192), np.float32)
    blocked[(2, 3)](a, b, out, 192)
    same(out, a @ b + 1)
