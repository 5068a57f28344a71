"""Finishes a script's work before its report is written. Python would do so at exit, which is too late.

It has no public calls for this.
"""

import atexit
import contextlib
import gc
import multiprocessing.util
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator

from ascendcore.backend.findings import record
from ascendcore.diagnostics import Finding, KernelError, Level

SECONDS_FOR_CHILDREN = 60

_SECONDS_IN_SILENCE = 2
_SECONDS_BETWEEN_POLLS = 0.02


@contextlib.contextmanager
def finisher(*, ends_process: bool) -> Iterator[Callable[[], bool]]:
    """Wraps the script. Gives a function to call at its end, which says whether all of its work has ended.

    Nothing is finished unless the process ends with the script, since a process cannot start a pool after that.
    """
    # Forked children inherit the writing end, so the pipe ends when the last of them does.
    reading, writing = os.pipe()
    with open(reading, "rb") as forks, open(writing, "wb") as ours, _recording_dropped_errors():

        def finish() -> bool:
            if not ends_process:
                return True
            threading._shutdown()  # type: ignore[attr-defined]
            atexit._run_exitfuncs()
            multiprocessing.util._exit_function()  # type: ignore[attr-defined]
            ours.close()
            return _wait_for_children(lambda: bool(select.select([forks], [], [], 0)[0]))

        yield finish


@contextlib.contextmanager
def _recording_dropped_errors() -> Iterator[None]:
    """Python prints and drops an exception in an exit handler or a finaliser."""
    previous = sys.unraisablehook

    def hook(dropped: "sys.UnraisableHookArgs") -> None:
        if isinstance(error := dropped.exc_value, KernelError):
            print(error, file=sys.stderr)
            record(Finding(error.diagnostic, Level.ERROR))
        else:
            previous(dropped)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = previous


def _wait_for_children(have_forks_ended: Callable[[], bool]) -> bool:
    # `os.wait` would also wait for the helpers of `multiprocessing`, which end only after this process.
    kinds = subprocess.Popen, *subprocess.Popen.__subclasses__()
    children = [each for each in gc.get_referrers(*kinds) if type(each) in kinds and getattr(each, "pid", None)]
    for child in children:
        with contextlib.suppress(OSError):
            if child.stdin:  # one that serves this process ends when its input does
                child.stdin.close()

    def end_within(seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not (have_forks_ended() and all(child.poll() is not None for child in children)):
            if time.monotonic() > deadline:
                return False
            time.sleep(_SECONDS_BETWEEN_POLLS)
        return True

    if end_within(_SECONDS_IN_SILENCE):
        return True
    print(f"ascendcore: waiting up to {SECONDS_FOR_CHILDREN} s for a process that the script started", file=sys.stderr)
    if end_within(SECONDS_FOR_CHILDREN):
        return True
    print("ascendcore: error: it still runs, so findings may be missing; wait for it, or end it", file=sys.stderr)
    return False
