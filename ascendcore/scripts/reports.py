"""Runs a script for its findings: goes on after each where that is safe, and ends with a count and a report."""

import argparse
import contextlib
import functools
import os
import pathlib
import sys
from collections.abc import Callable, Iterator

import attrs

from ascendcore.backend import journal
from ascendcore.backend.findings import outcome_of, record, warned, write_report
from ascendcore.diagnostics import Finding, KernelError, Level
from ascendcore.plugins import registry
from ascendcore.reports import files
from ascendcore.reports.formats import FORMATS, Outcome, summary
from ascendcore.scripts.ending import finisher
from ascendcore.scripts.running import journaled, run_script

_STDOUT, _STDERR = 1, 2


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text", help="all but text go to standard output")
    parser.add_argument("-o", "--output", metavar="FILE", type=pathlib.Path, help="write the report there instead")


def run_and_report(args: argparse.Namespace, run: Callable[[argparse.Namespace], int] = run_script) -> int:
    """Calls `run` under the options of `add_report_arguments`. The status is 1 if an error was found."""
    output = args.output and args.output.absolute()
    if output:
        files.require_writable(output)
    takes_stdout = args.format != "text" and not output
    warned.clear()
    with (
        journaled(args, collects=True, report=output and str(output), format=args.format) as (kept, baseline_lines),
        _stdout_to_stderr() if takes_stdout else contextlib.nullcontext(),
        finisher(ends_process=getattr(args, "ends_process", False)) as finish,
    ):
        if output and files.is_replaceable(output):
            write_report(kept)  # or after a crash, an earlier run's report could pass for this one's
        status = _status_of(functools.partial(run, args))
        if os.getpid() != kept.owner:  # a forked child has come to the script's end
            return status
        if not finish():
            status = status or 1
        outcome, closing_lines = final_outcome(kept, status, is_complete=status == 0), summary_lines(kept)
    os.chdir(kept.root)
    if output:
        files.write(output, FORMATS[args.format](outcome))
    elif takes_stdout:
        print(FORMATS[args.format](outcome))
    sys.stdout.flush()
    print(*baseline_lines, summary(outcome), *closing_lines, sep="\n", file=sys.stderr)
    return status or int(outcome.counts[Level.ERROR] > 0)


def final_outcome(run: journal.Journal, status: int, *, is_complete: bool) -> Outcome:
    outcome = outcome_of(run, status, is_complete=is_complete)
    if not journal.has_sections():
        return outcome
    parts = registry().hook.ascendcore_report(entries=run.entries)
    return attrs.evolve(outcome, sections={name: section for part in parts for name, section in part.items()})


def summary_lines(run: journal.Journal) -> list[str]:
    parts = registry().hook.ascendcore_summary(counts=run.counts(), entries=run.entries)
    return [line for lines in parts for line in lines]


def _status_of(run: Callable[[], int]) -> int:
    try:
        return run()
    except KernelError as error:
        print(error, file=sys.stderr)
        record(Finding(error.diagnostic, Level.ERROR))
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
