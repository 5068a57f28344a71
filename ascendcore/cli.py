"""The `ascendcore` command. Plugins add their verbs through a hook."""

import argparse
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence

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


def _print_ops(title: str, names: Iterable[str]) -> None:
    if listed := ", ".join(sorted(names)):
        print(textwrap.fill(f"{title}: {listed}", width=100, initial_indent="  ", subsequent_indent="    "))


def _backends(_: argparse.Namespace) -> int:
    plugins = registry()
    for backend, plugin in plugins.backends:
        print(f"{backend.name}: {backend.summary}\n  from: {plugin}")
        try:
            hooks = plugins.binding(backend.name).hooks
        except AscendcoreError as error:
            print(f"  cannot be used: {error}")
            continue
        others = [spec for name, spec in plugins.ops.items() if name not in hooks]
        _print_ops("own hooks", hooks)
        _print_ops("by default", (spec.name for spec in others if spec.default_rule))
        _print_ops("missing", (spec.name for spec in others if not spec.default_rule))
    installed = {backend.name for backend, _ in plugins.backends}
    for distribution in catalog.CATALOG:
        if distribution.backends and installed.isdisjoint(distribution.backends):
            print(f"Not installed: {', '.join(distribution.backends)}, from {distribution}")
    return 0


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("ascendcore", description="Run Huawei Ascend NPU kernels on an ordinary CPU.")
    verbs = parser.add_subparsers(metavar="VERB", required=True)

    def add_command(name: str, summary: str, run: Callable[[argparse.Namespace], int]) -> argparse.ArgumentParser:
        if name in verbs.choices:
            raise AscendcoreError(f"there is already a verb {name!r}")
        verb = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        verb.set_defaults(run=run)
        return verb

    run = add_command("run", "run a script, with its kernels on the CPU", _run)
    run.add_argument("--backend", **FLAGS["backend"])
    scripts.add_script_arguments(run)
    add_command("backends", "list the installed backends and their ops", _backends)
    conformance.add_to(add_command)
    registry().add_commands(add_command)
    if argv and argv[0] in catalog.VERBS.keys() - verbs.choices.keys():
        raise AscendcoreError(f"`{argv[0]}` comes with {catalog.VERBS[argv[0]]}")
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        return int(args.run(args) or 0)
    except AscendcoreError as error:
        sys.stdout.flush()
        print(error if isinstance(error, KernelError) else f"ascendcore: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("ascendcore: interrupted", file=sys.stderr)
        return _INTERRUPTED
