import linecache
import pathlib
import runpy

import numpy as np
import pypto
import pytest
import triton
import triton.language as tl

SCRIPTS = pathlib.Path(__file__).parent / "scripts"
KINDS = ("bytes_loaded", "bytes_stored", "arithmetic", "multiply_adds")


@pytest.fixture(autouse=True, params=["lanes", "windows"])
def _both_ways(request):
    if request.param == "windows":
        request.getfixturevalue("windows_at_any_size")


def by_source(report):
    return {
        linecache.getline(line["file"], line["line"]).strip(): {kind: line[kind] for kind in KINDS if line[kind]}
        for line in report["kernels"][0]["lines"]
    }


@triton.jit
def scale(x, out, n):
    i = tl.program_id(0) * 16 + tl.arange(0, 16)
    total = tl.load(x + i, mask=i < n, other=0.0)
    for _ in range(tl.program_id(0)):
        total = total * total + total
        i += 0 * n
    tl.store(out + i, total, mask=i < n)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_live_bytes_and_whole_tiles_are_counted_and_addresses_are_not(explain, dtype):
    x = np.zeros(40, dtype)
    assert by_source(explain(scale[(3,)], x, x.copy(), 40)) == {
        "total = tl.load(x + i, mask=i < n, other=0.0)": {"bytes_loaded": x.nbytes},
        "total = total * total + total": {"arithmetic": 2 * 16 * (0 + 1 + 2)},
        "tl.store(out + i, total, mask=i < n)": {"bytes_stored": x.nbytes},
    }


def test_a_product_counts_its_multiply_adds_and_takes_cube_cores(explain):
    report = explain(runpy.run_path, str(SCRIPTS / "matmul.py"))
    assert by_source(report)["total += tl.dot(left, right)"] == {"multiply_adds": 192 * 128 * 256}
    assert report["kernels"][0]["cores"] == 24


def test_pyasc_counts_its_instructions_and_lays_out_its_own_memory(explain):
    report = explain(runpy.run_path, str(SCRIPTS / "queues.py"))
    assert by_source(report)["asc.add(result, source, source, size)"] == {"arithmetic": 8 * 2 * 4096}
    (kernel,) = report["kernels"]
    plan = kernel["plans"][kernel["maps"][0]["plan"]]
    assert (plan["is_estimate"], plan["memories"][0]["peak"]) == (False, 2 * 2 * 4096 * 4)


@triton.jit
def shuffle(x, out):
    i = tl.arange(0, 16)
    tile = tl.gather(tl.load(x + i), 15 - i, 0)
    tl.store(out + tl.arange(0, 32), tl.interleave(tile, tile))


def test_moving_lanes_is_no_arithmetic(explain):
    report = explain(shuffle[(1,)], np.zeros(16, np.float32), np.zeros(32, np.float32))
    assert not any(line["arithmetic"] for line in report["kernels"][0]["lines"])


def test_pypto_counts_the_tensors_elements_and_not_our_tiles(explain):
    @pypto.frontend.jit
    def kernel(
        a: pypto.Tensor([pypto.DYNAMIC, 24], pypto.DT_FP32),
        b: pypto.Tensor([24, 40], pypto.DT_FP32),
        out: pypto.Tensor([pypto.DYNAMIC, 40], pypto.DT_FP32),
    ):
        pypto.set_vec_tile_shapes(8, 8)
        pypto.set_cube_tile_shapes([16, 16], [16, 16], [16, 16])
        product = pypto.matmul(a, b, pypto.DT_FP32)
        out[:] = pypto.exp(product) + product

    costs = by_source(explain(kernel, *(np.zeros(shape, np.float32) for shape in ((7, 24), (24, 40), (7, 40)))))
    assert costs["product = pypto.matmul(a, b, pypto.DT_FP32)"]["multiply_adds"] == 7 * 24 * 40
    assert costs["out[:] = pypto.exp(product) + product"] == {"arithmetic": 2 * 7 * 40, "bytes_stored": 7 * 40 * 4}


def test_the_table(explain, capsys):
    x = np.zeros(4096, np.float32)
    explain(lambda: [scale[(programs,)](x, x.copy(), 16 * programs) for programs in (24, 96)], format="text")
    printed = capsys.readouterr().err
    assert "2 launches of 24 to 96 programs; 0.5 to 2 per core, on 48 cores of Ascend910B1" in printed
    assert ["all", "7,680", "7,680", f"{32 * (sum(range(24)) + sum(range(96))):,}"] in map(
        str.split, printed.split("\n")
    )
    assert "an estimate" in printed
