"""`ascendcore explain`."""

import argparse
from collections.abc import Callable

from ascendcore import scripts


def add_to(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command(
        "explain", "check a script, advise on its speed, and show each kernel's costs and memory", _run
    )
    scripts.add_report_arguments(parser)
    scripts.add_script_arguments(parser)


def _run(args: argparse.Namespace) -> int:
    scripts.apply_flags(args, "explain")
    return scripts.run_and_report(args)
