import asc
import numpy as np
import pytest
import torch

from on_chip import on_chip
from support import fails, same


def test_quant_works_in_float16_and_saturates(backend):
    x = np.random.default_rng(0).normal(0, 50, 320).astype(np.float32)
    got, _ = on_chip(lambda d, s: asc.adv.quant(d, s, 1.7, 0.9), np.zeros(320, np.int8), x)
    same(got, np.rint(x.astype(np.float16) * np.float16(1.7) + np.float16(0.9)).clip(-128, 127))


def test_softmax_leaves_the_padding_out(backend):
    def body(dst, sums, maxima, src):
        src.set_shape_info(asc.ShapeInfo(asc.array(asc.int32, [2, 5, 304]), asc.array(asc.int32, [2, 5, 300])))
        asc.adv.softmax(dst, sums, maxima, src, asc.adv.SoftmaxTiling())

    x = np.random.default_rng(1).normal(0, 9, (10, 304)).astype(np.float32)
    dst, sums, maxima, _ = on_chip(body, x * 0, *np.zeros((2, 80), np.float32), x)
    powers = np.exp(x[:, :300].astype(np.float64) - x[:, :300].max(1, keepdims=True))
    np.testing.assert_allclose(dst.reshape(10, 304)[:, :300], powers / powers.sum(1, keepdims=True), rtol=1e-5)
    np.testing.assert_allclose(sums, powers.sum(1).repeat(8), rtol=1e-5)
    same(maxima, x[:, :300].max(1).repeat(8))


def test_softmax_needs_a_shape():
    with fails("unsupported", "set_shape_info"):
        on_chip(lambda x: asc.adv.softmax(x, x, x, x, asc.adv.SoftmaxTiling()), np.zeros(64, np.float32))


_FUNCTIONS = "acos acosh asin asinh atan atanh ceil cos cosh erf erfc floor frac log round sign sin sinh tan tanh trunc"


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_math_functions_agree_with_torch(backend, dtype):
    names, x = [*_FUNCTIONS.split(), "exp"], np.linspace(-3.5, 4.25, 32).astype(dtype)

    def body(dst, src, count):
        for k, name in enumerate(names):
            getattr(asc.adv, name)(dst[32 * k], src, count, *[10] * (name == "exp"))

    got, _ = on_chip(body, np.zeros((len(names), 32), dtype), x, 32)
    for name, row in zip(names, got.reshape(-1, 32), strict=True):
        expected = getattr(torch, name)(torch.from_numpy(x).double()).numpy().astype(dtype)
        np.testing.assert_allclose(row, expected, rtol=8 * np.finfo(dtype).eps, err_msg=name)


def test_xor_takes_its_count_from_the_source(backend):
    x, y = np.random.default_rng(2).integers(-(2**15), 2**15, (2, 16), np.int16)
    same(on_chip(asc.adv.xor, np.zeros(32, np.int16), x, y)[0], [*(x ^ y), *[0] * 16])
