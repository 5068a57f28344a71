"""Where the device differs from the obvious formula, by the manual's appendix on special values."""

import asc
import numpy as np
import pytest

from on_chip import on_chip
from support import same

f16, f32, INF, NAN = np.float16, np.float32, np.inf, np.nan
RINT = asc.RoundMode.CAST_RINT


def run(call, dst, *sources):
    padded = [np.resize(each, 128) for each in (dst, *sources)]
    return on_chip(call, *padded)[0][: len(dst)]


@pytest.mark.parametrize(
    ("call", "arrays", "expected"),
    [
        (lambda *t: asc.fused_mul_add(*t, 1), [f16([683]), f16([3]), f16([-2048])], [0]),
        (lambda *t: asc.mul_add_dst(*t, 1), [f32([-3e38]), f32([3e38]), f32([2])], [INF]),
        (lambda *t: asc.max(*t, 2), [f32([1, 1]), f32([0, -0.0]), f32([-0.0, 0])], [0, 0]),
        (lambda *t: asc.min(*t, 2), [f16([1, 1]), f16([0, -0.0]), f16([-0.0, 0])], [-0.0, -0.0]),
        (lambda *t: asc.relu(*t, 2), [f32([1, 1]), f32([-0.0, NAN])], [0, NAN]),
        (lambda *t: asc.leaky_relu(*t, -2, 2), [f32([1, 1]), f32([0, -0.0])], [0, 0]),
        (lambda *t: asc.cast(*t, RINT, 2), [f16([1, 1]), f32([65520, -3e38])], [INF, -INF]),
        (lambda *t: asc.cast(*t, RINT, 1), [f32([1]), f32([-0.0])], [0]),
        (lambda *t: asc.add_relu_cast(*t, 3), [f16([1, 1, 1]), f32([NAN, 3e38, INF]), f32([0, 0, 0])], [0, 65504, INF]),
        (lambda *t: asc.reduce_sum(*t, 100), [f16([1]), f16([-0.0]), f16([0])], [-0.0]),
    ],
)
def test_values_and_signs(call, arrays, expected):
    got, wanted = run(call, *arrays), np.array(expected, float)
    same(got, wanted)
    same(np.signbit(got[wanted == 0]), np.signbit(wanted[wanted == 0]))


def test_no_comparison_holds_for_a_nan():
    for mode in asc.CMPMODE:
        assert not run(
            lambda *t, mode=mode: asc.compare(*t, mode, 64), np.ones(8, np.uint8), f32([NAN]), f32([1])
        ).any()


def test_a_masked_sum_adds_its_repeats_as_a_tree_and_a_counted_one_in_order():
    def body(masked, counted, work, src):
        asc.reduce_sum(masked, src, work, 128, 4, 8)
        asc.reduce_sum(counted, src, work, 512)

    x = np.zeros(512, f16)
    x[[0, 128, 256]] = 2048, 1, 1
    assert [each[0] for each in on_chip(body, *np.zeros((3, 16), f16), x)[:2]] == [2048, 2050]
