"""The shortcuts of `dot`: padding that is skipped, and narrow factors that are multiplied in groups."""

import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from support import bfloat16, same, tile

RNG = np.random.default_rng(0)


@triton.jit
def multiply(a, b, out):
    tl.store(out + tile(14, 32), tl.dot(tl.load(a + tile(14, 24)), tl.load(b + tile(24, 32))))


def product(a, b):
    out = np.zeros((14, 32), np.int32 if a.dtype == np.int8 else np.float32)
    with ascendcore.use("cpp", always_optimize=True):
        multiply[(1,)](a, b, out)
    return out


def in_order(a, b):
    """Each product is exact in float64, and each sum is rounded to float32."""
    total = np.zeros((14, 32), np.float32)
    with np.errstate(invalid="ignore"):
        for column, row in zip(a.astype(np.float64).T, b.astype(np.float64), strict=True):
            total = (total + column[:, None] * row).astype(np.float32)
    return total


@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
@pytest.mark.parametrize("special", [3, np.inf, np.nan])
def test_padding_still_makes_nan_of_a_factor_that_is_not_finite(dtype, special):
    for left, right in (((0, 23), None), (None, (0, 31)), ((2, 2), (2, 2))):
        a, b = (RNG.integers(-9, 9, shape).astype(dtype) for shape in ((14, 24), (24, 32)))
        a[5:], b[19:] = 0, 0
        for matrix, place in ((a, left), (b, right)):
            if place:
                matrix[place] = special
        same(product(a, b), in_order(a, b))


@pytest.mark.parametrize(("left", "right"), [(1, 1), (2.0**-128, 2.0**100), (2.0**-64, 2.0**-66)])
def test_bfloat16_is_summed_in_order_and_keeps_subnormal_numbers(left, right):
    a, b = (RNG.normal(size=(14, 24)) * left).astype(bfloat16), (RNG.normal(size=(24, 32)) * right).astype(bfloat16)
    same(product(a, b), in_order(a, b))


def test_int8_is_exact_at_its_limits():
    a, b = (RNG.choice([-128, 127, -1, 5], shape).astype(np.int8) for shape in ((14, 24), (24, 32)))
    same(product(a, b), a.astype(np.int32) @ b)


@pytest.mark.parametrize("filler", [0, -128])
def test_int8_is_exact_where_either_factor_looks_like_padding(filler):
    a, b = (RNG.integers(-128, 128, shape, np.int8) for shape in ((14, 24), (24, 32)))
    a[5:], b[12:] = 0, filler
    same(product(a, b), a.astype(np.int32) @ b)


@pytest.mark.parametrize("shift", range(0, 17, 8))
def test_the_right_factor_may_lie_at_any_alignment(shift):
    a, room = RNG.integers(-9, 9, (14, 24)).astype(np.float32), RNG.integers(-9, 9, 900).astype(np.float32)
    b = room[-room.ctypes.data % 64 // 4 + shift :][: 24 * 32].reshape(24, 32)
    same(product(a, b), a @ b)
