import numpy as np
import pytest
import torch
import triton
from triton.language.extra.cann import libdevice

from support import mapped, same

pytestmark = pytest.mark.usefixtures("backend")

RANDOM = np.random.default_rng(0)
EDGES = [
    0,
    -0.0,
    0.5,
    -0.5,
    1,
    -1,
    2,
    -2,
    2.5,
    0.49999997,
    0.9999999,
    1e-30,
    1e-42,
    30,
    88,
    1e30,
    np.inf,
    -np.inf,
    np.nan,
]
X = np.concatenate([EDGES, RANDOM.uniform(-1, 1, 300), RANDOM.normal(0, 12, 300)]).astype(np.float32)

SAME_NAMES = "tan asin acos atan sinh cosh asinh acosh atanh expm1 log1p log10 trunc reciprocal relu erfinv lgamma"
OF_ONE = {name: getattr(torch, name) for name in [*SAME_NAMES.split(), "isnan", "isinf", "signbit"]} | {
    "rint": torch.round,
    "round": lambda x: (x.abs() + 0.5).floor().copysign(x),
    "cbrt": lambda x: (x.abs() ** (1 / 3)).copysign(x),
    "ilogb": lambda x: x.abs().log2().floor(),
}


@triton.jit
def each_of_one(x):
    return [getattr(libdevice, name)(x) for name in OF_ONE]


def test_functions_of_one_value():
    for got, (name, reference) in zip(
        mapped(each_of_one, (X,), [np.float32] * len(OF_ONE)), OF_ONE.items(), strict=True
    ):
        np.testing.assert_allclose(
            got, reference(torch.tensor(X).double()).float(), rtol=1e-6, atol=1e-44, err_msg=name
        )


@triton.jit
def bessel(x):
    return (libdevice.cyl_bessel_i0(x),)


def test_the_bessel_function_rounds_at_each_step():
    """NumPy also sums the two series in the type that it is given."""
    x = X[np.abs(X) < 88]
    np.testing.assert_allclose(mapped(bessel, (x,), [np.float32])[0], torch.tensor(x).double().i0(), rtol=2e-6)
    half = np.linspace(-10.5, 10.5, 500, dtype=np.float16)
    np.testing.assert_allclose(mapped(bessel, (half,), [np.float16])[0], np.i0(half), rtol=1e-3)


@triton.jit
def gamma(x):
    return (libdevice.gamma(x),)


def test_gamma():
    x = np.float32([0.5, -0.5, -1.5, 5, 20, 0, -0.0, -3, 36])
    root = np.sqrt(np.pi)
    expected = [root, -2 * root, 4 / 3 * root, 24, 121645100408832000, np.inf, -np.inf, np.nan, np.inf]
    np.testing.assert_allclose(mapped(gamma, (x,), [np.float32])[0], expected, rtol=1e-6)


@triton.jit
def each_of_two(x, y, n):
    exact = libdevice.fmod(x, y), libdevice.copysign(x, y), libdevice.nextafter(x, y), libdevice.ldexp(x, n)
    return *exact, libdevice.pow(x, y), libdevice.hypot(x, y), libdevice.pow(x, 2)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_functions_of_two_values(dtype):
    with np.errstate(all="ignore"):
        x, y = (np.array(grid, dtype).ravel() for grid in np.meshgrid(EDGES, EDGES))
        n = np.resize(np.int32([0, 3, -20, 140, -300, 2**31 - 1, -(2**31)]), len(x))
        got = mapped(each_of_two, (x, y, n), [dtype] * 7)
        same(got[:4], [np.fmod(x, y), np.copysign(x, y), np.nextafter(x, y), np.ldexp(x, n)])
        np.testing.assert_allclose(got[4:], [x**y, np.hypot(x, y), x * x], rtol=2 * np.finfo(dtype).eps)


@triton.jit
def odds_and_ends(x):
    return libdevice.div_rz(x, 3.0), libdevice.float_as_int(x), libdevice.set_element(x, (1,), 9)


def test_odds_and_ends():
    x = np.float32([1, -1, 6])
    third, bits, changed = mapped(odds_and_ends, (x,), [np.float32, np.int32, np.float32])
    below = np.nextafter(np.float32(1 / 3), np.float32(0))
    same([third, changed], [[below, -below, 2], [1, 9, 6]])
    same(bits, x.view(np.int32))
