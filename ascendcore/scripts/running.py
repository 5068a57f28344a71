"""Runs a user's script as Python would, with the dialects activated."""

import argparse
import contextlib
import importlib.util
import os
import runpy
import shlex
import sys
import traceback
from collections.abc import Iterator, Mapping
from typing import Any

from ascendcore import config, runtime
from ascendcore.activation import activate, activate_children
from ascendcore.backend import journal, known
from ascendcore.diagnostics import AscendcoreError, KernelError, Location, Refusal
from ascendcore.flags import FLAGS, UPDATE_BASELINE
from ascendcore.scripts.interrupts import keeping_interrupts

_PACKAGE = os.path.dirname(config.__file__) + os.sep


def add_script_arguments(parser: argparse.ArgumentParser) -> None:
    """All but `--backend`, whose meaning depends on the verb."""
    for key, options in FLAGS.items():
        if key != "backend":
            parser.add_argument(f"--{key}", **options)
    parser.add_argument("--update-baseline", **UPDATE_BASELINE)
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as `python -m` does")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="the script, then its own arguments")


def take_over(flags: Mapping[str, object]) -> config.Settings:
    """Put the flags in force and activate the dialects, for this process and its children."""
    config.set_flags({key: value for key, value in flags.items() if value is not None})
    settings = config.settings()
    activate()
    activate_children()
    return settings


def apply_flags(args: argparse.Namespace, backend: str | None = None, **keys: object) -> config.Settings:
    """Call this before `run_script`. Further config keys may be given as keywords. Gives the settings that result."""
    return take_over({key: getattr(args, key, None) for key in FLAGS} | {"backend": backend, **keys})


def _argv(args: argparse.Namespace) -> list[str]:
    argv = args.script[args.script[:1] == ["--"] :] if args.module is None else [*args.module, *args.script]
    if not argv:
        raise AscendcoreError("name a script to run, or a module after -m")
    return list(argv)


@contextlib.contextmanager
def journaled(args: argparse.Namespace, **fields: Any) -> Iterator[tuple[journal.Journal, list[str]]]:
    """One run of the script. Gives its journal, and a list that holds the baseline's summary once it has ended."""
    settings, updates = config.settings(), getattr(args, "update_baseline", False)
    comparison, lines = known.Comparison.begin(settings, updates=updates), list[str]()
    target, *words = _argv(args) if comparison else [""]
    arguments = "".join(f" {shlex.quote(word)}" for word in words)
    with journal.keeping(updates_baseline=updates, **fields) as run:
        try:
            with known.occasion(settings, getattr(args, "verb", "run"), target, arguments):
                yield run, lines
        finally:
            if comparison and os.getpid() == run.owner:
                lines += comparison.end(run, runtime.launches_in(run))


def run_script(args: argparse.Namespace) -> int:
    """Run the script as `__main__`. Gives the exit status."""
    is_journaled = (run := journal.current()) and run.owner == os.getpid()
    if not is_journaled and (config.settings().baseline or getattr(args, "update_baseline", False)):
        lines: list[str] = []
        try:
            with journaled(args, collects=False) as (_, lines):
                return _run(args)
        finally:
            sys.stderr.writelines(f"{line}\n" for line in lines)
    return _run(args)


def _run(args: argparse.Namespace) -> int:
    is_module, argv = args.module is not None, _argv(args)
    target = argv[0]
    sys.argv = argv
    sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(target))
    if not (importlib.util.find_spec(target.partition(".")[0]) if is_module else os.path.exists(target)):
        raise AscendcoreError(f"there is no {'module' if is_module else 'file'} {target!r}")
    try:
        with keeping_interrupts():
            if is_module:
                runpy.run_module(target, run_name="__main__", alter_sys=True)
            else:
                runpy.run_path(target, run_name="__main__")
    except Refusal as refusal:  # a dialect's name was used on the host
        raise at_the_users_line(refusal) from None
    except SystemExit as end:
        if not end.code:
            known.note_completed()
        raise
    except AscendcoreError:
        raise
    except Exception as error:
        report = traceback.TracebackException.from_exception(error)
        report.stack = traceback.StackSummary.from_list(_users_frames(error))
        print("".join(report.format()), end="", file=sys.stderr)
        return 1
    known.note_completed()
    return 0


def at_the_users_line(refusal: Refusal) -> KernelError:
    line = _users_frames(refusal)[-1]
    return refusal.at(Location(line.filename, line.lineno or 0, line.name))


def _users_frames(error: Exception) -> list[traceback.FrameSummary]:
    """Leaves out how the script was started and, for a refusal, how we came to it."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    hidden = ("<frozen runpy>", _PACKAGE) if isinstance(error, Refusal) else ("<frozen runpy>",)
    return [frame for frame in frames if not frame.filename.startswith(hidden)]
