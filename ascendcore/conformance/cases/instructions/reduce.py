from functools import partial

import asc
import numpy as np

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import Tensor, on_chip
from ascendcore.conformance.samples import small_values
from ascendcore.ir import dtypes

_X = small_values(dtypes.float32, (3, 64))


def _each_group(pairs: Tensor, blocks: Tensor, repeats: Tensor, src: Tensor) -> None:
    asc.pair_reduce_sum(pairs, src, 3, 64, 1, 1, 8)
    asc.block_reduce_min(blocks, src, 3, 64, 1, 1, 8)
    asc.whole_reduce_max(repeats, src, 50, 3, 1, 1, 8)


def reduce_groups() -> Cases:
    first = _X[:, :50].argmax(1).astype(np.uint32).view(np.float32)
    expected = [_X.reshape(-1, 2).sum(1), _X.reshape(-1, 8).min(1), np.stack([_X[:, :50].max(1), first], 1)]
    run = partial(on_chip, _each_group, [*map(np.zeros_like, expected)], _X)
    yield Scenario("pairs, blocks and repeats", run, expected, ulps=0)


def _sum_and_least(total: Tensor, least: Tensor, src: Tensor, work: Tensor) -> None:
    asc.reduce_sum(total, src, work, 150)
    asc.reduce_min(least, src, work, 40, 3, 8, True)


def reduce_all() -> Cases:
    live = np.where(np.arange(64) < 40, _X, np.inf)
    expected = [_X.ravel()[:150].sum(), np.array([live.min(), np.uint32(live.argmin()).view(np.float32)])]
    run = partial(on_chip, _sum_and_least, [*map(np.zeros_like, expected)], _X, _X)
    yield Scenario("by count and by mask", run, expected, ulps=0)
