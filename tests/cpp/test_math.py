"""The inline functions keep the errors that docs/performance.md states, and conversions are exact."""

import math

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from triton.language.extra.cann import libdevice

import ascendcore
from support import bfloat16, mapped, same

ULPS = {
    "exp": 1.5, "exp2": 1.5, "expm1": 2, "log": 1.5, "log2": 2, "log1p": 2,
    "tanh": 1.5, "erf": 1.5, "sin": 2.5, "cos": 2.5, "rsqrt": 1.5,
}  # fmt: skip
EXACT = {"erf": np.vectorize(math.erf), "rsqrt": lambda x: 1 / np.sqrt(x)}


@pytest.fixture(autouse=True)
def _cpp():
    with ascendcore.use("cpp", always_optimize=True), np.errstate(all="ignore"):
        yield


@triton.jit
def functions(x):
    exponentials = tl.exp(x), tl.exp2(x), libdevice.expm1(x), tl.log(x), tl.log2(x), libdevice.log1p(x)
    return *exponentials, libdevice.tanh(x), tl.erf(x), tl.sin(x), tl.cos(x), tl.rsqrt(x)


@pytest.fixture(scope="module")
def points():
    """Some of every binade, and the neighbours of each place where a function changes its method or its range ends."""
    limits = np.finfo(np.float32)
    ends = [
        limits.max,
        limits.tiny,
        limits.smallest_subnormal,
        88.722839,
        87.336544,
        103.97208,
        104,
        126,
        128,
        149,
        150,
    ]
    seams = [
        0,
        0.5,
        0.625,
        0.5**0.5,
        1,
        2**0.5,
        4,
        10,
        2**20,
        *(np.pi / 2 * np.array([1, 2, 3, 4, 161, 33102, 600001])),
    ]
    near = np.float32([*ends, *seams, np.inf]).view(np.uint32)[:, None] + np.arange(-16, 17)
    sizes = np.concatenate([np.arange(0, 2**31, 40009), near.ravel()]).astype(np.uint32).view(np.float32)
    sizes = np.concatenate([sizes, np.linspace(0, 12, 20000, dtype=np.float32)])
    return np.concatenate([sizes, -sizes])


def test_inline_functions_stay_within_their_stated_error(points):
    for (name, limit), got in zip(ULPS.items(), mapped(functions, [points], ["f4"] * len(ULPS)), strict=True):
        exact = (EXACT.get(name) or getattr(np, name))(points.astype(np.float64))
        rounded = exact.astype(np.float32)
        finite = np.isfinite(rounded)
        same(got[~finite], rounded[~finite])
        spacing = 2.0 ** np.maximum(np.frexp(exact)[1] - 24, -149)
        errors = np.where(finite, np.abs(got - exact) / np.where(exact == 0, 2.0**-149, spacing), 0)
        assert errors.max() <= limit, (name, points[errors.argmax()])
        same(np.signbit(got[rounded == 0]), np.signbit(rounded[rounded == 0]))


@triton.jit
def power(x, y):
    return (libdevice.pow(x, y),)


def test_a_power_is_nearly_always_the_nearest_float_and_has_the_special_cases_of_c(points):
    rng = np.random.default_rng(0)
    special = np.float32([0, 1e-45, 0.5, 1, 2, 3, 2.5, 10, 2**24 - 1, 2**24, 3e38, np.inf, np.nan])
    bases, exponents = (each.ravel() for each in np.meshgrid([*special, *-special], [*special, *-special]))
    within_range = rng.uniform(-155, 135, len(points)) / np.log2(np.abs(points))
    x = np.concatenate([bases, np.abs(points), points])
    y = np.concatenate([exponents, within_range, rng.integers(-4, 9, len(points))]).astype(np.float32)
    (got,), exact = mapped(power, [x, y], ["f4"]), np.power(x.astype("f8"), y.astype("f8"))
    rounded = exact.astype(np.float32)
    is_plain = np.isfinite(rounded) & (rounded != exact)
    same(got[~is_plain], rounded[~is_plain])
    same(np.signbit(got[rounded == 0]), np.signbit(rounded[rounded == 0]))
    assert (np.abs(got - exact) / np.spacing(np.abs(rounded)))[is_plain].max() <= 0.51


@triton.jit
def converted(narrow, wide):
    return narrow.to(tl.float32), wide.to(narrow.dtype)


@triton.jit
def there_and_back(wide, narrow):
    return (wide.to(narrow.dtype).to(tl.float32),)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_every_16_bit_float_converts_both_ways_and_so_do_the_ties_between_them(dtype):
    narrow = np.arange(2**16, dtype=np.uint16).view(dtype)
    wide = narrow.astype(np.float32)
    ties = (wide.astype(np.float64) + np.roll(wide, -1)) / 2
    greatest = float(ml_dtypes.finfo(dtype).max)
    ties[np.abs(wide) == greatest] = (2 ** math.frexp(greatest)[1] + greatest) / 2
    ties = ties.astype(np.float32)
    huge = (np.arange(2**16, dtype=np.uint32) << 16 | 0x1234).view(np.float32)
    for given in (wide, huge, ties, np.nextafter(ties, np.float32(0)), np.nextafter(ties, np.copysign(np.inf, ties))):
        widened, narrowed = mapped(converted, [narrow, given], [np.float32, dtype])
        (returned,) = mapped(there_and_back, [given, narrow], [np.float32])
        rounded = given.astype(dtype).astype("f4")
        for got, expected in ((widened, wide), (narrowed.astype("f4"), rounded), (returned, rounded)):
            same(got, expected)
            same(np.signbit(got[expected == 0]), np.signbit(expected[expected == 0]))


@triton.jit
def divided(a, b):
    return a // b, a % b


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64])
def test_division_through_float64_is_exact_next_to_each_multiple(dtype):
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    b = np.maximum(1, rng.integers(0, limits.max, 30000) >> rng.integers(0, limits.bits - 1, 30000))
    b *= rng.choice([1, -1 if limits.min else 1], len(b))
    a = (rng.integers(limits.min, limits.max, len(b)) // b * b + rng.integers(-1, 2, len(b))).astype(dtype)
    a[:4], b[:4] = [limits.min, limits.max] * 2, [limits.max, limits.max, limits.min or 1, limits.min or 1]
    quotients, remainders = mapped(divided, [a, b.astype(dtype)], [dtype] * 2)
    same(remainders, np.fmod(a, b))
    same(quotients, (a - np.fmod(a, b)) // b)


@triton.jit
def as_integers(x):
    return x.to(tl.int8), x.to(tl.uint16), x.to(tl.int32), x.to(tl.uint32)


@pytest.mark.parametrize("source", [np.float32, np.float64])
def test_a_float_is_truncated_and_then_wrapped(source):
    rng, dtypes = np.random.default_rng(0), [np.int8, np.uint16, np.int32, np.uint32]
    edges = [sign * (2.0**k * m + step) for sign in (1, -1) for k in (31, 32) for m in (1, 3) for step in (-0.5, 0, 1)]
    x = np.array([*edges, *rng.uniform(-1, 1, 2000) * 2.0 ** rng.integers(0, 63, 2000)], source)
    for got, dtype in zip(mapped(as_integers, [x], dtypes), dtypes, strict=True):
        same(got, np.array([int(each) for each in x]).astype(dtype))


@triton.jit
def narrowed_and_widened(real, whole):
    reals = real.to(tl.float32).to(tl.float64), real.to(tl.float32).to(tl.int64), whole.to(tl.float32).to(tl.float64)
    return *reals, whole.to(tl.int32).to(tl.int64), whole.to(tl.int32).to(tl.float64)


@pytest.mark.parametrize("lanes", [2, 5, 8])
def test_the_optimiser_drops_no_narrowing_in_short_vectors(lanes):
    real, whole = np.arange(-1, lanes - 1) * 1e9 / 3, np.arange(lanes) * (2**33 + 12345)
    expected = real.astype("f4"), real.astype("f4").astype("i8"), whole.astype("f4"), *[whole.astype("i4")] * 2
    same(mapped(narrowed_and_widened, [real, whole], ["f8", "i8", "f8", "i8", "f8"]), expected)


@triton.jit
def narrowed_when_known_positive(bits):
    from_one_to_two = (bits >> 12 | 0x3FF << 52).to(tl.float64, bitcast=True)
    one_of_two = tl.where(bits % 2 == 0, tl.full(bits.shape, 0.1, tl.float64), tl.full(bits.shape, 0.7, tl.float64))
    return from_one_to_two.to(tl.float32).to(tl.float64), one_of_two.to(tl.float32).to(tl.float64)


@pytest.mark.parametrize("lanes", [2, 4, 8])
def test_nor_when_it_knows_the_sign_and_range(lanes):
    bits = np.random.default_rng(0).integers(0, 2**64, lanes, np.uint64)
    reals = (bits >> 12 | 0x3FF << 52).view("f8"), np.where(bits % 2 == 0, 0.1, 0.7)
    same(mapped(narrowed_when_known_positive, [bits], ["f8", "f8"]), [each.astype("f4") for each in reals])
