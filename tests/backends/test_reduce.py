import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from support import mapped, same, tile

pytestmark = pytest.mark.usefixtures("backend")


@triton.jit
def reductions(x, out, AXIS: tl.constexpr):
    cube = tl.reshape(tl.load(x + tl.program_id(0) * 1050 + tl.arange(0, 1050)), 3, 5, 70)
    results = tl.sum(cube, AXIS), tl.max(cube, AXIS), tl.min(cube, AXIS), tl.xor_sum(cube, AXIS)
    results += (tl.argmax(cube, AXIS), tl.argmin(cube, AXIS))
    size: tl.constexpr = results[0].numel
    for k in tl.static_range(6):
        tl.store(out + (k * 2 + tl.program_id(0)) * size + tl.arange(0, size), tl.ravel(results[k]))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_along_each_axis(axis):
    x = np.random.default_rng(0).integers(-9, 9, (2, 3, 5, 70), np.int32)
    expected = np.stack(
        [fn(x, axis + 1) for fn in (np.sum, np.max, np.min, np.bitwise_xor.reduce, np.argmax, np.argmin)]
    )
    out = np.zeros_like(expected)
    reductions[(2,)](x, out, axis)
    same(out, expected)


@triton.jit
def with_nans(x):
    return tl.max(x), tl.min(x), tl.max(x, propagate_nan=True), tl.argmax(x, 0), tl.argmin(x, 0)


@pytest.mark.parametrize(
    ("x", "expected"),
    [([np.nan, 3, -2, 3], [3, -2, np.nan, 1, 2]), ([np.nan] * 4, [-np.inf, np.inf, np.nan, 0, 0])],
)
def test_nan_is_skipped_unless_asked_for(x, expected):
    same([column[0] for column in mapped(with_nans, (np.float32(x),), [np.float32] * 5)], expected)


@triton.jit
def total(x):
    return (tl.sum(x),)


def test_float16_is_summed_in_float32():
    assert mapped(total, (np.ones(3000, np.float16),), [np.float32])[0][0] == 3000


def test_a_sum_keeps_a_small_integer_type():
    assert mapped(total, (np.full(3, 100, np.int8),), [np.int32])[0][0] == 300 - 256


@triton.jit
def compose(scale_a, shift_a, scale_b, shift_b):
    if scale_b == 0:
        return scale_b, shift_b
    return scale_a * scale_b, shift_a * scale_b + shift_b


@triton.jit
def compose_rows(scales, shifts, out):
    at = tl.program_id(0) * 33 + tile(3, 11)
    _, shift = tl.reduce((tl.load(scales + at), tl.load(shifts + at)), 1, compose)
    tl.store(out + tl.program_id(0) * 3 + tl.arange(0, 3), shift)


def test_a_combine_function_keeps_the_order_of_lanes():
    scales, shifts = np.random.default_rng(1).integers(-3, 4, (2, 6, 11), np.int32)
    out, expected = np.zeros(6, np.int32), np.zeros(6, np.int32)
    compose_rows[(2,)](scales, shifts, out)
    for k in range(11):
        expected = expected * scales[:, k] + shifts[:, k]
    same(out, expected)


@triton.jit
def past_garbage(x):
    return tl.maximum(x, 0.5), tl.max(x)


def test_a_signalling_nan_is_skipped_too():
    x = np.float32([2, 0, 1])
    x.view(np.uint32)[1] = 0x7F800001
    same(mapped(past_garbage, (x,), [np.float32] * 2), [[2, 0.5, 1], [2, 2, 2]])


@triton.jit
def euclid(a, b):
    while b != 0:
        a, b = b, a % b
    return a


@triton.jit
def common_divisor(x):
    return (tl.reduce(x, 0, euclid),)


def test_a_combine_function_with_a_loop():
    assert mapped(common_divisor, (np.int32([84, 630, 126, 294, 42000]),), [np.int32])[0][0] == 42


@triton.jit
def greater_then_later(a, i, b, j):
    keeps = (a > b) | ((a == b) & (i > j))
    return tl.where(keeps, a, b), tl.where(keeps, i, j)


@triton.jit
def labelled_max(x, labels, HINT: tl.constexpr = ""):
    tl.compile_hint(labels, HINT)
    return [result.broadcast_to(x.shape) for result in tl.reduce((x, labels), 0, greater_then_later)]


@triton.jit
def hinted_max(x, labels):
    return labelled_max(x, labels, "UseIndexInput")


def test_a2_and_a3_give_a_position_in_place_of_the_index(capsys):
    def run(fn, labels, chip):
        with ascendcore.use(chip=chip):
            best, index = mapped(fn, (np.float32([1, 7, 7, 3]), np.int32(labels)), [np.float32, np.int32])
        return best[0], index[0], "gives the position 2 and not the index 90" in capsys.readouterr().err

    assert run(labelled_max, range(4), "Ascend910B1") == (7, 2, False)
    assert run(labelled_max, [5, 90, 80, 6], "Ascend910_9579") == (7, 90, False)
    assert run(hinted_max, [5, 90, 80, 6], "Ascend910B1") == (7, 90, False)
    assert run(labelled_max, [5, 90, 80, 6], "Ascend910B1") == (7, 2, True)
