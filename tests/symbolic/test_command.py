"""`ascendcore prove` and `pytest --ascend-prove`."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import ascendcore
from ascendcore_symbolic.prover import launches
from support import FILL_SCRIPT, PRELUDE, command, fails


def test_a_proved_launch_is_then_run(tmp_path):
    (tmp_path / "fill.py").write_text(FILL_SCRIPT)
    done = command("prove", "fill.py", 10, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "90\n")
    assert "1 proved, 0 refuted, 0 unproved" in done.stderr


def test_a_refutation_is_told_once(tmp_path):
    (tmp_path / "fill.py").write_text(FILL_SCRIPT)
    done = command("prove", "--format", "json", "fill.py", 11, cwd=tmp_path)
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["code"], finding["program"]) == (1, "out-of-bounds", [2, 0, 0])
    assert "at lane [2]" in finding["details"]


IN_A_WORKER = """
import multiprocessing

@triton.jit
def mark(out):
    tl.store(out, tl.program_id(0))

def work(programs):
    mark[(programs,)](np.zeros(1, np.int32))

if __name__ == "__main__":
    work(1)
    worker = multiprocessing.get_context(sys.argv[1]).Process(target=work, args=[2])
    worker.start()
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_workers_launches_are_proved_and_counted(tmp_path, method):
    (tmp_path / "workers.py").write_text("import sys\n" + PRELUDE + IN_A_WORKER)
    done = command("prove", "workers.py", method, cwd=tmp_path)
    assert done.returncode == 1
    for text in ("error[race]", "1 error, 0 warnings", "1 proved, 1 refuted, 0 unproved"):
        assert text in done.stderr


RACING_TESTS = """
@triton.jit
def mark(out, step):
    tl.store(out + tl.program_id(0) * step, tl.program_id(0))

def test_apart():
    out = np.zeros(4, np.int32)
    mark[(4,)](out, 1)
    assert out.tolist() == [0, 1, 2, 3]

def test_together():
    mark[(4,)](np.zeros(4, np.int32), 0)
"""


def test_under_pytest(tmp_path):
    (tmp_path / "test_marks.py").write_text(PRELUDE + RACING_TESTS)
    line = [sys.executable, "-m", "pytest", "--ascend-prove"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    for text in ("1 failed, 1 passed", "error[race]", "1 proved, 1 refuted"):
        assert text in done.stdout


@pytest.fixture
def _proving():
    with ascendcore.use(prove=True):
        yield


@triton.jit
def clear(x, stride, BLOCK: tl.constexpr):
    at = tl.program_id(0) * stride + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at) * 0)


@pytest.mark.usefixtures("_proving")
def test_meta_tensors_are_analysed_and_not_run():
    x = torch.empty(25_000, 2**20, device="meta")
    clear[(2048,)](x, 2**20, 64)
    with fails("int-overflow", "2048 * 1048576 becomes -2147483648"):
        clear[(len(x),)](x, 2**20, 64)


@pytest.mark.usefixtures("_proving")
def test_a_tuner_passes_over_the_configs_that_do_not_fit():
    def tuned(*blocks):
        return triton.autotune([triton.Config({"BLOCK": block}) for block in blocks], key=[])(clear)

    x = np.ones(2**17, np.float32)
    tuned(2**16, 64)[(1,)](x, 0)
    assert np.count_nonzero(x == 0) == 64
    with fails("ub-overflow"):
        tuned(2**16, 2**17)[(1,)](x, 0)


@pytest.mark.usefixtures("_proving")
def test_what_the_devices_compiler_refuses_is_an_error():
    @triton.jit
    def halve(x):
        tl.store(x + tl.arange(0, 8), tl.load(x + tl.arange(0, 8)) // 3)

    with ascendcore.use(chip="Ascend910B1"):
        halve[(1,)](np.ones(8, np.int32))
        with fails("device-differs", at="// 3"):
            halve[(1,)](np.ones(8, np.uint32))


@pytest.mark.usefixtures("_proving")
def test_launches_of_one_shape_are_proved_once(monkeypatch):
    proved, judge = [], launches.judge
    monkeypatch.setattr(launches, "judge", lambda *args, **kwargs: proved.append(args) or judge(*args, **kwargs))
    kept = [np.ones(16) for _ in range(3)]
    for x in kept:
        clear[(2,)](x, 8, 8)
    assert (len(proved), np.sum(kept)) == (1, 0)
    for extent, stride, code in ((15, 8, "out-of-bounds"), (16, 7, "race")):
        with fails(code):
            clear[(2,)](np.ones(extent), stride, 8)
