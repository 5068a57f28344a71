import numpy as np
import pytest
import triton
import triton.language as tl

from support import mapped, same

pytestmark = pytest.mark.usefixtures("backend")


@triton.jit
def decay(keep_a, total_a, keep_b, total_b):
    return keep_a * keep_b, total_a * keep_b + total_b


@triton.jit
def scans(x, out, AXIS: tl.constexpr, REVERSE: tl.constexpr):
    at = tl.program_id(0) * 42 + tl.arange(0, 42)
    cube = tl.load(x + at).reshape(2, 7, 3)
    results = cube.cumsum(AXIS, REVERSE), tl.cumprod(cube, AXIS, REVERSE)
    results += (tl.associative_scan((cube, cube + 1), AXIS, decay, REVERSE)[1],)
    for k in tl.static_range(3):
        tl.store(out + k * 84 + at, results[k].ravel())


@pytest.mark.parametrize(("axis", "reverse"), [(0, False), (1, True), (1, False), (-1, False)])
def test_scans(axis, reverse):
    x, out = np.random.default_rng(0).integers(-3, 4, (2, 2, 7, 3), np.int32), np.zeros((3, 2, 2, 7, 3), np.int32)
    scans[(2,)](x, out, axis, reverse)
    lines, got = (np.moveaxis(each, axis % 3 - 3, 0)[:: -1 if reverse else 1] for each in (x, out))
    totals = [lines[0] + 1]
    for line in lines[1:]:
        totals.append(totals[-1] * line + line + 1)
    same(np.moveaxis(got, 1, 0), [np.cumsum(lines, 0), np.cumprod(lines, 0), totals])


@triton.jit
def wide_enough(small, half):
    return tl.cumsum(small), tl.cumsum(small > 0), tl.cumsum(half)


def test_running_sums_do_not_stall_in_a_small_type():
    small, flags, half = mapped(
        wide_enough, (np.ones(3000, np.int8), np.ones(3000, np.float16)), [int, int, np.float16]
    )
    same([small, flags], [np.arange(1, 3001)] * 2)
    same(half, np.arange(1, 3001).astype(np.float16))
