"""`ascendcore check`."""

import argparse
from collections.abc import Callable

from ascendcore import scripts


def add_to(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("check", "run a script, and report what would fail on the device", _run)
    scripts.add_report_arguments(parser)
    scripts.add_script_arguments(parser)


def _run(args: argparse.Namespace) -> int:
    scripts.apply_flags(args, "check")
    return scripts.run_and_report(args)
