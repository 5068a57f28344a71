import concurrent.futures

import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from support import PRELUDE, command, fails, same

X = np.random.default_rng(0).normal(size=(500, 300)).astype(np.float32)


@triton.jit
def row_sums(x, out):
    tl.store(out + tl.program_id(0), tl.sum(tl.load(x + tl.program_id(0) * 300 + tl.arange(0, 300))))


def sums(threads, rows=500):
    out = np.zeros(rows, np.float32)
    with ascendcore.use("cpp", threads=threads):
        row_sums[(rows,)](X, out)
    return out


def test_results_do_not_depend_on_the_threads():
    np.testing.assert_allclose(sums(1), X.sum(1), atol=1e-4)
    for threads in (2, 7):
        same(sums(threads), sums(1))


def test_python_threads_may_launch_at_once():
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        same(list(pool.map(sums, [3] * 40)), [sums(1)] * 40)


def test_atomics_exclude_each_other_across_launches_on_one_thread_and_on_several():
    @triton.jit
    def tally(counts, ids):
        for _ in range(100):
            tl.atomic_add(counts + tl.load(ids + tl.arange(0, 256)), 1)

    def launch(threads):
        with ascendcore.use("cpp", threads=threads, always_optimize=True):
            tally[(16,)](counts, ids)

    counts, ids = np.zeros(3000, np.int32), np.arange(256) % 3 * 1100
    launch(1)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(launch, [1, 1, 2] * 10))
    same(counts, np.bincount(ids, minlength=3000) * 100 * 16 * 31)


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_the_first_program_to_fault_is_the_one_reported(threads):
    with fails("out-of-bounds", "program (500, 0, 0)"):
        sums(threads, rows=5000)


def test_a_forked_child_can_launch(tmp_path):
    script = """
import os

@triton.jit
def count(out, n):
    for _ in range(n):
        tl.store(out + tl.program_id(0), tl.load(out + tl.program_id(0)) + 1)

out = np.zeros(64, np.int32)
count[(64,)](out, 1000)
if os.fork() == 0:
    count[(64,)](out, 1000)
    print(out.sum(), flush=True)
    os._exit(0)
os.wait()
"""
    (tmp_path / "fork.py").write_text(PRELUDE + script)
    assert command("run", "--backend", "cpp", "fork.py", cwd=tmp_path).stdout == "128000\n"


def test_a_line_that_ignores_its_fault_stops_nothing_and_hides_no_other():
    @triton.jit
    def shifted(x, out):
        lane = tl.program_id(0) * 4 + tl.arange(0, 4)
        before = tl.load(x + lane - 1)  # ascendcore: ignore[out-of-bounds]
        tl.store(out + lane, before)

    x, out = np.arange(1, 13), np.zeros(12, int)
    with ascendcore.use("cpp"):
        shifted[(3,)](x, out)
        same(out, np.arange(12))
        with fails("out-of-bounds", "store to 'out'"):
            shifted[(3,)](x, np.zeros(11, int))
