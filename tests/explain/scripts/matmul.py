"""The tiles of `c` are placed 48 columns apart, though they are 64 wide."""

import numpy as np
import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, n, depth, BLOCK: tl.constexpr):
    lane = tl.arange(0, BLOCK)
    rows = tl.program_id(0) * BLOCK + lane[:, None]
    columns = tl.program_id(1) * BLOCK + lane[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, depth, BLOCK):
        left = tl.load(a + rows * depth + k + lane[None, :])
        right = tl.load(b + (k + lane[:, None]) * n + columns)
        total += tl.dot(left, right)
    places = tl.program_id(1) * 48 + lane[None, :]
    tl.store(c + rows * n + places, total)


random = np.random.default_rng(0)
a, b = random.random((192, 128), np.float32), random.random((128, 256), np.float32)
matmul[(3, 4)](a, b, np.zeros((192, 256), np.float32), 256, 128, BLOCK=64)
