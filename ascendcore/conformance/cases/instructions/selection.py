from functools import partial

import asc
import numpy as np

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import Tensor, on_chip
from ascendcore.conformance.samples import small_values
from ascendcore.ir import dtypes

_A, _B = (small_values(dtypes.float32, (128,), seed) for seed in (0, 1))
_pack = partial(np.packbits, bitorder="little")


def _compare(less: Tensor, unequal: Tensor, a: Tensor, b: Tensor) -> None:
    asc.compare(less, a, b, asc.CMPMODE.LT, 128)
    asc.compare_scalar(unequal, a, 2.0, asc.CMPMODE.NE, 128)


def vector_compare() -> Cases:
    a = np.where(_A == 8, np.nan, _A)
    expected = [_pack(a < _B), _pack(a != 2)]
    yield Scenario("tensors and a scalar", partial(on_chip, _compare, [*map(np.zeros_like, expected)], a, _B), expected)


def _select(between: Tensor, or_scalar: Tensor, bits: Tensor, a: Tensor, b: Tensor) -> None:
    asc.select(between, bits, a, b, asc.SelMode.VSEL_TENSOR_TENSOR_MODE, 128)
    asc.select(or_scalar, bits, a, 0.5, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 128)


def vector_select() -> Cases:
    chosen = np.arange(128) % 5 < 2
    run = partial(on_chip, _select, [_A * 0, _A * 0], _pack(chosen), _A, _B)
    yield Scenario("tensors and a scalar", run, [np.where(chosen, _A, _B), np.where(chosen, _A, 0.5)])
