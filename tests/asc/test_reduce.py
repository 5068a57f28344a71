import asc
import numpy as np
import pytest

from on_chip import on_chip
from support import same

ROWS = np.random.default_rng(0).integers(-50, 50, (20, 64)).astype(np.float32)
FUNCTIONS = {"sum": np.sum, "min": np.min, "max": np.max}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_blocks_and_everything(name):
    def body(blocks, total, masked, work, src):
        getattr(asc, f"block_reduce_{name}")(blocks, src, 20, 64, 1, 1, 8)
        getattr(asc, f"reduce_{name}")(total, src, work, 1001)
        getattr(asc, f"reduce_{name}")(masked, src, work, 10, 10, 16)

    blocks, total, masked, *_ = on_chip(body, *np.zeros((4, 160), np.float32), ROWS)
    same(blocks, FUNCTIONS[name](ROWS.reshape(160, 8), 1))
    same([total[0], masked[0]], [FUNCTIONS[name](part) for part in (ROWS.ravel()[:1001], ROWS[::2, :10])])


def test_repeats_pairs_and_positions(backend):
    def body(sums, pairs, maxima, best, work, src, length):
        asc.whole_reduce_sum(sums, src, length, 20, 1, 1, 8)
        asc.pair_reduce_sum(pairs, src, 2, 64, 1, 1, 8)
        asc.whole_reduce_max(maxima, src, length, 20, 1, 1, 8)
        asc.reduce_min(best, src, work, 20 * length, cal_index=True)

    sums, pairs, maxima, best, *_ = on_chip(body, *np.zeros((5, 64), np.float32), ROWS, 55)
    same(sums[:20], ROWS[:, :55].sum(1))
    same(pairs, ROWS[:2].reshape(64, 2).sum(1))
    same(maxima[:40:2], ROWS[:, :55].max(1))
    same(maxima[1:40:2].view(np.uint32), ROWS[:, :55].argmax(1))
    assert (best[0], best.view(np.uint32)[1]) == (ROWS.ravel()[:1100].min(), ROWS.ravel()[:1100].argmin())


def test_a_sum_rounds_at_each_level_of_its_tree():
    x = level = np.random.default_rng(1).normal(0, 99, 128).astype(np.float16)
    while len(level) > 1:
        level = level[::2] + level[1::2]
    assert on_chip(lambda d, s: asc.whole_reduce_sum(d, s, 128, 1, 1, 1, 8), x * 0, x)[0][0] == level[0]


def test_an_empty_mask_reduces_nothing(backend):
    def body(dst, src, mask):
        asc.whole_reduce_sum(dst, src, mask, 9, 1, 1, 8)
        asc.block_reduce_max(dst, src, 9, [mask, 0], 1, 1, 8)

    same(on_chip(body, np.ones(8, np.float32), np.zeros(8, np.float32), 0)[0], np.ones(8))
