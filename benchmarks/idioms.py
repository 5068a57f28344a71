"""Kernels in the other styles that libraries use, timed as those of speed.py are.

ascendcore run --backend cpp benchmarks/idioms.py --against torch
"""

import numpy as np
import timing
import torch
import triton
import triton.language as tl
from torch.nn import functional


def through_float32(function, *tensors):
    """NumPy has no bfloat16 arithmetic, so its side starts from float32."""
    arrays = [tensor.float().numpy() for tensor in tensors]
    return lambda: function(*arrays)


@triton.jit
def layer_norm_kernel(x, weight, bias, out, stride, n, eps, BLOCK: tl.constexpr):
    x += tl.program_id(0) * stride
    out += tl.program_id(0) * stride
    sums = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        col = start + tl.arange(0, BLOCK)
        sums += tl.load(x + col, mask=col < n, other=0.0)
    mean = tl.sum(sums, 0) / n
    squares = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        col = start + tl.arange(0, BLOCK)
        centred = tl.where(col < n, tl.load(x + col, mask=col < n, other=0.0) - mean, 0.0)
        squares += centred * centred
    scale = 1 / tl.sqrt(tl.sum(squares, 0) / n + eps)
    for start in range(0, n, BLOCK):
        col = start + tl.arange(0, BLOCK)
        live = col < n
        y = (tl.load(x + col, mask=live) - mean) * scale
        tl.store(out + col, y * tl.load(weight + col, mask=live) + tl.load(bias + col, mask=live), mask=live)


def layer_norm(shrink):
    """Reductions in a loop over parts of a row."""
    x, weight, bias = torch.randn(1024 // shrink, 3000), torch.randn(3000), torch.randn(3000)
    out = torch.empty_like(x)

    def with_numpy(x, weight, bias):
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * weight + bias

    return (
        lambda: layer_norm_kernel[(len(x),)](x, weight, bias, out, 3000, 3000, 1e-5, BLOCK=512),
        out,
        lambda: functional.layer_norm(x, (3000,), weight, bias),
        through_float32(with_numpy, x, weight, bias),
    )


@triton.jit
def map_kernel(x, y, out, n, FN: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a, b = tl.load(x + i, mask=i < n).to(tl.float32), tl.load(y + i, mask=i < n).to(tl.float32)
    if FN == "swiglu":
        result = a * tl.sigmoid(a) * b
    elif FN == "geglu":
        result = 0.5 * a * (1 + tl.math.tanh(0.7978845608 * (a + 0.044715 * a * a * a))) * b
    elif FN == "gelu":
        result = 0.5 * a * (1 + tl.erf(a * 0.7071067812)) * b
    else:
        result = tl.sin(a) * tl.cos(b)
    tl.store(out + i, result.to(out.dtype.element_ty), mask=i < n)


def mapped(shrink, fn, dtype, with_torch, with_numpy):
    n = 2_000_003 // shrink
    x, y, out = (torch.randn(n).to(dtype) for _ in range(3))
    return (
        lambda: map_kernel[(triton.cdiv(n, 2048),)](x, y, out, n, FN=fn, BLOCK=2048),
        out,
        lambda: with_torch(x, y),
        through_float32(with_numpy, x, y),
    )


def swiglu_bfloat16(shrink):
    return mapped(
        shrink, "swiglu", torch.bfloat16, lambda x, y: functional.silu(x) * y, lambda x, y: x / (1 + np.exp(-x)) * y
    )


def tanh_gelu(x, y):
    return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x))) * y


def geglu_float16(shrink):
    return mapped(shrink, "geglu", torch.float16, lambda x, y: functional.gelu(x, approximate="tanh") * y, tanh_gelu)


def erf_gelu(shrink):
    def with_numpy(x, y):
        """NumPy has no erf. This is formula 7.1.26 of Abramowitz and Stegun."""
        t = 1 / (1 + 0.2316419 * np.abs(x))
        tail = t * (0.2548296 + t * (-0.2844967 + t * (1.4214137 + t * (-1.4531520 + t * 1.0614054))))
        return 0.5 * x * (1 + np.sign(x) * (1 - tail * np.exp(-0.5 * x * x))) * y

    return mapped(shrink, "gelu", torch.float32, lambda x, y: functional.gelu(x) * y, with_numpy)


def sin_cos(shrink):
    return mapped(shrink, "sin", torch.float32, lambda x, y: x.sin() * y.cos(), lambda x, y: np.sin(x) * np.cos(y))


@triton.jit
def cross_entropy_kernel(logits, labels, loss, n, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    label = tl.load(labels + row)
    if label < 0:
        tl.store(loss + row, 0.0)
        return
    peak, total = -float("inf"), 0.0
    for start in range(0, n, BLOCK):
        col = start + tl.arange(0, BLOCK)
        x = tl.load(logits + row * n + col, mask=col < n, other=-float("inf"))
        new_peak = tl.maximum(peak, tl.max(x))
        total = total * tl.exp(peak - new_peak) + tl.sum(tl.exp(x - new_peak))
        peak = new_peak
    tl.store(loss + row, peak + tl.log(total) - tl.load(logits + row * n + label))


def cross_entropy(shrink):
    """An early return, and an online softmax."""
    logits = torch.randn(512 // shrink, 10000)
    labels, loss = torch.randint(0, 10000, (len(logits),)), torch.empty(len(logits))
    labels[::10] = -100

    def with_numpy():
        shifted = logits.numpy() - logits.numpy().max(1, keepdims=True)
        picked = shifted[np.arange(len(logits)), labels.numpy()]
        return np.where(labels.numpy() < 0, 0, np.log(np.exp(shifted).sum(1)) - picked)

    return (
        lambda: cross_entropy_kernel[(len(logits),)](logits, labels, loss, 10000, BLOCK=2048),
        loss,
        lambda: functional.cross_entropy(logits, labels, reduction="none"),
        with_numpy,
    )


@triton.jit
def linear_kernel(x, weight, out, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m, n = tl.program_id(0) * BM, tl.program_id(1) * BN
    left = tl.make_block_ptr(x, (M, K), (K, 1), (m, 0), (BM, BK), (1, 0))
    right = tl.make_block_ptr(weight, (K, N), (1, K), (0, n), (BK, BN), (0, 1))
    acc = tl.zeros((BM, BN), tl.float32)
    for _ in range(0, K, BK):
        acc = tl.dot(tl.load(left, boundary_check=(0, 1)), tl.load(right, boundary_check=(0, 1)), acc)
        left, right = tl.advance(left, (0, BK)), tl.advance(right, (BK, 0))
    target = tl.make_block_ptr(out, (M, N), (N, 1), (m, n), (BM, BN), (1, 0))
    tl.store(target, acc.to(out.dtype.element_ty), boundary_check=(0, 1))


def linear(shrink, dtype):
    """Block pointers, one of them to a transposed matrix."""
    m, n, k = 512 // shrink, 1024, 768
    x, weight, out = torch.randn(m, k).to(dtype), torch.randn(n, k).to(dtype), torch.empty(m, n, dtype=dtype)
    return (
        lambda: linear_kernel[(triton.cdiv(m, 128), n // 128)](x, weight, out, m, n, k, BM=128, BN=128, BK=64),
        out,
        lambda: functional.linear(x, weight),
        through_float32(lambda x, weight: x @ weight.T, x, weight),
    )


def linear_float32(shrink):
    return linear(shrink, torch.float32)


def linear_bfloat16(shrink):
    return linear(shrink, torch.bfloat16)


@triton.jit
def bag_kernel(table, ids, starts, out, D: tl.constexpr):
    bag, col = tl.program_id(0), tl.arange(0, D)
    total = tl.zeros((D,), tl.float32)
    for k in range(tl.load(starts + bag), tl.load(starts + bag + 1)):
        total += tl.load(table + tl.load(ids + k) * D + col)
    tl.store(out + bag * D + col, total)


def embedding_bag(shrink):
    """Loop bounds that are loaded from memory."""
    table, sizes = torch.randn(8000, 128), torch.randint(1, 32, (4096 // shrink,))
    starts = functional.pad(sizes.cumsum(0), (1, 0))
    ids, out = torch.randint(0, 8000, (int(starts[-1]),)), torch.empty(len(sizes), 128)
    return (
        lambda: bag_kernel[(len(sizes),)](table, ids, starts, out, D=128),
        out,
        lambda: functional.embedding_bag(ids, table, starts[:-1], mode="sum"),
        lambda: np.add.reduceat(table.numpy()[ids.numpy()], starts[:-1].numpy()),
    )


@triton.jit
def row_kernel(x, out, n, FN: tl.constexpr, BLOCK: tl.constexpr):
    row, col = tl.program_id(0), tl.arange(0, BLOCK)
    if FN == "cumsum":
        tl.store(out + row * n + col, tl.cumsum(tl.load(x + row * n + col, mask=col < n), 0), mask=col < n)
    else:
        tl.store(out + row, tl.argmax(tl.load(x + row * n + col, mask=col < n, other=-float("inf")), 0))


def cumsum(shrink):
    x, out = torch.randn(2048 // shrink, 1000), torch.empty(2048 // shrink, 1000)
    return (
        lambda: row_kernel[(len(x),)](x, out, 1000, "cumsum", 1024),
        out,
        lambda: x.cumsum(1),
        lambda: x.numpy().cumsum(1),
    )


def argmax(shrink):
    x, out = torch.randn(2048 // shrink, 1000), torch.empty(2048 // shrink, dtype=torch.int32)
    return (
        lambda: row_kernel[(len(x),)](x, out, 1000, "argmax", 1024),
        out,
        lambda: x.argmax(1),
        lambda: x.numpy().argmax(1),
    )


@triton.jit
def column_sum_kernel(x, out, rows, n, BR: tl.constexpr, BC: tl.constexpr):
    col = tl.program_id(0) * BC + tl.arange(0, BC)
    total = tl.zeros((BR, BC), tl.float32)
    for start in range(0, rows, BR):
        row = start + tl.arange(0, BR)
        total += tl.load(x + row[:, None] * n + col[None, :], mask=(row[:, None] < rows) & (col[None, :] < n))
    tl.store(out + col, tl.sum(total, 0), mask=col < n)


def column_sum(shrink):
    x, out = torch.randn(2000 // shrink, 2000), torch.empty(2000)
    return (
        lambda: column_sum_kernel[(triton.cdiv(2000, 128),)](x, out, len(x), 2000, BR=32, BC=128),
        out,
        lambda: x.sum(0),
        lambda: x.numpy().sum(0),
    )


@triton.jit
def transpose_kernel(x, out, rows, n, B: tl.constexpr):
    row, col = tl.program_id(0) * B + tl.arange(0, B), tl.program_id(1) * B + tl.arange(0, B)
    tile = tl.load(x + row[:, None] * n + col[None, :], mask=(row[:, None] < rows) & (col[None, :] < n))
    tl.store(out + col[:, None] * rows + row[None, :], tl.trans(tile), mask=(col[:, None] < n) & (row[None, :] < rows))


def transpose(shrink):
    x, out = torch.randn(2000 // shrink, 1500), torch.empty(1500, 2000 // shrink)
    return (
        lambda: transpose_kernel[(triton.cdiv(len(x), 64), triton.cdiv(1500, 64))](x, out, len(x), 1500, B=64),
        out,
        x.T.contiguous,
        x.numpy().T.copy,
    )


@triton.jit
def bias_kernel(x, bias, out, size, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < size) + tl.load(bias + i % n, mask=i < size), mask=i < size)


def flat_bias(shrink):
    """Coordinates recovered from a flat index, as generated pointwise kernels do."""
    x, bias = torch.randn(2048 // shrink, 1000), torch.randn(1000)
    out = torch.empty_like(x)
    return (
        lambda: bias_kernel[(triton.cdiv(x.numel(), 1024),)](x, bias, out, x.numel(), 1000, BLOCK=1024),
        out,
        lambda: x + bias,
        lambda: x.numpy() + bias.numpy(),
    )


@triton.jit
def index_add_kernel(src, ids, out, D: tl.constexpr):
    row, col = tl.program_id(0), tl.arange(0, D)
    tl.atomic_add(out + tl.load(ids + row) * D + col, tl.load(src + row * D + col))


def index_add(shrink):
    src, ids, out = torch.randn(4096 // shrink, 256), torch.randint(0, 1000, (4096 // shrink,)), torch.empty(1000, 256)

    def with_numpy():
        total = np.zeros((1000, 256), "f4")
        np.add.at(total, ids.numpy(), src.numpy())
        return total

    return (
        lambda: index_add_kernel[(len(src),)](src, ids, out.zero_(), D=256),
        out,
        lambda: torch.zeros(1000, 256).index_add_(0, ids, src),
        with_numpy,
    )


WORKLOADS = [
    *(layer_norm, swiglu_bfloat16, geglu_float16, erf_gelu, sin_cos, cross_entropy, linear_float32, linear_bfloat16),
    *(embedding_bag, cumsum, argmax, column_sum, transpose, flat_bias, index_add),
]

if __name__ == "__main__":
    timing.main(WORKLOADS)
