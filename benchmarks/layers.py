"""PyPTO kernels of the kinds in its model programs, timed as the kernels of speed.py are.

ascendcore run --backend cpp benchmarks/layers.py --against torch
"""

import numpy as np
import pypto
import timing
import torch

D, HEADS, PAGE = 128, 16, 128
Rows = pypto.Tensor([pypto.DYNAMIC, D], pypto.DT_FP32)
Stack = pypto.Tensor([pypto.DYNAMIC, 4, 4], pypto.DT_FP32)


@pypto.frontend.jit
def decode(q: Rows, k: Rows, v: Rows, table: pypto.Tensor([pypto.DYNAMIC, pypto.DYNAMIC], pypto.DT_INT32), out: Rows):
    for b in pypto.loop(table.shape[0], parallel=True):
        acc = pypto.tensor([HEADS, D], pypto.DT_FP32, "acc")
        top = pypto.tensor([HEADS, 1], pypto.DT_FP32, "top")
        total = pypto.tensor([HEADS, 1], pypto.DT_FP32, "total")
        for j in pypto.loop(table.shape[1], unroll_list=[4, 1]):
            pypto.set_vec_tile_shapes(16, 128)
            pypto.set_cube_tile_shapes([16, 16], [128, 128], [128, 128])
            keys, values = (pypto.view(cache, [PAGE, D], [table[b, j] * PAGE, 0]) for cache in (k, v))
            score = pypto.matmul(pypto.view(q, [HEADS, D], [b * HEADS, 0]), keys, pypto.DT_FP32, b_trans=True) * D**-0.5
            peak = pypto.amax(score, -1, keepdim=True)
            if pypto.is_loop_begin(j):
                p = pypto.exp(score - peak)
                acc[:] = pypto.matmul(p, values, pypto.DT_FP32)
                total[:] = pypto.sum(p, -1, keepdim=True)
                top[:] = peak
            else:
                higher = pypto.maximum(top, peak)
                p, fade = pypto.exp(score - higher), pypto.exp(top - higher)
                acc[:] = acc * fade + pypto.matmul(p, values, pypto.DT_FP32)
                total[:] = total * fade + pypto.sum(p, -1, keepdim=True)
                top[:] = higher
            if pypto.is_loop_end(j):
                pypto.assemble(acc / total, [b * HEADS, 0], out)


def paged_attention(shrink):
    batch, pages = max(1, 16 // shrink), 16
    q, k, v = torch.randn(batch * HEADS, D), torch.randn(batch * pages * PAGE, D), torch.randn(batch * pages * PAGE, D)
    table, out = torch.arange(batch * pages, dtype=torch.int32).view(batch, pages), torch.empty_like(q)
    q3, k3, v3 = (each.view(batch, -1, D) for each in (q, k, v))

    def with_numpy():
        score = q3.numpy() @ k3.numpy().transpose(0, 2, 1) * D**-0.5
        p = np.exp(score - score.max(2, keepdims=True))
        return (p @ v3.numpy() / p.sum(2, keepdims=True)).reshape(-1, D)

    return (
        lambda: decode(q, k, v, table, out),
        out,
        lambda: (torch.softmax(q3 @ k3.mT * D**-0.5, 2) @ v3).view(-1, D),
        with_numpy,
    )


@pypto.frontend.jit
def balance(x: Stack, out: Stack):
    for i, count in pypto.loop_unroll(0, x.shape[0], 1, unroll_list=[256, 64, 16, 4, 1]):
        pypto.set_vec_tile_shapes(16, 4, 8)
        m = pypto.view(x, [count, 4, 4], [i, 0, 0])
        for _ in range(5):
            m = m / (pypto.sum(m, 2, True) + 1e-6)
            m = m / (pypto.sum(m, 1, True) + 1e-6)
        pypto.assemble(m, [i, 0, 0], out)


def sinkhorn(shrink):
    x = torch.rand(20000 // shrink, 4, 4) + 1
    out = torch.empty_like(x)

    def balanced(m):
        for _ in range(5):
            m = m / (m.sum(2)[:, :, None] + 1e-6)
            m = m / (m.sum(1)[:, None, :] + 1e-6)
        return m

    return lambda: balance(x, out), out, lambda: balanced(x), lambda: balanced(x.numpy())


@pypto.frontend.jit
def feed_forward(
    x: pypto.Tensor([pypto.DYNAMIC, 512], pypto.DT_FP32),
    gate: pypto.Tensor(),
    up: pypto.Tensor(),
    down: pypto.Tensor(),
    out: pypto.Tensor([pypto.DYNAMIC, 512], pypto.DT_FP32),
):
    for i in pypto.loop(0, x.shape[0], 64):
        pypto.set_vec_tile_shapes(16, 512)
        pypto.set_cube_tile_shapes([64, 64], [64, 64], [128, 128])
        rows = pypto.view(x, [64, 512], [i, 0])
        rows = rows * pypto.rsqrt(pypto.sum(rows * rows, -1, True) / 512.0 + 1e-6)
        g = pypto.matmul(rows, gate, pypto.DT_FP32)
        pypto.assemble(
            pypto.matmul(g * pypto.sigmoid(g) * pypto.matmul(rows, up, pypto.DT_FP32), down, pypto.DT_FP32), [i, 0], out
        )


def mlp(shrink):
    x, gate, up, down = (
        torch.randn(500 // shrink, 512),
        torch.randn(512, 1024) / 20,
        torch.randn(512, 1024) / 20,
        torch.randn(1024, 512),
    )
    out = torch.empty_like(x)

    def block(x, gate, up, down, exp):
        rows = x / ((x * x).mean(1)[:, None] + 1e-6) ** 0.5
        g = rows @ gate
        return (g / (1 + exp(-g)) * (rows @ up)) @ down

    arrays = x, gate, up, down
    return (
        lambda: feed_forward(*arrays, out),
        out,
        lambda: block(*arrays, torch.exp),
        lambda: block(*(each.numpy() for each in arrays), np.exp),
    )


WORKLOADS = [paged_attention, sinkhorn, mlp]

if __name__ == "__main__":
    timing.main(WORKLOADS)
