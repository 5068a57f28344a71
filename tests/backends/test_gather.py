import numpy as np
import pytest
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

from support import fails, same

pytestmark = pytest.mark.usefixtures("backend")

SOURCE = np.arange(120.0).reshape(3, 5, 8)


@triton.jit
def select(source, picks, out, column, DIM: tl.constexpr, SHAPE: tl.constexpr):
    got = al.index_select_simd(source, DIM, tl.load(picks + tl.arange(0, 3)), (3, 5, 8), (1, -1, column), SHAPE)
    tl.store(out + tl.arange(0, got.numel), tl.ravel(got))


def test_a_window_on_a_middle_axis():
    picks, out = np.int32([4, 0, 4]), np.zeros((2, 3, 4))
    select[(1,)](SOURCE, picks, out, 2, 1, (2, -1, 4))
    same(out, SOURCE[1:3, picks, 2:6])


def test_minus_one_takes_a_whole_axis():
    picks, out = np.int64([2, 0, 1]), np.zeros((3, 5, 8))
    select[(1,)](SOURCE, picks, out, 0, 0, (-1, -1, -1))
    same(out, SOURCE[picks])


def test_a_window_may_pass_the_end_of_the_source():
    picks, out = np.int32([4, 0, 4]), np.zeros((2, 3, 4))
    select[(1,)](SOURCE, picks, out, 6, 1, (2, -1, 4))
    same(out[..., :2], SOURCE[1:3, picks, 6:])


@pytest.mark.parametrize("bad", [5, -1, 2_000_000_000])
def test_an_index_outside_its_axis(bad):
    with fails("out-of-bounds", f"index {bad} is outside axis 1", at="index_select_simd"):
        select[(1,)](SOURCE, np.int32([0, bad, 1]), np.zeros(24), 2, 1, (2, -1, 4))
