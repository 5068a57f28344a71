"""A script's findings reach its report from wherever its kernels run, and Ctrl-C is never lost."""

import json
import os

import pytest

from support import PRELUDE, command

OVERRUN = f"""{PRELUDE}
import atexit, concurrent.futures, multiprocessing, os, subprocess, sys, threading, time

@triton.jit
def fill(p):
    tl.store(p + tl.arange(0, 4), 7)

def work(*_):
    try:
        fill[(1,)](np.zeros(3, np.int32))
    except Exception:
        pass
"""

WORKERS = {
    "fork": "with multiprocessing.get_context('fork').Pool(1) as pool: pool.map(work, [0])",
    "spawn": "multiprocessing.get_context('spawn').Process(target=work).start()",
    "killed": "os.wait() if os.fork() else (work(), os.kill(os.getpid(), 9))",
    "subprocess": "work() if sys.argv[1:] else subprocess.run([sys.executable, __file__, 'child'])",
    "thread": "threading.Timer(0.2, work).start()",
    "exit handler": "atexit.register(work)",
    "child left running": "work() if sys.argv[1:] else subprocess.Popen([sys.executable, __file__, 'child'])",
    "fork left running": "os.fork() or (time.sleep(0.5), work())",
}


@pytest.mark.parametrize(("verb", "worker"), [*(("check", each) for each in WORKERS), ("prove", "spawn")])
def test_an_error_in_a_worker_fails_the_command(verb, worker, tmp_path):
    (tmp_path / "s.py").write_text(f"{OVERRUN}\nif __name__ == '__main__':\n    {WORKERS[worker]}\n")
    done = command(verb, "--format", "json", "s.py", cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    assert {(each["code"], each["function"]) for each in json.loads(done.stdout)["findings"]} == {
        ("out-of-bounds", "fill")
    }


def test_errors_that_the_script_never_sees(tmp_path):
    (tmp_path / "s.py").write_text(f"""{OVERRUN}
@triton.jit
def warmed(p): tl.store(p, tl.arange(0, 8))
@triton.jit
def last(p): tl.store(p, tl.arange(0, 8))
@triton.autotune([triton.Config({{"N": n}}) for n in (0, 1)], [])
@triton.jit
def tuned(p, N: tl.constexpr): tl.static_assert(N)

x, pool = np.zeros(1), concurrent.futures.ThreadPoolExecutor()
pool.submit(warmed.warmup, x, grid=(1,))
pool.submit(tuned[(1,)], x).result()
atexit.register(last[(1,)], x)
""")
    done = command("check", "--format", "json", "s.py", cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    assert [each["function"] for each in json.loads(done.stdout)["findings"]] == ["warmed", "last"]


def test_a_child_that_does_not_end_fails_the_command(tmp_path):
    (tmp_path / "s.py").write_text("""
import os, subprocess
from ascendcore.scripts import ending
ending.SECONDS_FOR_CHILDREN = ending._SECONDS_IN_SILENCE = 0
reading, writing = os.pipe()
subprocess.Popen(["cat"], stdin=reading)
""")
    done = command("check", "s.py", cwd=tmp_path)
    assert done.returncode == 1
    assert "findings may be missing" in done.stderr


def test_ctrl_c_in_a_weak_references_callback(tmp_path):
    (tmp_path / "s.py").write_text("""
import signal, time, weakref
class Thing: pass
thing = Thing()
reference = weakref.ref(thing, lambda _: signal.raise_signal(signal.SIGINT))
del thing
time.sleep(60)
""")
    done = command("run", "s.py", cwd=tmp_path, timeout=50)
    assert (done.returncode, done.stderr) == (130, "ascendcore: interrupted\n")


@pytest.mark.parametrize(
    "arguments", ["check --format sarif -o report", "check --format json -o report", "run --backend cpp"]
)
def test_a_script_whose_path_is_not_utf_8(arguments, tmp_path):
    folder = tmp_path / os.fsdecode("测试".encode("gbk"))
    folder.mkdir()
    (folder / "s.py").write_text(OVERRUN + "fill[(1,)](np.zeros(3, np.int32))")
    done = command(*arguments.split(), folder / "s.py", cwd=tmp_path)
    assert done.returncode == 1
    assert "error[out-of-bounds]" in done.stderr
    assert "Traceback" not in done.stderr
    assert "-o" not in arguments or json.loads((tmp_path / "report").read_bytes())
