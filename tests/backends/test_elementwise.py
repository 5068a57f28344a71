import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.language.extra.cann import libdevice

from support import INTEGERS, bfloat16, mapped, same

pytestmark = pytest.mark.usefixtures("backend")


def every_pair(values, dtype):
    return [np.array(column, dtype) for column in zip(*itertools.product(values, repeat=2), strict=True)]


@triton.jit
def integer_ops(a, b):
    return a + b, a - b, a * b, a // b, a % b, a << b, a >> b, a & b, a | b, a ^ b, ~a, -a, tl.abs(a), tl.minimum(a, b)


def integer_formulas(a, b, width):
    quotient = math.trunc(Fraction(a, b)) if b else -1
    remainder = a - quotient * b if b else -1
    count = b if 0 <= b < width else width
    return (
        a + b,
        a - b,
        a * b,
        quotient,
        remainder,
        a << count,
        a >> count,
        a & b,
        a | b,
        a ^ b,
        ~a,
        -a,
        abs(a),
        min(a, b),
    )


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_and_never_trap(dtype):
    info = np.iinfo(dtype)
    edges = [n for n in (info.min, -7, -2, -1, 0, 1, 2, 7, info.bits - 1, info.bits, 100, info.max) if n >= info.min]
    a, b = every_pair(edges, dtype)
    rows = [integer_formulas(x, y, info.bits) for x, y in zip(a.tolist(), b.tolist(), strict=True)]
    for got, column in zip(mapped(integer_ops, (a, b), [dtype] * 14), zip(*rows, strict=True), strict=True):
        assert got.tolist() == [(n - info.min) % 2**info.bits + info.min for n in column]


@triton.jit
def float_ops(a, b):
    nan = tl.PropagateNan.ALL
    extremes = tl.minimum(a, b), tl.maximum(a, b), tl.minimum(a, b, nan), tl.maximum(a, b, nan)
    return (
        a + b,
        a - b,
        a * b,
        tl.fdiv(a, b),
        a % b,
        a * b + a,
        tl.sqrt(a),
        tl.floor(a),
        tl.ceil(a),
        a < b,
        a != b,
        *extremes,
    )


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32, np.float64])
def test_floats_round_after_each_op(dtype):
    a, b = every_pair([0, -0.0, 1, -2.5, 0.1, 3.3, 777, 6e4, 1e-7, np.inf, -np.inf, np.nan], dtype)
    with np.errstate(all="ignore"):
        expected = [a + b, a - b, a * b, a / b, np.fmod(a, b), a * b + a, np.sqrt(a), np.floor(a), np.ceil(a)]
        expected += [a < b, a != b, np.fmin(a, b), np.fmax(a, b), np.minimum(a, b), np.maximum(a, b)]
    for got, want in zip(mapped(float_ops, (a, b), [dtype] * 15), expected, strict=True):
        same(got, want)


@triton.jit
def functions(x):
    return tl.exp(x), tl.exp2(x), tl.log(x), tl.log2(x), tl.sin(x), tl.cos(x), tl.math.tanh(x), tl.rsqrt(x), tl.erf(x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_functions_are_within_four_ulp(dtype):
    rng = np.random.default_rng(0)
    ends = [0, -0.0, np.inf, -np.inf, np.nan, 88.7, 88.8, -87.4, -103.9, -104.1, 127.9, 128, -149, -151, 1e-42, 3e38]
    x = np.concatenate([ends, rng.normal(0, 2, 2000), rng.uniform(-110, 110, 2000), 10 ** rng.uniform(-38, 38, 2000)])
    x = x.astype(dtype)
    wide = x.astype(np.float64)
    with np.errstate(all="ignore"):
        references = [fn(wide) for fn in (np.exp, np.exp2, np.log, np.log2, np.sin, np.cos, np.tanh)]
        references += [1 / np.sqrt(wide), np.array([math.erf(value) for value in wide])]
        for got, reference in zip(mapped(functions, (x,), [dtype] * 9), references, strict=True):
            want = reference.astype(dtype)
            finite = np.isfinite(want)
            same(got[~finite], want[~finite])
            assert (np.abs(got - reference) / np.spacing(np.abs(want)))[finite].max() <= 4


@triton.jit
def high_products(a, b):
    return tl.umulhi(a, b), tl.umulhi(a.to(tl.uint32), b.to(tl.uint32))


def test_umulhi():
    a, b = every_pair([0, 1, 2**32 - 1, 2**32, 0x123456789ABCDEF1, 2**64 - 1], np.uint64)
    wide, narrow = mapped(high_products, (a, b), [np.uint64, np.uint32])
    pairs = list(zip(a.tolist(), b.tolist(), strict=True))
    assert wide.tolist() == [x * y >> 64 for x, y in pairs]
    assert narrow.tolist() == [(x % 2**32) * (y % 2**32) >> 32 for x, y in pairs]


@triton.jit
def fused(x):
    return (tl.fma(x, x, -1.0),)


def test_fma_does_not_round_the_product():
    (got,) = mapped(fused, (np.float32([1 + 2**-20]),), [np.float32])
    assert got[0] == 2**-19 + 2**-40


def test_a_power_of_a_half_is_no_square_root_at_negative_zero_and_infinity():
    @triton.jit
    def root(x):
        return (libdevice.pow(x, 0.5),)

    (got,) = mapped(root, [np.float32([-0.0, -np.inf, -4, 4])], ["f4"])
    same(got, [0, np.inf, np.nan, 2])
    assert not np.signbit(got[0])
