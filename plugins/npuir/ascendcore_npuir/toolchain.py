"""The vendor's toolchain, in worker processes. It installs a `triton` of its own, so it cannot share ours."""

import atexit
import contextlib
import functools
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import threading
from typing import Any

from ascendcore import AscendcoreError
from ascendcore.backend import Settings
from ascendcore_npuir import keys
from ascendcore_npuir.jobs import Job

_WORKER = pathlib.Path(__file__).with_name("worker")
_FOREIGN_VARIABLES = ("PYTHON", "TRITON_", "MLIR_", "_ASCENDCORE_", "ASCENDCORE_")
_MAX_WORKERS = 8
_SECONDS_TO_START = 120
_PACKAGES = "triton-ascend==3.2.0 ascendnpu-ir==1.2.0 pybind11 setuptools"


def _advice(python: str) -> str:
    if python != sys.executable:
        return f"Run `{python} -m pip install {_PACKAGES}`, or change {keys.PYTHON.key}"
    install = "`pip install './plugins/npuir[toolchain]'` in a clone of ascendcore"
    if sys.platform != "linux":
        return f"Its wheels are for Linux. There, or in a container, run {install}. `ascendcore check` needs none"
    if sys.version_info[:2] != (3, 11):
        steps = f"python3.11 -m venv toolchain && toolchain/bin/pip install {_PACKAGES}"
        return f'It has no wheel for this Python. Run `{steps}`, and set {keys.PYTHON.key} = "toolchain/bin/python"'
    return f"Run {install}"


class _Worker:
    """It answers each line of JSON with one. `worker/server.py` is the other side."""

    def __init__(self, python: str, compiler: str) -> None:
        self._python, self._owner = python, os.getpid()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as the process
        environment = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN_VARIABLES)}
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._errors}
        try:
            command = [python, str(_WORKER / "__main__.py"), compiler]
            self._process = subprocess.Popen(command, env=environment, cwd=_WORKER, start_new_session=True, **pipes)
        except OSError as error:
            self._errors.close()
            raise AscendcoreError(f"{keys.PYTHON.key}: cannot run {python}: {error.strerror}") from None
        atexit.register(self.close)
        self.greeting = self.ask(None, _SECONDS_TO_START)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: str | None, seconds: float) -> dict[str, Any]:
        assert self._process.stdin
        assert self._process.stdout
        limit = threading.Timer(seconds, self._process.kill)
        limit.daemon = True
        limit.start()
        try:
            if request:
                self._process.stdin.write(f"{request}\n".encode())
                self._process.stdin.flush()
            reply: dict[str, Any] = json.loads(self._process.stdout.readline())
        except (OSError, ValueError):
            reply = {"lost" if request else "unusable": self._last_words() or f"{self._python} gave no answer"}
            self.close()
        finally:
            limit.cancel()
        if "unusable" in reply:
            self.close()
            advice = reply.get("advice") or _advice(self._python)
            raise AscendcoreError(f"the vendor's toolchain cannot be used: {reply['unusable']}. {advice}")
        return reply

    def _last_words(self) -> str:
        self._errors.seek(0)
        return self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]

    def close(self) -> None:
        """The worker ends its compiler and removes its files. It also does so by itself if this process is killed."""
        if os.getpid() == self._owner and not self._errors.closed:
            self._process.terminate()
            with contextlib.suppress(BrokenPipeError), self._errors, self._process:
                pass


class Toolchain:
    """Workers start as they are needed, and stay."""

    def __init__(self, python: str, compiler: str, workers: int) -> None:
        self._start = functools.partial(_Worker, python, compiler)
        self._idle = [first := self._start()]
        self._places = threading.Semaphore(workers)
        self.front_end_version: str = first.greeting["front_end_version"]
        self.name: str = first.greeting["name"]
        self.fingerprint: str = first.greeting["fingerprint"]

    def run(self, job: Job, seconds: float) -> dict[str, Any]:
        """Gives a `Transcript`, as JSON."""
        with self._places:
            worker = self._take()
            reply = worker.ask(f"{seconds} {job.text}", seconds + _SECONDS_TO_START)
            self._idle.append(worker)
        return reply

    def _take(self) -> _Worker:
        with contextlib.suppress(IndexError):
            while not (worker := self._idle.pop()).is_alive:
                worker.close()
            return worker
        return self._start()


@functools.cache
def _toolchain(python: str, compiler: str, threads: int, _family: str, _process: int) -> Toolchain:
    """Triton-Ascend fixes the chip's family as it is imported, and a forked process must not share the pipes."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    return Toolchain(python, compiler, min(threads or cpus, _MAX_WORKERS))


def chosen(settings: Settings) -> Toolchain:
    python, compiler = keys.path_of(keys.PYTHON, settings) or sys.executable, keys.path_of(keys.COMPILER, settings)
    return _toolchain(python, compiler, settings.threads, settings.chip.family, os.getpid())
