import itertools

import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from support import fails, same

pytestmark = pytest.mark.usefixtures("backend")


@triton.jit
def ranges(bounds, out):
    pid = tl.program_id(0)
    trips, last = 0, 0
    for i in range(tl.load(bounds + 3 * pid), tl.load(bounds + 3 * pid + 1), tl.load(bounds + 3 * pid + 2)):
        trips += 1
        last = i
    tl.store(out + 2 * pid, trips)
    tl.store(out + 2 * pid + 1, last)


def test_each_program_has_its_own_range():
    top = 2**31 - 1
    bounds = [(0, 5, 1), (3, 3, 1), (5, 0, 1), (9, -4, -3), (top - 5, top, 4), (-top - 1, top, top), (0, 40, 7)]
    out = np.zeros((len(bounds), 2), np.int32)
    with ascendcore.use(ignore=["device-differs"]):
        ranges[(len(bounds),)](np.int32(bounds), out)
    same(out, [(len(range(*each)), [0, *range(*each)][-1]) for each in bounds])


def test_a_run_time_step_of_zero():
    with fails("bad-operand", "step", "program (1, 0, 0)"):
        ranges[(2,)](np.int32([0, 1, 1, 0, 1, 0]), np.zeros(4, np.int32))


@triton.jit
def collatz(out):
    n, steps = tl.program_id(0) + 1, 0
    while n != 1:
        if n % 2 == 0:
            n //= 2
        else:
            n = 3 * n + 1
        steps += 1
    tl.store(out + tl.program_id(0), steps)


def test_while_and_if_diverge():
    out = np.zeros(10, np.int32)
    collatz[(10,)](out)
    assert out.tolist() == [0, 1, 7, 2, 5, 8, 16, 3, 19, 6]


@triton.jit
def fibonacci(out, n):
    a, b = tl.zeros((4,), tl.int32), tl.arange(0, 4)
    x, y = 0, 1
    for _ in range(n):
        a, b = b, a + b
        x, y = y, x + y
    tl.store(out + tl.arange(0, 4), a + 1000 * x)


def test_carried_values_change_together():
    out = np.zeros(4, np.int32)
    fibonacci[(1,)](out, 10)
    same(out, 55 * np.arange(4) + 55000)


@triton.jit
def classify(n):
    if n < 2:
        return 10
    if n % 2 == 0:
        if n == 4:
            return 20
        n += 100
    for bound in tl.static_range(5, 8):
        if n == bound:
            return -bound
    return n


@triton.jit
def early_returns(out):
    pid = tl.program_id(0)
    if pid == 8:
        return
    tl.store(out + pid, classify(pid))


def test_early_returns():
    out = np.zeros(10, np.int32)
    early_returns[(10,)](out)
    assert out.tolist() == [10, 10, 102, 3, 20, -5, 106, -7, 0, 9]


@triton.jit
def place(out):
    x, y, z = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    tl.store(out + (x * tl.num_programs(1) + y) * tl.num_programs(2) + z, x * 10000 + y * 100 + z)


@pytest.mark.parametrize("grid", [(3, 4, 5), (1, 7, 1), (90, 1, 70)])
def test_every_program_of_a_grid_runs(grid):
    out = np.zeros(grid, np.int32)
    place[grid](out)
    same(out.ravel(), [x * 10000 + y * 100 + z for x, y, z in itertools.product(*map(range, grid))])


@triton.jit
def must_be_positive(x):
    tl.device_assert(tl.load(x + tl.program_id(0) * 2 + tl.arange(0, 2)) > 0, 'a "{brace}" \\')


def test_device_assert():
    must_be_positive[(2,)](np.ones(4))
    with fails("assertion", 'a "{brace}" \\', "program (1, 0, 0)"):
        must_be_positive[(2,)](np.array([1.0, 1, 1, 0]))
