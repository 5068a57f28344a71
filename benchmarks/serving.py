"""Kernels of the kinds that inference servers have, timed as those of speed.py are.

ascendcore run --backend cpp benchmarks/serving.py --against torch
"""

import numpy as np
import timing
import torch
import triton
import triton.language as tl
from torch.nn import functional


def arrays(*tensors):
    """NumPy's side of a 16-bit kernel starts from float32."""
    return [(tensor.float() if tensor.is_floating_point() else tensor).numpy() for tensor in tensors]


@triton.jit
def add_norm_kernel(x, residual, weight, out, added, rows, n, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    w = tl.load(weight + col, mask=col < n).to(tl.float32)
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        at = row * n + col
        v = tl.load(x + at, mask=col < n, other=0.0) + tl.load(residual + at, mask=col < n, other=0.0)
        tl.store(added + at, v, mask=col < n)
        v = v.to(tl.float32)
        tl.store(out + at, v * tl.rsqrt(tl.sum(v * v) / n + 1e-6) * w, mask=col < n)


def add_norm(shrink):
    x, residual, out, added = (torch.randn(512 // shrink, 3584).bfloat16() for _ in range(4))
    weight = torch.randn(3584).bfloat16()
    a, b, w = arrays(x, residual, weight)

    def with_numpy():
        v = a + b
        return v / np.sqrt((v * v).mean(1, keepdims=True) + 1e-6) * w

    return (
        lambda: add_norm_kernel[(40,)](x, residual, weight, out, added, len(x), 3584, BLOCK=4096),
        out,
        lambda: functional.rms_norm(x + residual, (3584,), weight, 1e-6),
        with_numpy,
    )


@triton.jit
def rotary_kernel(x, table, positions, out, H: tl.constexpr, D: tl.constexpr):
    token, pair = tl.program_id(0), tl.arange(0, D // 2)
    angles = table + tl.load(positions + token) * D + pair
    cos, sin = tl.load(angles)[None, :], tl.load(angles + D // 2)[None, :]
    at = token * H * D + tl.arange(0, H)[:, None] * D + 2 * pair[None, :]
    even, odd = tl.load(x + at).to(tl.float32), tl.load(x + at + 1).to(tl.float32)
    tl.store(out + at, even * cos - odd * sin)
    tl.store(out + at + 1, odd * cos + even * sin)


def rotary(shrink):
    """Interleaved pairs."""
    x, table = torch.randn(1024 // shrink, 16, 128).half(), torch.randn(4096, 128)
    positions, out = torch.randint(0, 4096, (len(x),)), torch.empty_like(x)

    def rotate(x, table, positions, stack):
        angles = table[positions][:, None]
        cos, sin, even, odd = angles[..., :64], angles[..., 64:], x[..., ::2], x[..., 1::2]
        return stack((even * cos - odd * sin, odd * cos + even * sin), -1).reshape(x.shape)

    given = arrays(x, table, positions)
    return (
        lambda: rotary_kernel[(len(x),)](x, table, positions, out, H=16, D=128),
        out,
        lambda: rotate(x, table, positions, torch.stack).half(),
        lambda: rotate(*given, np.stack),
    )


@triton.jit
def cache_kernel(keys, slots, cache, heads, size, block, BLOCK: tl.constexpr):
    token, i = tl.program_id(0), tl.arange(0, BLOCK)
    slot = tl.load(slots + token)
    if slot >= 0:
        at = ((slot // block * heads + i // size) * block + slot % block) * size + i % size
        tl.store(cache + at, tl.load(keys + token * heads * size + i, mask=i < heads * size), mask=i < heads * size)


def cache_write(shrink):
    """A token's heads go to a cache that is laid out as [blocks, heads, block, size]."""
    keys, slots = torch.randn(4096 // shrink, 8, 96).half(), torch.randperm(8192)[: 4096 // shrink]
    cache, other = (torch.zeros(512, 8, 16, 96).half() for _ in range(2))

    def write(cache, keys, slots):
        cache[slots // 16, :, slots % 16] = keys
        return cache

    return (
        lambda: cache_kernel[(len(keys),)](keys, slots, cache, 8, 96, 16, BLOCK=1024),
        cache,
        lambda: write(other, keys, slots),
        lambda: write(other.numpy(), keys.numpy(), slots.numpy()),
    )


@triton.jit
def decode_kernel(q, keys, values, table, lengths, out, pages, H: tl.constexpr, D: tl.constexpr, B: tl.constexpr):
    request, head, d = tl.program_id(0), tl.program_id(1), tl.arange(0, D)
    query = tl.load(q + (request * H + head) * D + d).to(tl.float32) * D**-0.5
    length, peak, total, acc = tl.load(lengths + request), -float("inf"), 0.0, tl.zeros((D,), tl.float32)
    for start in range(0, length, B):
        token = start + tl.arange(0, B)
        live = token < length
        slot = tl.load(table + request * pages + token // 16, mask=live, other=0) * 16 + token % 16
        at = (slot[:, None] * H + head) * D + d[None, :]
        score = tl.sum(query[None, :] * tl.load(keys + at, mask=live[:, None], other=0.0).to(tl.float32), 1)
        score = tl.where(live, score, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(score))
        p, fade = tl.exp(score - new_peak), tl.exp(peak - new_peak)
        acc = acc * fade + tl.sum(p[:, None] * tl.load(values + at, mask=live[:, None], other=0.0).to(tl.float32), 0)
        total, peak = total * fade + tl.sum(p), new_peak
    tl.store(out + (request * H + head) * D + d, acc / total)


def paged_decode(shrink):
    requests, length = max(1, 16 // shrink), 500
    q, out = (torch.randn(requests, 4, 128).half() for _ in range(2))
    keys, values = (torch.randn(requests * 32, 16, 4, 128).half() for _ in range(2))
    table, lengths = torch.randperm(requests * 32).view(-1, 32).int(), torch.full((requests,), length).int()

    def with_torch():
        k, v = (each[table].flatten(1, 2)[:, :length].transpose(1, 2) for each in (keys, values))
        return functional.scaled_dot_product_attention(q[:, :, None], k, v)[:, :, 0]

    def with_numpy(query, *pages):
        k, v = (each[table.numpy()].reshape(requests, -1, 4, 128)[:, :length].swapaxes(1, 2) for each in pages)
        score = (k @ query[..., None]).swapaxes(2, 3) * 128**-0.5
        p = np.exp(score - score.max(3, keepdims=True))
        return (p @ v / p.sum(3, keepdims=True))[:, :, 0]

    given = arrays(q, keys, values)
    return (
        lambda: decode_kernel[(requests, 4)](q, keys, values, table, lengths, out, 32, H=4, D=128, B=64),
        out,
        with_torch,
        lambda: with_numpy(*given),
    )


@triton.jit
def gating_kernel(logits, weights, ids, E: tl.constexpr, K: tl.constexpr):
    token, expert = tl.program_id(0), tl.arange(0, E)
    p = tl.softmax(tl.load(logits + token * E + expert))
    for k in tl.static_range(K):
        best, which = tl.max(p, 0, return_indices=True)
        tl.store(weights + token * K + k, best)
        tl.store(ids + token * K + k, which)
        p = tl.where(expert == which, -1.0, p)


def top_k_gating(shrink):
    logits = torch.randn(8192 // shrink, 128)
    weights, ids = torch.empty(len(logits), 8), torch.empty(len(logits), 8, dtype=torch.int32)

    def with_numpy():
        e = np.exp(logits.numpy())
        return -np.sort(-e, 1)[:, :8] / e.sum(1, keepdims=True)

    return (
        lambda: gating_kernel[(len(logits),)](logits, weights, ids, E=128, K=8),
        weights,
        lambda: logits.softmax(1).topk(8).values,
        with_numpy,
    )


@triton.jit
def quantise_kernel(x, out, scales, n, BLOCK: tl.constexpr):
    row, col = tl.program_id(0), tl.arange(0, BLOCK)
    v = tl.load(x + row * n + col, mask=col < n, other=0.0).to(tl.float32)
    scale = tl.max(tl.abs(v)) / 127
    tl.store(scales + row, scale)
    tl.store(out + row * n + col, tl.clamp(tl.math.floor(v / scale + 0.5), -128, 127).to(tl.int8), mask=col < n)


def quantise(shrink):
    x = torch.randn(1024 // shrink, 3072).bfloat16()
    out, scales, (given,) = torch.empty_like(x, dtype=torch.int8), torch.empty(len(x)), arrays(x)

    def with_torch():
        v = x.float()
        return (v / (v.abs().amax(1, keepdim=True) / 127) + 0.5).floor().to(torch.int8)

    return (
        lambda: quantise_kernel[(len(x),)](x, out, scales, 3072, BLOCK=4096),
        out,
        with_torch,
        lambda: np.floor(given / (np.abs(given).max(1, keepdims=True) / 127) + 0.5).astype("i1"),
    )


@triton.jit
def int8_kernel(a, b, scales, out, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m, n = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    acc = tl.zeros((BM, BN), tl.int32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        left = tl.load(a + m[:, None] * K + k[None, :], mask=m[:, None] < M, other=0)
        acc += tl.dot(left, tl.load(b + k[:, None] * N + n[None, :]))
    result = acc.to(tl.float32) * tl.load(scales + n)[None, :]
    tl.store(out + m[:, None] * N + n[None, :], result, mask=m[:, None] < M)


def int8_linear(shrink):
    m, n, k = 256 // shrink, 1024, 1024
    a, b = (torch.randint(-128, 128, shape, dtype=torch.int8) for shape in ((m, k), (k, n)))
    scales, out = torch.rand(n), torch.empty(m, n)
    left, right = arrays(a.float(), b.float())
    return (
        lambda: int8_kernel[(triton.cdiv(m, 64), n // 128)](a, b, scales, out, m, n, k, BM=64, BN=128, BK=128),
        out,
        lambda: torch._int_mm(a, b) * scales,
        lambda: left @ right * scales.numpy(),
    )


@triton.jit
def bitmask_kernel(logits, words, out, n, BLOCK: tl.constexpr):
    row, col = tl.program_id(1), tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    word = tl.load(words + row * (n // 32) + col // 32, mask=col < n)
    x = tl.load(logits + row * n + col, mask=col < n)
    tl.store(out + row * n + col, tl.where(word >> col % 32 & 1 == 1, x, -100.0), mask=col < n)


def token_bitmask(shrink):
    logits = torch.randn(64 // shrink, 32000)
    words, out = torch.randint(0, 2**31, (len(logits), 1000), dtype=torch.int32), torch.empty_like(logits)
    shifts = torch.arange(32, dtype=torch.int32)

    def masked(logits, words, shifts, where):
        return where((words[..., None] >> shifts & 1).reshape(logits.shape) == 1, logits, -100.0)

    return (
        lambda: bitmask_kernel[(8, len(logits))](logits, words, out, 32000, BLOCK=4096),
        out,
        lambda: masked(logits, words, shifts, torch.where),
        lambda: masked(*arrays(logits, words, shifts), np.where),
    )


@triton.jit
def scale_kernel(x, scales, out, size, channels, plane, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    within, rest = i % plane, i // plane
    channel, image = rest % channels, rest // channels
    at = (image * channels + channel) * plane + within
    tl.store(out + at, tl.load(x + at, mask=i < size) * tl.load(scales + channel, mask=i < size), mask=i < size)


def channel_scale(shrink):
    """Every address comes from a flat index of 64 bits."""
    x, scales = torch.randn(64 // shrink, 48, 784), torch.randn(48, 1)
    out, other = torch.empty_like(x), torch.empty_like(x)
    return (
        lambda: scale_kernel[(triton.cdiv(x.numel(), 1024),)](x, scales, out, x.numel(), 48, 784, BLOCK=1024),
        out,
        lambda: torch.mul(x, scales, out=other),
        lambda: x.numpy() * scales.numpy(),
    )


@triton.jit
def combine_kernel(outputs, places, weights, out, n, K: tl.constexpr, BLOCK: tl.constexpr):
    token, col = tl.program_id(0), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float32)
    for k in range(K):
        row = tl.load(outputs + tl.load(places + token * K + k) * n + col, mask=col < n, other=0.0)
        total += row.to(tl.float32) * tl.load(weights + token * K + k)
    tl.store(out + token * n + col, total, mask=col < n)


def expert_combine(shrink):
    tokens = 512 // shrink
    outputs, places = torch.randn(tokens * 4, 2048).half(), torch.randperm(tokens * 4).view(-1, 4)
    weights, out = torch.rand(tokens, 4), torch.empty(tokens, 2048).half()
    (given,) = arrays(outputs)
    return (
        lambda: combine_kernel[(tokens, 2)](outputs, places, weights, out, 2048, K=4, BLOCK=1024),
        out,
        lambda: (outputs[places] * weights[..., None]).sum(1).half(),
        lambda: (given[places.numpy()] * weights.numpy()[..., None]).sum(1),
    )


@triton.jit
def complex_kernel(a, b, out, n, BLOCK: tl.constexpr):
    real = 2 * (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
    live = real < 2 * n
    p, q = tl.load(a + real, mask=live), tl.load(a + real + 1, mask=live)
    r, s = tl.load(b + real, mask=live), tl.load(b + real + 1, mask=live)
    tl.store(out + real, p * r - q * s, mask=live)
    tl.store(out + real + 1, p * s + q * r, mask=live)


def complex_product(shrink):
    n = 1_000_000 // shrink
    a, b, out, other = (torch.randn(2 * n) for _ in range(4))
    x, y, product = (each.view(torch.complex64) for each in (a, b, other))
    return (
        lambda: complex_kernel[(triton.cdiv(n, 1024),)](a, b, out, n, BLOCK=1024),
        out,
        lambda: torch.mul(x, y, out=product).view(torch.float32),
        lambda: (x.numpy() * y.numpy()).view("f4"),
    )


@triton.jit
def mean_kernel(x, out, size, tokens, D: tl.constexpr, BX: tl.constexpr, BT: tl.constexpr):
    i = tl.program_id(0) * BX + tl.arange(0, BX)[:, None]
    total = tl.zeros((BX, BT), tl.float32)
    for start in range(0, tokens, BT):
        token = start + tl.arange(0, BT)[None, :]
        live = (token < tokens) & (i < size)
        total = tl.where(live, total + tl.load(x + i % D + D * token + D * tokens * (i // D), live, 0.0), total)
    tl.store(out + i, tl.sum(total, 1)[:, None] / tokens, i < size)


def token_mean(shrink):
    """As a generated reduction over a middle axis is written: its tile lies transposed."""
    x = torch.randn(max(32 // shrink, 1), 197, 768)
    out = torch.empty(len(x), 768)
    return (
        lambda: mean_kernel[(out.numel() // 64,)](x, out, out.numel(), 197, D=768, BX=64, BT=32),
        out,
        lambda: x.mean(1),
        lambda: x.numpy().mean(1),
    )


@triton.jit
def segment_kernel(scores, owners, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_max(out + tl.load(owners + i, mask=i < n, other=0), tl.load(scores + i, mask=i < n), mask=i < n)


def segment_max(shrink):
    n = 500_000 // shrink
    scores, owners, out = torch.rand(n), torch.randint(0, 8192, (n,)), torch.empty(8192)

    def with_numpy():
        np.maximum.at(peaks := np.zeros(8192, "f4"), owners.numpy(), scores.numpy())
        return peaks

    return (
        lambda: segment_kernel[(triton.cdiv(n, 1024),)](scores, owners, out.zero_(), n, BLOCK=1024),
        out,
        lambda: torch.zeros(8192).scatter_reduce_(0, owners, scores, "amax"),
        with_numpy,
    )


WORKLOADS = [
    *(add_norm, rotary, cache_write, paged_decode, top_k_gating, quantise, int8_linear, token_bitmask),
    *(channel_scale, expert_combine, complex_product, token_mean, segment_max),
]

if __name__ == "__main__":
    timing.main(WORKLOADS)
