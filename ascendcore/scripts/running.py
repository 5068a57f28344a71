"""Runs a user's script as Python would, with the dialects activated."""

import argparse
import importlib.util
import os
import runpy
import sys
import traceback
from collections.abc import Mapping

from ascendcore import config
from ascendcore.activation import activate, activate_children
from ascendcore.diagnostics import AscendcoreError, Location, Refusal
from ascendcore.flags import FLAGS
from ascendcore.scripts.interrupts import keeping_interrupts

_PACKAGE = os.path.dirname(config.__file__) + os.sep


def add_script_arguments(parser: argparse.ArgumentParser) -> None:
    """All but `--backend`, whose meaning depends on the verb."""
    for key, options in FLAGS.items():
        if key != "backend":
            parser.add_argument(f"--{key}", **options)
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


def run_script(args: argparse.Namespace) -> int:
    """Run the script as `__main__`. Gives the exit status."""
    is_module = args.module is not None
    argv = [*args.module, *args.script] if is_module else args.script[args.script[:1] == ["--"] :]
    if not argv:
        raise AscendcoreError("name a script to run, or a module after -m")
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
        line = _users_frames(refusal)[-1]
        raise refusal.at(Location(line.filename, line.lineno or 0, line.name)) from None
    except AscendcoreError:
        raise
    except Exception as error:
        report = traceback.TracebackException.from_exception(error)
        report.stack = traceback.StackSummary.from_list(_users_frames(error))
        print("".join(report.format()), end="", file=sys.stderr)
        return 1
    return 0


def _users_frames(error: Exception) -> list[traceback.FrameSummary]:
    """Leaves out how the script was started and, for a refusal, how we came to it."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    hidden = ("<frozen runpy>", _PACKAGE) if isinstance(error, Refusal) else ("<frozen runpy>",)
    return [frame for frame in frames if not frame.filename.startswith(hidden)]
