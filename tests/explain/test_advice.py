import pathlib
import runpy

import numpy as np
import pypto
import pytest
import triton
import triton.language as tl

import ascendcore
from support import load_module

KERNEL = """
@triton.jit
def kernel(p, q, n):
    i, r, c = tl.arange(0, 256), tl.arange(0, 16)[:, None], tl.arange(0, 32)[None, :]
    a, b = tl.load(p + i), tl.load(p + 256 + i)
    {}
"""

SCALAR = [
    ("f4", "tl.store(q + i, tl.load(p + a.to(tl.int32)))"),
    ("f4", "tl.store(q + i, tl.load(p + i % n))"),
    ("f4", "tl.store(q + i, tl.load(p + n - i + 99))"),
    ("f4", "tl.store(q + i, tl.load(p + tl.minimum(i, n)))"),
    ("f4", "tl.store(q + (i << 1), a)"),
    ("f4", "tl.store(q + r * 32 + c, tl.load(p + r * 32 + c % n))"),
    ("f4", "tl.store(q + r * 32 + c, tl.load(p + r * c))"),
    ("f4", "tl.store(q + r % n * 32 + tl.arange(0, 4)[None, :], 1.0)"),
    ("f4", "tl.store(q + i, tl.cumsum(a))"),
    ("i8", "tl.store(q + i, a + b)"),
    ("i8", "tl.store(q, tl.sum(a))"),
    ("i4", "tl.store(q + i, a % b)"),
    ("i4", "tl.store(q + i, a >> b)"),
    ("i4", "tl.store(q, tl.argmax(a, 0))"),
    ("i2", "tl.store(q + i, tl.where(a == b, a, 3))"),
]
VECTOR = [
    ("f4", "tl.store(q + i, tl.load(p + i * n + 3, mask=i < n, other=0.0))"),
    ("f4", "tl.store(q + i.to(tl.int64) * 2 + n, a, mask=i.to(tl.int64) < n)"),
    ("f4", "tl.store(q + r * 32 + c, tl.load(p + r % n * 32 + c))"),
    ("f4", "tl.store(q + r * 32 + c, tl.cumsum(tl.load(p + r * 32 + c), 0))"),
    ("f4", "tl.store(q + i, tl.load(tl.make_block_ptr(p, (n,), (1,), (n,), (256,), (0,))))"),
    ("i8", "tl.store(q + i, a & b)"),
    ("i4", "tl.store(q + i, (a + b) // 7 >> n)"),
    ("i4", "tl.store(q + i, tl.where(a == b, a, 3))"),
]
"""As the IR of Triton-Ascend 3.2.0 and AscendNPU-IR 1.2.0 has them, after the pass `hivm-lower-to-loops`."""


def codes(report):
    return [finding["code"] for finding in report["findings"]]


@pytest.fixture
def advise(explain, tmp_path):
    def run(line, dtype="f4"):
        kernel = load_module(tmp_path, KERNEL.format(line)).kernel
        return codes(explain(kernel[(1,)], np.ones(60_000, dtype), np.ones(60_000, dtype), 200))

    return run


@pytest.mark.parametrize(("dtype", "line"), SCALAR + VECTOR)
def test_scalar_fallback(advise, dtype, line):
    assert ("scalar-fallback" in advise(line, dtype)) == ((dtype, line) in SCALAR)


def test_the_guides_comparison_of_int32_counts_on_a2_and_not_on_a5(advise):
    line = "tl.store(q + i, tl.where(i < n, a, b))"
    assert advise(line) == ["scalar-fallback"]
    with ascendcore.use(chip="Ascend910_9599"):
        assert advise(line) == []


@pytest.mark.parametrize(
    ("line", "is_wasted"),
    [
        ("tl.store(q + i, a, mask=i < 60)", True),
        ("tl.store(q + i, a, mask=i < 129)", False),
        ("tl.store(q + r * 9 + tl.arange(0, 2)[None, :], 1.0)", True),
        ("tl.store(q + r * 9 + tl.arange(0, 8)[None, :], 1.0)", False),
    ],
)
def test_wasted_padding(advise, line, is_wasted):
    assert advise(line) == ["wasted-padding"] * is_wasted


@triton.jit
def fill(out, trips, BLOCK: tl.constexpr):
    for trip in range(trips):
        tl.store(out + (tl.program_id(0) * trips + trip) * BLOCK + tl.arange(0, BLOCK), 1.0)


@pytest.mark.parametrize(
    ("programs", "trips", "block", "said"),
    [(4800, 1, 8, "100 rounds"), (2, 16, 4096, "46 cores are idle"), (2, 1, 4096, None), (48, 16, 4096, None)],
)
def test_grid_size(explain, programs, trips, block, said):
    report = explain(fill[(programs,)], np.zeros(programs * trips * block, np.float32), trips, block)
    assert codes(report) == ["grid-size"] * bool(said)
    assert not said or said in report["findings"][0]["message"]


def test_recompiled_counts_neither_powers_of_two_nor_run_time_values(explain):
    out = np.zeros(4096, np.float32)
    assert codes(explain(lambda: [fill[(1,)](out, 3 + k, 2**k) for k in range(9)])) == []
    (finding,) = explain(lambda: [fill[(1,)](out, 1, 17 + k) for k in range(9)])["findings"]
    assert (finding["code"], finding["message"].split()[0]) == ("recompiled", "'BLOCK'")


@pytest.mark.parametrize("is_dynamic", [False, True])
def test_recompiled_for_a_static_shape_of_pypto(explain, is_dynamic):
    rows = pypto.DYNAMIC if is_dynamic else pypto.STATIC

    @pypto.frontend.jit
    def double(x: pypto.Tensor([rows, 8], pypto.DT_FP32)):
        pypto.set_vec_tile_shapes(8, 8)
        x[:] = x + x

    report = explain(lambda: [double(np.ones((k, 8), np.float32)) for k in range(2, 11)])
    assert codes(report) == ["recompiled"] * (not is_dynamic)


def test_the_vector_cores_that_share_a_cube_are_counted_as_cores(explain):
    example = pathlib.Path(__file__).parents[2] / "examples" / "pyasc_matmul_relu.py"
    (kernel,) = explain(runpy.run_path, str(example), run_name="__main__")["kernels"]
    assert (kernel["most_programs"], kernel["cores"]) == (8, 48)
    assert sum(line["arithmetic"] for line in kernel["lines"]) == 500 * 328  # of the ReLU
