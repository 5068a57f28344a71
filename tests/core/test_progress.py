import io
import threading

import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from ascendcore import progress


class Stream(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty, self.is_written = lambda: is_terminal, threading.Event()

    def write(self, text):
        count = super().write(text)
        self.is_written.set()
        return count


@pytest.fixture
def attach(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.005)
    monkeypatch.setenv("TERM", "xterm")

    def attach(*, is_terminal):
        monkeypatch.setattr("sys.stderr", stream := Stream(is_terminal))
        return stream

    return attach


def test_the_innermost_work_is_shown_and_erased(attach):
    stream = attach(is_terminal=True)
    with progress._line._lock:
        (outer := progress.working("running", "a")).__enter__()
        (inner := progress.working("proving")).__enter__()
    assert stream.is_written.wait(60)
    progress.print_above("a finding")
    for work in (inner, outer):
        work.__exit__(None, None, None)
    drawn = stream.getvalue().split("\r\x1b[K")
    assert drawn[1].startswith("ascendcore: proving a (")
    assert "a finding\n" in drawn
    assert drawn[-1] in ("", "a finding\n")


@pytest.mark.parametrize(("is_terminal", "is_silent", "quiet"), [(False, False, 0), (True, True, 0), (True, False, 99)])
def test_nothing_goes_to_a_pipe_over_a_prompt_or_for_short_work(attach, monkeypatch, is_terminal, is_silent, quiet):
    stream = attach(is_terminal=is_terminal)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", quiet)
    with progress.working("running", "a", is_silent=is_silent):
        assert not stream.is_written.wait(0.05)


def test_a_launch_names_each_of_its_phases(monkeypatch):
    @triton.jit
    def kernel(out):
        tl.store(out, 1)

    phases = []
    monkeypatch.setattr(progress, "_was_terminal", lambda _: True)
    monkeypatch.setattr(progress._line, "begin", lambda work: phases.append(f"{work.doing} {work.subject}"))
    with ascendcore.use("numpy", prove=True):
        kernel[(1,)](np.zeros(1))
    assert phases == ["building kernel", "proving kernel", "compiling kernel", "running kernel"]
