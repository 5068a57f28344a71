"""Runs a script for its findings: goes on after each where that is safe, and ends with a count and a report."""

import argparse
import contextlib
import functools
import multiprocessing.util
import os
import pathlib
import sys
import threading
from collections.abc import Callable, Iterator

from ascendcore.backend import journal
from ascendcore.backend.findings import Finding, findings_in, warned
from ascendcore.diagnostics import AscendcoreError, KernelError, Level
from ascendcore.plugins import registry
from ascendcore.scripts.formats import FORMATS, summary
from ascendcore.scripts.running import run_script

_STDOUT, _STDERR = 1, 2


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text", help="json and sarif go to standard output")
    parser.add_argument("-o", "--output", metavar="FILE", type=pathlib.Path, help="write the report there instead")


def run_and_report(args: argparse.Namespace, run: Callable[[argparse.Namespace], int] = run_script) -> int:
    """Calls `run` under the options of `add_report_arguments`. The status is 1 if an error was found."""
    output = args.output and args.output.absolute()
    if output and (output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK)):
        raise AscendcoreError(f"cannot write {output}; give --output a file in a folder that can be written")
    takes_stdout = args.format != "text" and not output
    folder = os.getcwd()
    warned.clear()
    with journal.keeping(collects=True) as kept, _stdout_to_stderr() if takes_stdout else contextlib.nullcontext():
        status = _status_of(functools.partial(run, args), kept)
        if os.getpid() != kept.owner:  # a forked child has come to the script's end
            return status
        _wait_for_workers()
        findings, closing_lines = findings_in(kept), summary_lines(kept)
    os.chdir(folder)
    if output:
        output.write_text(FORMATS[args.format](findings, status) + "\n", encoding="utf-8", errors="backslashreplace")
    elif takes_stdout:
        print(FORMATS[args.format](findings, status))
    sys.stdout.flush()
    print(summary(findings, status), *closing_lines, sep="\n", file=sys.stderr)
    return status or int(any(finding.level is Level.ERROR for finding in findings))


def summary_lines(run: journal.Journal) -> list[str]:
    return [line for lines in registry().hook.ascendcore_summary(counts=run.counts()) for line in lines]


def _wait_for_workers() -> None:
    """Python would wait for them at exit, which is too late for the report. It has no public call for this."""
    threading._shutdown()  # type: ignore[attr-defined]
    multiprocessing.util._exit_function()  # type: ignore[attr-defined]


def _status_of(run: Callable[[], int], kept: journal.Journal) -> int:
    try:
        return run()
    except KernelError as error:
        print(error, file=sys.stderr)
        kept.append(Finding(error.diagnostic, Level.ERROR))
        return 1
    except SystemExit as end:
        if isinstance(end.code, int | None):
            return int(end.code or 0)
        print(end.code, file=sys.stderr)
        return 1


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """By descriptor, so that it also holds for C code and child processes."""
    sys.stdout.flush()
    saved = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, _STDOUT)
        os.close(saved)
