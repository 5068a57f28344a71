from functools import partial

import asc
import numpy as np

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import Tensor, on_chip
from ascendcore.conformance.samples import small_values
from ascendcore.ir import dtypes


def _functions(tanh: Tensor, rounded: Tensor, powers: Tensor, src: Tensor) -> None:
    asc.adv.tanh(tanh, src)
    asc.adv.round(rounded, src, 20)
    asc.adv.power(powers, src, rounded)


def math_function() -> Cases:
    x = np.arange(1, 25, dtype=np.float32) / 4
    rounded = np.where(np.arange(24) < 20, np.rint(x), 0)
    expected = [np.tanh(x), rounded, x**rounded]
    yield Scenario("three functions", partial(on_chip, _functions, [x * 0] * 3, x), expected, ulps=8)


def _quantise(dst: Tensor, src: Tensor) -> None:
    asc.adv.quant(dst, src, 20.5, 1.0, 64)


def quant() -> Cases:
    x = small_values(dtypes.float16, (64,))
    expected = np.rint(x.astype(float) * 20.5 + 1).clip(-128, 127).astype(np.int8)
    yield Scenario("ties and limits", partial(on_chip, _quantise, [np.zeros_like(expected)], x), expected)


def _softmax(dst: Tensor, sums: Tensor, maxima: Tensor, src: Tensor) -> None:
    src.set_shape_info(asc.ShapeInfo(asc.array(asc.uint32, [3, 24])))
    asc.adv.softmax(dst, sums, maxima, src, asc.adv.SoftmaxTiling())


def softmax() -> Cases:
    x = small_values(dtypes.float64, (3, 24)) + np.array([[0], [500], [-500]])
    maxima = x.max(1, keepdims=True)
    sums = np.exp(x - maxima).sum(1, keepdims=True)
    expected = [each.astype(np.float32) for each in (np.exp(x - maxima) / sums, sums.repeat(8, 1), maxima.repeat(8, 1))]
    run = partial(on_chip, _softmax, [*map(np.zeros_like, expected)], x.astype(np.float32))
    yield Scenario("rows far from zero", run, expected, ulps=16)


def _normalise(dst: Tensor, src: Tensor, gamma: Tensor, work: Tensor) -> None:
    tiling = asc.adv.RmsNormTiling(
        h_length=16, original_h_length=12, reciprocal_of_h_length=1 / 12, tail_bs_length=3, tail_bsh_length=48
    )
    asc.adv.rmsnorm(dst, src, gamma, 0.5, tiling)
    asc.adv.axpy(dst, src, 4.0, 48, work)


def rms_norm() -> Cases:
    x, gamma = small_values(dtypes.float32, (3, 16)), np.arange(16, dtype=np.float32)
    expected = x / np.sqrt((x[:, :12].astype(float) ** 2).mean(1, keepdims=True) + 0.5) * gamma + 4 * x
    run = partial(on_chip, _normalise, [x * 0], x, gamma, np.zeros(256, np.uint8))
    yield Scenario("padded rows, and a residual", run, [expected.astype(np.float32)], ulps=8)
