from functools import partial

import asc
import numpy as np

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import Tensor, on_chip
from ascendcore.conformance.samples import small_values
from ascendcore.ir import dtypes


def _sort(best: Tensor, order: Tensor, runs: Tensor, merged: Tensor, scores: Tensor, indices: Tensor) -> None:
    asc.sort32(runs, scores, indices, 2)
    asc.mrg_sort(merged, asc.MrgSortSrcList(asc.float32, runs, runs[64:]), asc.MrgSort4Info([32, 32, 0, 0], False, 3))
    asc.adv.extract(best, order, merged, 2)


def merge_pairs() -> Cases:
    scores, indices, pairs = small_values(dtypes.float32, (64,)), np.arange(64, dtype=np.uint32), np.zeros(128, "f4")
    order = np.argsort(-scores, kind="stable")
    run = partial(on_chip, _sort, [scores * 0, indices * 0], pairs, pairs, scores, indices)
    yield Scenario("two runs with ties", run, [scores[order], indices[order]])
