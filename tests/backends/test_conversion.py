import ml_dtypes
import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from support import INTEGERS, bfloat16, mapped, same

pytestmark = pytest.mark.usefixtures("backend")

NARROW = [
    (np.float16, torch.float16),
    (bfloat16, torch.bfloat16),
    (ml_dtypes.float8_e4m3fn, torch.float8_e4m3fn),
    (ml_dtypes.float8_e5m2, torch.float8_e5m2),
]


def every_pattern(dtype):
    size = np.dtype(dtype).itemsize
    return np.arange(256**size, dtype=f"u{size}")


@triton.jit
def itself(x):
    return (x,)


@pytest.mark.parametrize(("dtype", "torch_dtype"), NARROW)
def test_every_narrow_float_widens_exactly(dtype, torch_dtype):
    bits = every_pattern(dtype)
    (got,) = mapped(itself, (bits.view(dtype),), [np.float32])
    same(got, torch.from_numpy(bits).view(torch_dtype).float())


@pytest.mark.parametrize(("dtype", "torch_dtype"), NARROW)
def test_float32_rounds_to_nearest_even_around_every_narrow_float(dtype, torch_dtype):
    values = torch.from_numpy(every_pattern(dtype)).view(torch_dtype).double()
    ties = ((values[1:] + values[:-1]) / 2).float()
    x = torch.cat(
        [
            values.float(),
            ties,
            ties.nextafter(ties * 2),
            ties.nextafter(ties * 0),
            torch.tensor([465, 61440, 65520, 3.4e38, -torch.inf]),
        ]
    )
    (got,) = mapped(itself, (x.numpy(),), [dtype])
    same(got.astype(np.float32), x.to(torch_dtype).float())


@pytest.mark.parametrize(
    ("source", "dtype", "values", "expected"),
    [
        (np.float64, bfloat16, [1 + 2**-8 + 2**-40, 1 + 2**-8, -1e300, 1e-300], [1 + 2**-7, 1, -np.inf, 0]),
        (np.float64, np.float16, [1 + 2**-11 + 2**-40, 65519.9999999, np.nan], [1 + 2**-10, 65504, np.nan]),
        (np.int32, bfloat16, [2**30 + 2**22 + 1, 2**30 + 2**22, -257], [2**30 + 2**23, 2**30, -256]),
        (np.int64, bfloat16, [2**62 + 2**54 + 1, -(2**62) - 2**54 - 1], [2.0**62 + 2**55, -(2.0**62) - 2**55]),
    ],
)
def test_wide_values_are_rounded_once(source, dtype, values, expected):
    (got,) = mapped(itself, (np.array(values, source),), [dtype])
    same(got.astype(np.float64), expected)


@triton.jit
def eight_times(x):
    return x, x, x, x, x, x, x, x


FLOATS = [
    0.9,
    -0.9,
    300.7,
    -300.7,
    2.0**31,
    2.0**40 + 2**20,
    2.0**63,
    -(2.0**63),
    1.5 * 2**63,
    1e30,
    -1e30,
    np.inf,
    np.nan,
]


def test_floats_truncate_then_wrap_and_stop_at_the_limits():
    x = np.array(FLOATS, np.float32)
    for got, info in zip(mapped(eight_times, (x,), INTEGERS), map(np.iinfo, INTEGERS), strict=True):

        def convert(value, info=info):
            if np.isnan(value):
                return 0
            if not -(2**63) <= value < max(2**63, info.max + 1):
                return info.max if value > 0 else info.min
            return (int(value) - info.min) % 2**info.bits + info.min

        assert got.tolist() == [convert(value) for value in x.tolist()]


@triton.jit
def saturated(x):
    return [
        tl.cast(x, to, overflow_mode="saturate") for to in (tl.int8, tl.uint8, tl.int32, tl.uint32, tl.int64, tl.uint64)
    ]


@pytest.mark.parametrize(
    "x",
    [
        np.array(FLOATS[:-1], np.float32),
        np.array([-np.inf, -129, 0.5, 255.5, 65504], np.float16),
        np.array([-(2**63), -129, -1, 128, 256, 2**40], np.int64),
        np.array([0, 200, 2**31, 2**64 - 1], np.uint64),
    ],
    ids=lambda x: x.dtype.name,
)
def test_saturation(x):
    dtypes = [np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64]
    for got, info in zip(mapped(saturated, (x,), dtypes), map(np.iinfo, dtypes), strict=True):
        assert got.tolist() == [int(min(max(value, info.min), info.max)) for value in x.tolist()]


@triton.jit
def other_casts(x):
    return x.to(tl.float16, "rtz"), x.to(tl.bfloat16, "rtz"), x.to(tl.int32, bitcast=True), x.to(tl.int1)


def test_rounding_toward_zero_bitcast_and_bool():
    x = np.float32([1.0009, -1.0009, 1e6, np.inf, 0, 2**-25 * 1.9, 1.9999])
    half, brain, bits, truth = mapped(other_casts, (x,), [np.float16, bfloat16, np.int32, bool])
    same(half, [1, -1, 65504, np.inf, 0, 0, 2 - 2**-10])
    same(brain.view(np.uint16), x.view(np.uint32) >> 16)
    same(bits, x.view(np.int32))
    same(truth, x != 0)


def test_float16_subnormals_and_the_ties_between_them():
    halves = np.arange(-2048, 2048, dtype=np.float32) * np.float32(2**-25)
    x = np.concatenate([halves, np.nextafter(halves, 1), np.nextafter(halves, -1), halves * np.float32(1e-20)])
    x[:4] = np.inf, -1e9, 0.1, -0.0
    (got,) = mapped(as_it_is, [x], [np.float16])
    same(got.view(np.int16), torch.from_numpy(x).half().view(torch.int16))


@triton.jit
def as_it_is(x):
    return (x,)
