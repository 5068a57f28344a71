"""`ascendcore compile`."""

import argparse
from collections.abc import Callable

from ascendcore import scripts
from ascendcore_npuir import keys, switch


def add_to(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    parser = add_command("compile", "put each kernel of a script through the vendor's compiler, and run it", _run)
    parser.add_argument("--backend", metavar="NAME", help="the backend that runs each launch (default: numpy)")
    for name, options in switch.OPTIONS.items():
        parser.add_argument(f"--{name}", **options)
    scripts.add_report_arguments(parser)
    scripts.add_script_arguments(parser)


def _run(args: argparse.Namespace) -> int:
    from ascendcore_npuir import launches  # noqa: PLC0415 - every verb imports this module

    def run(args: argparse.Namespace) -> int:
        with launches.in_background(reports_early=True):
            return scripts.run_script(args)

    launches.begin(scripts.apply_flags(args, args.backend, **{each.key: getattr(args, each.key) for each in keys.KEYS}))
    return scripts.run_and_report(args, run)
