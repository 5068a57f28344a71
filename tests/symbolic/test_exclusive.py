"""The prover among threads, forks and Ctrl-C."""

import gc
import signal
import subprocess
import sys
import weakref

import pytest
import triton
import triton.language as tl
import z3

from ascendcore_symbolic import prove, size, tensor
from support import PRELUDE


@triton.jit
def fill(x, n):
    i = tl.program_id(0) * 8 + tl.arange(0, 8)
    tl.store(x + i, 1.0, mask=i <= n)


N = size("n", 1, 1000)


def launch(x, n):
    fill[(triton.cdiv(n, 8),)](x, n)


FORKS = """
import faulthandler, os, threading
import ascendcore_symbolic as symbolic

@triton.jit
def fill(x, n):
    i = tl.program_id(0) * 8 + tl.arange(0, 8)
    tl.store(x + i, 1.0, mask=i <= n)

def attempt(pause=lambda: None):
    n = symbolic.size("n", 1, 1000)
    return symbolic.prove(lambda x: (pause(), fill[(triton.cdiv(n, 8),)](x, n)), None, symbolic.tensor(n)).sizes

def fork():
    if not (child := os.fork()):
        faulthandler.dump_traceback_later(30, exit=True)
        os._exit(attempt() != {"n": 1})
    assert os.waitpid(child, 0)[1] == 0

def keep_proving():
    while not done.is_set():
        attempt()

fill[(1,)](np.zeros(8, np.float32), 1)
done, inside = threading.Event(), threading.Event()
threading.Thread(target=keep_proving, daemon=True).start()
for _ in range(4):  # the first while the thread imports the prover, the others while it solves
    fork()
waiting = threading.Thread(target=attempt, args=[lambda: (inside.set(), done.wait())], daemon=True)
waiting.start()
inside.wait()
fork()  # while a launching function waits for this thread
done.set()
[each.join() for each in threading.enumerate() if each.daemon]
"""


def test_a_fork_while_another_thread_proves(tmp_path):
    (tmp_path / "forks.py").write_text(PRELUDE + FORKS)
    line = [sys.executable, "-m", "ascendcore", "run", "forks.py"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def press_once():
    previous, presses = signal.signal(signal.SIGINT, signal.default_int_handler), [signal.SIGINT]
    yield lambda *_: presses and signal.raise_signal(presses.pop())
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


@pytest.mark.parametrize(("owner", "name"), [(z3.AstRef, "__del__"), (z3.Solver, "__del__"), (z3.Ast, "from_param")])
def test_ctrl_c_inside_z3(press_once, owner, name):
    code = getattr(owner, name).__code__
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        sys.setprofile(lambda frame, *_: frame.f_code is code and press_once())
        try:
            prove(launch, None, tensor(N), N)
        finally:
            sys.setprofile(None)
    assert prove(launch, None, tensor(N), N).sizes == {"n": 1}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_in_a_weak_references_callback(press_once):
    def dropping(x, n):
        weakref.finalize(set(), press_once)
        launch(x, n)

    with pytest.raises(KeyboardInterrupt):
        prove(dropping, None, tensor(N), N)


def test_no_finaliser_of_z3_is_left_to_run_later():
    def alive():
        return sum(issubclass(type(each), z3.Z3PPObject) for each in gc.get_objects())

    gc.disable()
    try:
        before = alive()
        assert prove(launch, None, tensor(N), N).sizes == {"n": 1}
        assert alive() <= before
    finally:
        gc.enable()
