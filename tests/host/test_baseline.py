"""Baselines and reports, under pytest and under the verbs."""

import json
import os
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from ascendcore.diagnostics import LEVELS
from ascendcore.reports.rules import RULES
from support import FILL_SCRIPT, command, fails

SUITE = """
import os, numpy as np, pytest, ascendcore, triton, triton.language as tl

@triton.jit
def overrun(p):
    tl.store(p + tl.arange(0, 4), 7)

@triton.jit
def collide(p):
    tl.store(p, tl.program_id(0))  # 竞争

def test_short():
    overrun[(1,)](np.zeros(3, np.int32))

def test_long():
    overrun[(1,)](np.zeros(4, np.int32))

def test_collide():
    collide[(2,)](np.zeros(1, np.int32))
"""
KILL = "\ndef test_kill():\n    os.kill(os.getpid(), 9)\n"
UPDATE = "--ascend-update-baseline"
OVERRUN = {
    "file": "test_it.py",
    "function": "overrun",
    "code": "out-of-bounds",
    "text": "tl.store(p + tl.arange(0, 4), 7)",
}


@pytest.fixture
def run(tmp_path):
    def run(*flags, suite=SUITE):
        (tmp_path / "test_it.py").write_text(suite, encoding="utf-8")
        words = [sys.executable, "-B", "-m", "pytest", "--ascend-check", "--ascend-baseline=known.json", *flags]
        env = os.environ | {"TMPDIR": str(tmp_path)}  # a killed run leaves its journal
        return subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)

    return run


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def codes(path, key="findings"):
    return [each["code"] for each in read(path)[key]]


def save(path, *entries):
    path.write_text(json.dumps({"version": 1, "findings": entries}))


def test_the_life_of_a_baseline(run, tmp_path):
    known = tmp_path / "known.json"
    assert run(UPDATE, "-n2").returncode == 0
    assert codes(known) == ["race", "out-of-bounds"]
    assert OVERRUN.items() <= read(known)["findings"][1].items()
    first = known.read_bytes()

    partial = run(UPDATE, "-k", "long", suite="\n\n" + SUITE)  # it launches `overrun`, within bounds
    assert known.read_bytes() == first
    assert "0 known findings, 0 added, 1 that this run did not reach" in partial.stdout

    run(UPDATE, "--ascend-ignore=out-of-bounds", "-k", "short")
    assert known.read_bytes() == first

    mended = SUITE.replace("zeros(3", "zeros(5")
    listed = run(suite="\n\n" + mended)
    assert (listed.returncode, known.read_bytes()) == (0, first)
    assert "no longer occurs: test_it.py, in overrun: [out-of-bounds]" in listed.stdout

    run(UPDATE, "-k", "short", suite=mended)
    assert codes(known) == ["race"]


def test_a_new_finding_fails_and_reaches_the_report_from_a_worker(run, tmp_path):
    save(tmp_path / "known.json", OVERRUN)
    expected = "\ndef test_expected():\n    pytest.raises(ascendcore.KernelError, lambda: overrun[(1,)](3))\n"
    assert "1 failed, 3 passed" in run("-n2", "--ascend-report=found.sarif", suite=SUITE + expected).stdout
    sarif = read(tmp_path / "found.sarif")
    (found,) = sarif["runs"]
    assert {each["ruleId"]: "suppressions" in each for each in found["results"]} == {
        "out-of-bounds": True,
        "race": False,
    }
    assert (sarif["$schema"].endswith("sarif-2.1.0.json"), found["invocations"]) == (
        True,
        [{"executionSuccessful": True}],
    )
    rules = found["tool"]["driver"]["rules"]
    assert [rule["id"] for rule in rules] == ["out-of-bounds", "race"]
    assert all(rule[part]["text"] for rule in rules for part in ("shortDescription", "fullDescription", "help"))


def test_a_worker_on_another_machine_sends_what_it_finds(run, tmp_path):
    """Such a worker has a copy of the checkout, and inherits no variables."""
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "test_it.py").write_text(SUITE, encoding="utf-8")
    worker = f"popen//chdir={elsewhere}//python=env -u _ASCENDCORE_JOURNAL {shlex.quote(sys.executable)}"
    done = run(UPDATE, "--dist=load", f"--tx={worker}", "--ascend-report=found.json")
    assert "collide (1), overrun (2)\nascendcore: 2 kernels ran, in 3 launches" in done.stdout
    assert codes(tmp_path / "found.json", "known") == ["out-of-bounds", "race"]
    assert OVERRUN.items() <= read(tmp_path / "known.json")["findings"][1].items()


def test_a_killed_run_loses_nothing(run, tmp_path):
    known, report = tmp_path / "known.json", tmp_path / "found.json"
    save(known, OVERRUN)
    assert run("--ascend-report=found.json", suite=SUITE + KILL).returncode == -signal.SIGKILL
    assert (codes(report), codes(report, "known"), read(report)["script_status"]) == (["race"], ["out-of-bounds"], None)
    assert run(UPDATE, "-k", "collide or kill", suite=SUITE + KILL).returncode == -signal.SIGKILL
    assert codes(known) == ["race", "out-of-bounds"]


def test_a_malformed_baseline_stops_pytest_and_is_left_alone(run, tmp_path):
    (tmp_path / "known.json").write_text("<<<<<<< HEAD")
    done = run(UPDATE, "-n2")
    assert (done.returncode, done.stderr.count("known.json is not a baseline")) == (4, 1)
    assert (tmp_path / "known.json").read_text() == "<<<<<<< HEAD"


def test_verbs_share_a_baseline_that_a_config_file_names(tmp_path):
    (folder := tmp_path / "a b").mkdir()
    (folder / "fill.py").write_text(FILL_SCRIPT)
    (tmp_path / "ascendcore.toml").write_text('baseline = "known.json"')
    assert command("run", "--update-baseline", "fill.py", "11", cwd=folder).returncode == 0
    assert [each["file"] for each in read(tmp_path / "known.json")["findings"]] == ["a b/fill.py"]
    done = command("check", "--format", "json", "a b/fill.py", "11", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["errors"], "1 known finding" in done.stderr) == (0, 0, True)
    (folder / "fill.py").write_text(FILL_SCRIPT.replace("position < n", "position < 10"))
    assert "was removed" in command("check", "--update-baseline", "fill.py", "10", cwd=folder).stderr
    assert codes(tmp_path / "known.json") == []


def test_a_script_that_is_killed_has_a_report(tmp_path):
    (tmp_path / "fill.py").write_text(FILL_SCRIPT + "import os; os.kill(os.getpid(), 9)")
    command("check", "--format", "json", "-o", "found.json", "fill.py", "11", cwd=tmp_path, TMPDIR=tmp_path)
    assert codes(tmp_path / "found.json") == ["out-of-bounds"]


@triton.jit
def twice(p, old, new):
    tl.store(p + old + tl.program_id(0), 1)
    tl.store(p + new + tl.program_id(0), 2)


def test_a_known_error_does_not_stop_a_launch_or_hide_a_new_one(backend, tmp_path):
    text = "tl.store(p + old + tl.program_id(0), 1)"
    save(
        tmp_path / "known.json",
        OVERRUN | {"file": os.path.relpath(__file__, tmp_path), "function": "twice", "text": text},
    )
    with ascendcore.use(baseline=tmp_path / "known.json"):
        twice[(3,)](out := np.zeros(3), 9, 0)
        assert out.tolist() == [2, 2, 2]
        with fails("out-of-bounds", at="p + new"):
            twice[(3,)](out, 9, 9)


@pytest.mark.parametrize(
    ("content", "fragment"),
    [
        (None, "there is no baseline"),
        (b"", "line 1"),
        (b"\xff", "utf-8"),
        (b"[]", '"version"'),
        (b'{"version": 2}', "version 2"),
        (b'{"version": 1, "findings": [{"file": 3}]}', "finding 1"),
    ],
)
def test_a_bad_baseline_is_one_clear_error(content, fragment, tmp_path):
    if content is not None:
        (tmp_path / "known.json").write_bytes(content)
    with ascendcore.use(baseline=tmp_path / "known.json"), pytest.raises(ascendcore.AscendcoreError, match=fragment):
        twice[(1,)](np.zeros(1), 9, 0)


def test_every_code_has_a_rule():
    assert RULES.keys() == LEVELS.keys()
