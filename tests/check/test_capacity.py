import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from support import fails, same, tile


def codes(findings):
    return [code for code, _ in findings]


@triton.jit
def doubled(x, out, n, BLOCK: tl.constexpr):
    lane = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + lane, tl.load(x + lane, mask=lane < n) * 2, mask=lane < n)


@triton.jit
def added(x, y, out, n, BLOCK: tl.constexpr):
    lane = tl.arange(0, BLOCK)
    left = tl.load(x + lane, mask=lane < n)
    right = tl.load(y + lane, mask=lane < n)
    tl.store(out + lane, left + right, mask=lane < n)


X = np.ones(8, np.float32)


@pytest.mark.parametrize(
    ("block", "expected"), [(24576, []), (24577, ["ub-at-risk"]), (49152, ["ub-at-risk"]), (49153, ["ub-overflow"])]
)
def test_three_verdicts_with_addresses_and_masks_for_free(found, block, expected):
    assert codes(found(doubled[(1,)], X, X.copy(), 8, block)) == expected


def test_what_the_device_is_known_to_have_asked_for(found):
    found(doubled[(1,)], X, X.copy(), 8, 48000)
    assert "192000 bytes of UB, but 384000 with double buffering" in found.text
    found(added[(1,)], X, X, X.copy(), 8, 37172)
    assert "error[ub-overflow]: the tiles that are alive here need at least 297408 bytes" in found.text


def test_the_report_lists_the_live_tiles_and_a_size_that_fits(found):
    found(added[(1,)], X, X, X.copy(), 8, 32768)
    assert "131072 bytes: left, float32[32768], from line" in found.text
    assert "131072 bytes: right," in found.text
    assert "cut the block size 32768 to 12288 or less, and loop; 24576 fits only single-buffered" in found.text
    assert found(added[(1,)], X, X, X.copy(), 8, 12288) == []


def test_the_chip_and_the_options_count(found):
    assert found(doubled[(1,)], X, X.copy(), 8, 40000, multibuffer=False) == []
    with ascendcore.use(chip="Ascend910_9589"):
        assert found(doubled[(1,)], X, X.copy(), 8, 60000) == []


@triton.jit
def two_in_turn(x, out, KEEP: tl.constexpr):
    lane = tl.arange(0, 32768)
    first = tl.load(x + lane, mask=lane < 8, other=0)
    if KEEP:
        for _ in range(2):
            tl.store(out + lane, first, mask=lane < 8)
            tl.store(out, tl.sum(tl.load(x + lane, mask=lane < 4, other=0)))
    else:
        tl.store(out, tl.sum(first))
        tl.store(out, tl.sum(tl.load(x + lane, mask=lane < 4, other=0)))


@pytest.mark.parametrize(("keep", "expected"), [(False, "ub-at-risk"), (True, "ub-overflow")])
def test_a_tile_lives_until_its_last_use_in_any_trip(found, keep, expected):
    assert codes(found(two_in_turn[(1,)], X, X.copy(), keep)) == [expected]


@triton.jit
def product(a, out, M: tl.constexpr, K: tl.constexpr):
    lhs, rhs = tl.load(a + tile(M, K)), tl.load(a + tile(K, M))
    tl.store(out + tile(M, M), tl.dot(lhs, rhs))


@pytest.mark.parametrize(("m", "k", "space"), [(128, 256, None), (64, 2048, "L1"), (256, 16, "L0C")])
def test_a_product_counts_against_the_memories_of_the_cube(found, m, k, space):
    findings = found(product[(1,)], np.zeros(m * k, np.float16 if k < 2048 else np.float32), np.zeros(m * m), m, k)
    assert codes(findings) == ["ub-overflow"] * bool(space)
    assert not space or f"bytes of {space}" in found.text


def test_a_tuner_runs_the_first_config_that_fits(found):
    def tuned(*blocks):
        return triton.autotune([triton.Config({"BLOCK": block}) for block in blocks], key=[])(doubled)

    out, some_fit = X.copy(), tuned(65536, 1024, 512)
    assert found(some_fit[(1,)], X, out, 8) == []
    assert some_fit.best_config.kwargs == {"BLOCK": 1024}
    same(out, X * 2)
    assert codes(found(tuned(65536, 131072)[(1,)], X, out, 8)) == ["ub-overflow"]


def test_only_check_estimates():
    with fails("ub-overflow"):
        doubled[(1,)](X, X.copy(), 8, 65536)
    with ascendcore.use("numpy"):
        doubled[(1,)](X, X.copy(), 8, 65536)
