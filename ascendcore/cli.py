"""The `ascendcore` command. Plugins add their verbs through a hook."""

import argparse
import sys
import textwrap
from collections.abc import Callable, Sequence

from ascendcore import runtime, scripts
from ascendcore.conformance import command as conformance
from ascendcore.diagnostics import AscendcoreError, KernelError
from ascendcore.discovery import catalog
from ascendcore.flags import FLAGS
from ascendcore.plugins import registry

_INTERRUPTED = 130


def _run(args: argparse.Namespace) -> int:
    runtime.chosen_backend(scripts.apply_flags(args, args.backend))
    return scripts.run_script(args)


def _ops_of(name: str) -> dict[str, list[str]]:
    """By how the backend runs them."""
    hooks, specs = registry().binding(name).hooks, registry().ops
    others = sorted(specs.keys() - hooks.keys())
    return {
        "own hooks": sorted(hooks),
        "by default": [each for each in others if specs[each].default_rule],
        "missing": [each for each in others if not specs[each].default_rule],
    }


def _backends(args: argparse.Namespace) -> int:
    listed = registry().backends
    if args.name:
        by_kind = _ops_of(args.name)
        backend, plugin = next(pair for pair in listed if pair[0].name == args.name)
        print(f"{backend.name}: {backend.summary}\n  from: {plugin}")
        for kind, names in by_kind.items():
            if names:
                print(textwrap.fill(f"{kind}: {', '.join(names)}", 100, initial_indent="  ", subsequent_indent="    "))
        return 0
    for backend, plugin in listed:
        try:
            status = ", ".join(f"{len(names)} {kind}" for kind, names in _ops_of(backend.name).items())
        except AscendcoreError as error:
            status = f"cannot be used: {error}"
        print(f"{backend.name}: {backend.summary}\n  from: {plugin}; {status}")
    installed = {backend.name for backend, _ in listed}
    for distribution in catalog.CATALOG:
        if distribution.backends and installed.isdisjoint(distribution.backends):
            print(f"Not installed: {', '.join(distribution.backends)}, from {distribution}")
    print("`ascendcore backends NAME` lists the ops of one.")
    return 0


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("ascendcore", description="Run Huawei Ascend NPU kernels on an ordinary CPU.")
    verbs = parser.add_subparsers(metavar="VERB", required=True)

    def add_command(name: str, summary: str, run: Callable[[argparse.Namespace], int]) -> argparse.ArgumentParser:
        if name in verbs.choices:
            raise AscendcoreError(f"there is already a verb {name!r}")
        verb = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        verb.set_defaults(run=run, verb=name)
        return verb

    run = add_command("run", "run a script, with its kernels on the CPU", _run)
    run.add_argument("--backend", **FLAGS["backend"])
    scripts.add_script_arguments(run)
    backends = add_command("backends", "list the installed backends, or the ops of one", _backends)
    backends.add_argument("name", nargs="?", metavar="NAME", help="the backend whose ops to list")
    conformance.add_to(add_command)
    registry().add_commands(add_command)
    if argv and argv[0] in catalog.VERBS.keys() - verbs.choices.keys():
        raise AscendcoreError(f"`{argv[0]}` comes with {catalog.VERBS[argv[0]]}")
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        args.ends_process = argv is None
        return int(args.run(args) or 0)
    except AscendcoreError as error:
        sys.stdout.flush()
        print(error if isinstance(error, KernelError) else f"ascendcore: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("ascendcore: interrupted", file=sys.stderr)
        return _INTERRUPTED
