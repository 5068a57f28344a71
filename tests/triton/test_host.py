import linecache
import os
import subprocess
import sys

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.runtime import driver

import ascendcore
from support import FILL_SCRIPT


def test_device_queries_follow_the_chip():
    with ascendcore.use(chip="Ascend910B4"):
        assert driver.active.utils.get_device_properties(0) == {
            "max_shared_mem": 1,
            "num_aicore": 20,
            "num_vectorcore": 40,
        }
        target = triton.runtime.driver.active.get_current_target()
    assert (target.backend, target.arch, target.warp_size) == ("npu", "Ascend910B4", 0)


def test_do_bench_reports_the_clock(monkeypatch):
    clock = [0.0]
    durations = iter([9, 1, 2, 6])
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])

    def work():
        clock[0] += next(durations)

    assert triton.testing.do_bench(work, warmup=0, rep=9000, quantiles=[0.5, 0, 1]) == [2000, 1000, 6000]


def test_perf_report_prints_a_table(capsys):
    table = triton.testing.Benchmark(["n"], [1, 2], "scale", [10, 100], ["a", "b"], "demo", {}, ylabel="GB/s")
    triton.testing.perf_report(table)(lambda n, scale: (n * scale, 0, 0)).run(print_data=True)
    assert capsys.readouterr().out.splitlines()[1:] == ["n\ta\tb", "1\t10\t100", "2\t20\t200"]


def test_a_compile_error_is_tritons_compilation_error():
    @triton.jit
    def broken():
        tl.arange(3, 3)

    with pytest.raises(triton.compiler.errors.CompilationError, match="start < end"):
        broken[(1,)]()


def test_a_kernel_from_a_notebook_cell(monkeypatch):
    """IPython keeps each cell in `linecache`, under a name that is no file."""
    cell, name = "x = 1\n\n@triton.jit\ndef kernel(out):\n    tl.store(out, 7)\n", "<ipython-input-3-abc>"
    monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(keepends=True), name))
    scope, out = {"triton": triton, "tl": tl}, np.zeros(1)
    exec(compile(cell, name, "exec"), scope)
    scope["kernel"][(1,)](out)
    assert out[0] == 7


def test_a_cell_of_ipython(tmp_path):
    cells = ["import ascendcore; ascendcore.activate()", "%env UNUSED=1\n" + FILL_SCRIPT.replace("sys.argv[1]", "10")]
    script = f"import IPython\nfor cell in {cells!r}: IPython.InteractiveShell.instance().run_cell(cell).raise_error()"
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).endswith("90\n")


def test_launching_a_vendor_kernel_is_unsupported():
    with pytest.raises(ascendcore.AscendcoreError, match="gather_2d_simd is valid on the device") as caught:
        tl.extra.kernels.gather_2d_simd[(1,)](np.zeros(1))
    assert caught.value.code == "unsupported"


@triton.jit
def doublings(out, N: tl.constexpr):
    count = tl.standard._log2(N) + tl.core.CONSTEXPR_0
    total = 1
    while tl.condition(count > 0, disable_licm=True):
        total, count = total * 2, count - 1
    tl.store(out, total)


def test_the_private_helpers_that_libraries_import():
    out = np.zeros(1)
    doublings[(1,)](out, 100)
    assert out[0] == 64
