"""Sorts, scans, conversions, scaled products and the other operations of model kernels, against PyTorch."""

import numpy as np
import pypto
import pytest
import torch
import torch.nn.functional as F

from support import fails

FP32, BF16, INT8, Mode = pypto.DT_FP32, pypto.DT_BF16, pypto.DT_INT8, pypto.CastMode
RANDOM = torch.Generator().manual_seed(0)
X, Y = torch.randn(2, 6, 16, generator=RANDOM)
BYTES = torch.randint(-128, 128, (16, 16), generator=RANDOM, dtype=torch.int8)
PLACES, TOKENS, PAGES = torch.tensor([4, 0, 4]), torch.tensor([[5, 0, 3]]), torch.tensor([[2, 0, 1]])
IMAGE, FILTERS = torch.randn(2, 4, 7, 6, generator=RANDOM), torch.randn(6, 2, 3, 2, generator=RANDOM)
TIES = torch.tensor([[1 + 2**-8, -1 - 2**-8, 1 + 3 * 2**-8, 1 + 2**-10]])


@pypto.frontend.jit
def apply(out, a, b, c, fn):
    out[:] = fn(a, b, c)


def _last_rows(a):
    return pypto.view(a, [4, 16], [4, 0])


def _repacked(a):
    flat = pypto.view(a, [3, 8, 16], [0, 0, 0]).reshape([24, 16], valid_shape=[6, 16])
    return flat[:6] + 1.0


def _rounded(mode, *expected):
    return lambda a, b, c: pypto.cast(a, BF16, mode), torch.tensor([expected]).bfloat16(), TIES


def _convolved(a, b, c):
    extras = {"bias_tensor": c, "relu_type": pypto.ConvReLuType.RELU}
    return pypto.conv(a, b, FP32, [2, 1], [1, 1, 0, 1], [1, 2], groups=2, extend_params=extras)


CASES = {
    "topk": (lambda a, b, c: pypto.topk(a, 3)[0], X.topk(3).values, X),
    "least of the valid": (
        lambda a, b, c: pypto.topk(pypto.view(a, [6, 32], [0, 0]), 2, -1, False)[1],
        X.topk(2, largest=False)[1].int(),
        X,
    ),
    "argsort": (lambda a, b, c: pypto.argsort(a, 0, True), X.half().argsort(dim=0, descending=True).int(), X.half()),
    "argmax": (lambda a, b, c: pypto.argmax(a, 1) - a.argmin(1), (X.argmax(1) - X.argmin(1)).int(), X),
    "cumsum": (lambda a, b, c: pypto.cumsum(a, 0), BYTES.cumsum(0), BYTES.int()),
    "cumprod": (lambda a, b, c: pypto.cumprod(a, 1), X.cumprod(1), X),
    "var": (lambda a, b, c: pypto.var(_last_rows(a), 0), X[4:].var(0), X),
    "a sum of halves": (lambda a, b, c: a.sum(1), X.half().float().sum(1).half(), X.half()),
    "a chain that is rounded once": (
        lambda a, b, c: (a * b - a) * 0.3,
        ((X.half().float() * Y.half() - X.half()) * 0.3).half(),
        X.half(),
        Y.half(),
    ),
    "floor": _rounded(Mode.CAST_FLOOR, 1, -1 - 2**-7, 1 + 2**-7, 1),
    "ceil": _rounded(Mode.CAST_CEIL, 1 + 2**-7, -1, 1 + 2**-6, 1 + 2**-7),
    "half away": _rounded(Mode.CAST_ROUND, 1 + 2**-7, -1 - 2**-7, 1 + 2**-6, 1),
    "odd": _rounded(Mode.CAST_ODD, 1 + 2**-7, -1 - 2**-7, 1 + 2**-7, 1 + 2**-7),
    "narrower view": (lambda a, b, c: pypto.view(a, dtype=INT8), X.view(torch.int8), X),
    "wider view": (lambda a, b, c: pypto.view(a, dtype=pypto.DT_INT32), BYTES.view(torch.int32), BYTES),
    "quantize": (
        lambda a, b, c: pypto.quantize(a, b, INT8, -1),
        (X * Y[:, :1] * 128).round().clamp(-128, 127).char(),
        X,
        Y[:, 0] * 128,
    ),
    "scaled product": (
        lambda a, b, c: pypto.matmul(a, a, pypto.DT_FP16, extend_params={"scale": 0.25}),
        (BYTES.int() @ BYTES.int() / 4).half(),
        BYTES,
    ),
    "a product of another type": (
        lambda a, b, c: pypto.matmul(a, a, BF16),
        (BYTES.float() @ BYTES.float()).bfloat16(),
        BYTES.float(),
    ),
    "a product of both float8": (
        lambda a, b, c: pypto.matmul(a, b, FP32),
        (BYTES // 32).float() @ (BYTES // 32).float(),
        (BYTES // 32).to(torch.float8_e4m3fn),
        (BYTES // 32).to(torch.float8_e5m2),
    ),
    "integer quotients": (
        lambda a, b, c: pypto.floor_div(a, b) + pypto.ceil_div(a, b) + pypto.gcd(a, b),
        BYTES.int() // 6 - (-BYTES.int() // 6) + BYTES.int().gcd(torch.tensor(6)).int(),
        BYTES.int(),
        torch.full((1, 1), 6).int(),
    ),
    "index_add": (
        lambda a, b, c: a.clone().index_add_(0, b, c, alpha=2),
        X.index_add(0, PLACES, Y[:3], alpha=2),
        X,
        PLACES,
        Y[:3],
    ),
    "one_hot": (lambda a, b, c: pypto.one_hot(a, 5), F.one_hot(PLACES, 5), PLACES),
    "pad": (lambda a, b, c: pypto.pad(a, [0, 2, 0, 1], value=7.0), F.pad(X, [0, 2, 0, 1], value=7.0), X),
    "paged gather": (lambda a, b, c: pypto.experimental.gather_in_ub(a, b, c, 2, -2), X[[3, 4, 1]], X, TOKENS, PAGES),
    "paged gather past a view": (
        lambda a, b, c: pypto.experimental.gather_in_ub(a[1:2, 8:], b, c, 2, -2),
        X[[4, 5, 2], 8:],
        X,
        TOKENS,
        PAGES,
    ),
    "valid elements keep their order": (lambda a, b, c: _repacked(a), X + 1, X.view(3, 2, 16)),
    "conv": (
        _convolved,
        F.conv2d(F.pad(IMAGE, [0, 1, 1, 1]), FILTERS, X[0, :6], (2, 1), 0, (1, 2), 2).relu(),
        IMAGE,
        FILTERS,
        X[0, :6],
    ),
}


@pytest.mark.parametrize("backend", ["numpy", "primitive"], indirect=True)
@pytest.mark.parametrize("name", CASES)
def test_operations(backend, name):
    fn, expected, *inputs = CASES[name]
    apply(out := torch.zeros_like(expected), *inputs, *[None] * (3 - len(inputs)), fn)
    torch.testing.assert_close(out, expected, **({} if expected.dtype is torch.float32 else {"rtol": 0, "atol": 0}))


def test_random_numbers_follow_philox():
    """The first words for a key and a counter of zeros are the published ones of Random123."""
    words = np.uint32([0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])
    fractions = (words % 2**23 / 2**23).astype(np.float32)
    out = np.zeros((2, 4), np.float32)
    apply(out, None, None, None, lambda *_: pypto.uniform([2, 4], [0], [0, 0], [1], FP32))
    assert (out[0] == fractions).all()
    apply(out, None, None, None, lambda *_: pypto.normal([2, 4], [0], [0, 0], [1], FP32))
    points = np.sqrt(-2 * np.log(fractions[::2])) * np.exp(2j * np.pi * fractions[1::2])
    np.testing.assert_allclose(out[0], np.column_stack((points.imag, points.real)).ravel(), atol=1e-5)


def test_an_nz_tensor_keeps_its_values_and_its_format():
    import torch_npu  # noqa: PLC0415

    @pypto.frontend.jit
    def copy(x: pypto.Tensor([], FP32, format=pypto.TileOpFormat.TILEOP_NZ), out):
        assert x[:2].format is pypto.TileOpFormat.TILEOP_NZ
        out[:] = x

    torch_npu.npu.config.allow_internal_format = True
    copy(torch_npu.npu_format_cast(X.npu(), torch_npu.Format.FRACTAL_NZ), out := torch.zeros_like(X))
    assert out.equal(X)
    with fails("compile", "has the format ND"):
        copy(X.npu(), out)


def test_a_narrow_tensor_that_is_written_is_read_as_rounded():
    @pypto.frontend.jit
    def kernel(x, out):
        total = x + x
        for _ in pypto.loop(3):
            total[:] = total + x
        once = x * 2.0
        once[:1] = x[:1]
        out[:] = total + once

    kernel(torch.ones(2, 4).bfloat16(), out := torch.zeros(2, 4).bfloat16())
    assert out[:, 0].tolist() == [6, 7]
