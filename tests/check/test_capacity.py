import re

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


@triton.jit
def summed_in_a_loop(x, y, out, n, BLOCK: tl.constexpr):
    for start in range(0, n, BLOCK):
        lane = start + tl.arange(0, BLOCK)
        tl.store(out + lane, tl.load(x + lane, lane < n) + tl.load(y + lane, lane < n), lane < n)


@pytest.mark.parametrize(
    ("block", "expected"), [(12288, []), (12296, ["ub-at-risk"]), (24576, ["ub-at-risk"]), (24584, ["ub-overflow"])]
)
def test_three_verdicts_with_addresses_and_masks_for_free(found, block, expected):
    assert codes(found(summed_in_a_loop[(1,)], X, X, X.copy(), 8, block)) == expected


def test_only_a_loop_has_double_buffers(found):
    assert found(doubled[(1,)], X, X.copy(), 8, 49152) == []
    assert codes(found(doubled[(1,)], X, X.copy(), 8, 49160)) == ["ub-overflow"]


def test_what_the_device_is_known_to_have_asked_for(found):
    found(added[(1,)], X, X, X.copy(), 8, 37172)
    assert "error[ub-overflow]: the tiles that are alive here need at least 297408 bytes" in found.text


def test_the_report_lists_the_live_tiles_and_a_size_that_fits(found):
    found(added[(1,)], X, X, X.copy(), 8, 32768)
    assert "131072 bytes: left, float32[32768], from line" in found.text
    assert "131072 bytes: right," in found.text
    assert "cut the block size 32768 to 24576 or less, and loop" in found.text
    assert found(added[(1,)], X, X, X.copy(), 8, 24576) == []


@triton.jit
def total(x, out, BLOCK: tl.constexpr):
    lane = tl.arange(0, BLOCK)
    tl.store(out, tl.sum(tl.load(x + lane, lane < 8, 0)))


def test_scratch_is_listed_and_shrinks_with_the_block(found):
    found(total[(1,)], X, X.copy(), 40000)
    assert "80000 bytes: scratch of add, from line" in found.text
    fitting = int(re.search(r"to (\d+) or less", found.text)[1])
    assert 32700 < fitting < 32768  # a tile and a half, and the result
    assert found(total[(1,)], X, X.copy(), fitting) == []


def test_the_chip_and_the_options_count(found):
    assert found(summed_in_a_loop[(1,)], X, X, X.copy(), 8, 20000, multibuffer=False) == []
    with ascendcore.use(chip="Ascend910_9589"):
        assert found(total[(1,)], X, X.copy(), 60000) == []


def strided(x, out, strides, BLOCK: tl.constexpr):
    lane = tl.arange(0, BLOCK)
    tl.store(out + lane, tl.load(x + lane * strides[0], lane < 4, 0), lane < 4)


def test_a_stride_pads_each_lane_unless_it_is_compiled_in_as_one(found):
    assert found(triton.jit(strided)[(1,)], X, X.copy(), (1,), 8192) == []
    assert codes(found(triton.jit(strided)[(1,)], X, X.copy(), (2,), 8192)) == ["ub-overflow"]
    assert "float32[8192] with each lane padded to 32 bytes" in found.text
    unspecialised = triton.jit(strided, do_not_specialize=["strides"])
    assert codes(found(unspecialised[(1,)], X, X.copy(), (1,), 8192)) == ["ub-overflow"]


@triton.jit
def by_columns(x, out, n):
    rows, columns = tl.arange(0, 128)[:, None], tl.arange(0, 64)[None, :]
    tl.store(out + rows * 64 + columns, tl.load(x + rows + columns * n))


@pytest.mark.parametrize(("toolchain", "expected"), [("3.2", ["ub-overflow"]), ("latest", []), (None, ["ub-at-risk"])])
def test_only_the_old_toolchain_pads_a_copy_by_columns(found, toolchain, expected):
    square = np.zeros(128 * 64, np.float32)
    with ascendcore.use(**{"toolchain": toolchain} if toolchain else {}):
        assert codes(found(by_columns[(1,)], square, square.copy(), 128)) == expected


@triton.jit
def two_in_turn(x, out, KEEP: tl.constexpr):
    lane = tl.arange(0, 16384 + 8192)
    first = tl.load(x + lane, mask=lane < 8, other=0)
    if KEEP:
        for _ in range(2):
            tl.store(out + lane, first, mask=lane < 8)
            tl.store(out, tl.sum(tl.load(x + lane, mask=lane < 4, other=0)))
    else:
        tl.store(out, tl.sum(first))
        tl.store(out, tl.sum(tl.load(x + lane, mask=lane < 4, other=0)))


@pytest.mark.parametrize(("keep", "expected"), [(False, []), (True, ["ub-overflow"])])
def test_a_tile_lives_until_its_last_use_in_any_trip(found, keep, expected):
    assert codes(found(two_in_turn[(1,)], X, X.copy(), keep)) == expected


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
