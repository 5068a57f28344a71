"""Answers each job in a forked child, so that Triton is imported once and a crash or a hang costs only that job.

The child has a process group and a folder of its own, and both are removed however it ends.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import pathlib
import select
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from . import pipeline
from .installation import Installation, Unusable


def serve(compiler: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signal.signal(signal.SIGTERM, _leave)
    try:
        installation = Installation(compiler)
        print(json.dumps(installation.greeting()), file=replies, flush=True)
        for line in sys.stdin:
            seconds, _, text = line.partition(" ")
            job = json.loads(text)
            pipeline.load(job["family"])
            reply = _isolated(functools.partial(pipeline.run, job, installation.compiler), float(seconds))
            print(json.dumps(reply), file=replies, flush=True)
    except Unusable as error:
        print(json.dumps({"unusable": str(error), "advice": error.advice}), file=replies, flush=True)


def _leave(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit()


def _isolated(work: Callable[[], dict[str, Any]], seconds: float) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="ascendcore-compile-") as name:
        reply, log = pathlib.Path(name, "reply.json"), pathlib.Path(name, "log")
        log.touch()
        ended, running = os.pipe()
        if (child := os.fork()) == 0:
            _be_child(work, reply, log)
        try:
            with contextlib.suppress(OSError):  # the child does it too, since either may be first
                os.setpgid(child, child)
            os.close(running)
            ready = select.select([ended, sys.stdin.fileno()], [], [], seconds)[0]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            os.close(ended)
        if sys.stdin.fileno() in ready:  # the client has gone
            sys.exit()
        if not ready:
            return {"timed_out": seconds}
        if status == 0 and reply.exists():
            return dict(json.loads(reply.read_text()))
        return {"tool": "front end", "status": status, "output": log.read_text(errors="replace")}


def _be_child(work: Callable[[], dict[str, Any]], reply: pathlib.Path, log: pathlib.Path) -> NoReturn:
    try:
        import resource  # noqa: PLC0415 - where it is missing, the greeting must still say what to install

        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream.fileno())
        os.chdir(reply.parent)
        tempfile.tempdir = os.environ["TMPDIR"] = os.getcwd()
        reply.write_text(json.dumps(work()))
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
