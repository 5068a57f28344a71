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
    expected = [_pack(a < _B), _pack((a < 2) | (a > 2))]
    yield Scenario("tensors and a scalar", partial(on_chip, _compare, [*map(np.zeros_like, expected)], a, _B), expected)


def _select(between: Tensor, or_scalar: Tensor, bits: Tensor, a: Tensor, b: Tensor) -> None:
    asc.select(between, bits, a, b, asc.SelMode.VSEL_TENSOR_TENSOR_MODE, 128)
    asc.select(or_scalar, bits, a, 0.5, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 128)


def vector_select() -> Cases:
    chosen = np.arange(128) % 5 < 2
    run = partial(on_chip, _select, [_A * 0, _A * 0], _pack(chosen), _A, _B)
    yield Scenario("tensors and a scalar", run, [np.where(chosen, _A, _B), np.where(chosen, _A, 0.5)])


def _by_register(least: Tensor, bits: Tensor, a: Tensor, b: Tensor) -> None:
    dense = asc.BinaryRepeatParams()
    asc.compare(a, b, asc.CMPMODE.LT, 64, dense)
    asc.select(least, a, b, repeat_times=1, repeat_params=dense, sel_mode=asc.SelMode.VSEL_CMPMASK_SPR)
    asc.get_cmp_mask(bits)


def select_by_register() -> Cases:
    expected = [np.minimum(_A, _B)[:64], np.pad(_pack(_A[:64] < _B[:64]), (0, 8))]
    yield Scenario("the lesser", partial(on_chip, _by_register, [*map(np.zeros_like, expected)], _A, _B), expected)


def _compact(odd: Tensor, chosen: Tensor, counts: Tensor, src: Tensor, bits: Tensor) -> None:
    counts.set_value(0, asc.gather_mask(odd, src, 2, False, 0, asc.GatherMaskParams(1, 2, 8, 0)))
    counts.set_value(1, asc.gather_mask(chosen, src, bits, True, 70, asc.GatherMaskParams(1, 2, 4, 0)))


def gather_mask() -> Cases:
    keeps = np.arange(96) % 5 < 2
    chosen = np.concatenate([_A[start : start + 70][keeps[:70]] for start in (0, 32)])
    expected = [_A[1::2], chosen, np.array([64, len(chosen)], np.int32)]
    run = partial(on_chip, _compact, [*map(np.zeros_like, expected)], _A, _pack(keeps).view(np.uint32))
    yield Scenario("a pattern, and bits with a count", run, expected)
