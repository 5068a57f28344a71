import subprocess
import sys

import pytest

from support import FILL_SCRIPT, command

SUITE = """
import subprocess, sys
import numpy as np, pytest, triton, triton.language as tl

@triton.jit
def poke(out, at):
    tl.store(out + at, 1)

@pytest.mark.parametrize("at", [0, 5, 6, 7])
def test_poke(at):
    poke[(1,)](np.zeros(1), at)

def test_child():
    code = "import triton, ascendcore.config as c; s = c.settings(); print(s.backend, s.chip.name)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "cpp Ascend910B3\\n"
"""
OPTIONS = ("--ascend-backend", "cpp", "--ascend-chip=Ascend910B3")


@pytest.fixture
def run_pytest(tmp_path):
    (tmp_path / "conftest.py").write_text("import triton")
    (tmp_path / "test_suite.py").write_text(SUITE)

    def run(*options):
        arguments = [sys.executable, "-m", "pytest", "-q", *options]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def test_it_is_inert_unless_asked(run_pytest):
    assert "No module named 'triton'" in run_pytest().stderr


def test_a_failure_shows_the_kernels_line_and_none_of_ours(run_pytest):
    report = run_pytest(*OPTIONS, "--tb=short").stdout
    assert "3 failed, 2 passed" in report
    frames = [line for line in report.splitlines() if ": in " in line]
    assert frames == ["test_suite.py:11: in test_poke", "test_suite.py:7: in poke"] * 3


@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_summary_lists_each_warning_once(workers, run_pytest):
    report = run_pytest(*OPTIONS, "--ascend-warn", "out-of-bounds", "-W", "error", "-n", workers).stdout
    assert "5 passed" in report
    assert report.count("test_suite.py:7: warning[out-of-bounds]") == 1
    assert "test_suite.py: poke (4)\nascendcore: 1 kernel ran, in 4 launches" in report
    assert "NO KERNEL" not in report


def test_a_run_without_kernels_says_so(run_pytest):
    assert "NO KERNEL RAN" in run_pytest(*OPTIONS, "-k", "child").stdout


def test_the_config_file_holds_after_a_change_of_folder(run_pytest, tmp_path):
    (tmp_path / "ascendcore.toml").write_text('warn = ["out-of-bounds"]')
    (tmp_path / "conftest.py").write_text("import os\ndef pytest_runtest_setup():\n    os.chdir(os.sep)")
    assert "4 passed" in run_pytest("--ascend-backend=numpy", "-k", "poke").stdout


def test_a_bad_option_is_a_usage_error(run_pytest):
    done = run_pytest("--ascend-backend", "cp")
    assert (done.returncode, "did you mean 'cpp'" in done.stderr) == (4, True)


def test_run_reaches_children_and_keeps_their_own_start_up(tmp_path):
    (tmp_path / "fill.py").write_text(FILL_SCRIPT)
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    (tmp_path / "parent.py").write_text("import subprocess, sys\nsubprocess.run([sys.executable, 'fill.py', '11'])")
    done = command("run", "--warn", "out-of-bounds", "parent.py", cwd=tmp_path, PYTHONPATH=tmp_path)
    assert sorted(done.stdout.split()) == ["90", "mine", "mine"]
    assert "warning[out-of-bounds]" in done.stderr


def test_pdb_stops_at_the_kernels_line(tmp_path):
    (tmp_path / "fill.py").write_text(FILL_SCRIPT.replace("    tl.store", "    breakpoint()\n    tl.store"))
    arguments = [sys.executable, "-m", "ascendcore", "run", "fill.py", "10"]
    typed = "p position\nc\n" * 3
    shown = subprocess.run(arguments, cwd=tmp_path, input=typed, capture_output=True, text=True, check=True).stdout
    assert "array([4, 5, 6, 7], dtype=int32)" in shown
    assert shown.count("fill()") == 3
    assert shown.endswith("90\n")
