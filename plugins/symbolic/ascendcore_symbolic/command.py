"""`ascendcore prove`."""

import argparse
import sys
from collections.abc import Callable

from ascendcore import scripts
from ascendcore_symbolic import switch


def add_to(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("prove", "prove each launch of a script for all its programs, then run it", _run)
    parser.add_argument("--backend", metavar="NAME", help="the backend that then runs each launch (default: numpy)")
    parser.add_argument("--any-data", action="store_true", default=None, help=switch.ANY_DATA_HELP)
    scripts.add_report_arguments(parser)
    scripts.add_script_arguments(parser)


def _run(args: argparse.Namespace) -> int:
    if switch.has_no_backend(scripts.apply_flags(args, args.backend, prove=True, prove_any_data=args.any_data)):
        print("ascendcore: no backend that computes is installed, so outputs are left untouched", file=sys.stderr)
    return scripts.run_and_report(args)
