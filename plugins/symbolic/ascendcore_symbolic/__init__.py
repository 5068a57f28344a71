"""Backend `symbolic`, and the prover."""

import argparse
import functools
import importlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from ascendcore import hookimpl
from ascendcore.backend import Backend, Executable, Launch, Settings, Walker
from ascendcore.ir import Kernel
from ascendcore_symbolic import command, switch

if TYPE_CHECKING:
    from ascendcore_symbolic.prover.proofs import Proof, prove
    from ascendcore_symbolic.report import Report, reports
    from ascendcore_symbolic.sizes import size, tensor

__all__ = ["Proof", "Report", "prove", "reports", "size", "tensor"]

# Finding plugins must not load z3, so nothing is imported until it is asked for.
_HOMES = {
    "Proof": "prover.proofs",
    "prove": "prover.proofs",
    "Report": "report",
    "reports": "report",
    "size": "sizes",
    "tensor": "sizes",
}

_FAMILIES = (
    "creation shape elementwise conversion reduce linalg indexing memory control atomics sort sync onchip scan "
    "pointers host tensors"
).split()


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def _compile(walker: Walker) -> Executable:
    from ascendcore_symbolic import report  # noqa: PLC0415

    return functools.partial(report.run, walker)


@hookimpl
def ascendcore_backends() -> list[Backend]:
    summary = "computes no data: reports the shapes, loops and ranges of each launch as expressions"
    return [Backend(name="symbolic", summary=summary, compile=_compile, needs_memory=False)]


@hookimpl
def ascendcore_op_modules(backend: str) -> list[object]:
    families = _FAMILIES if backend == "symbolic" else ()
    return [importlib.import_module(f"{__name__}.hooks.{family}") for family in families]


@hookimpl
def ascendcore_commands(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    command.add_to(add_command)


@hookimpl
def ascendcore_launching(kernel: Kernel, launch: Launch) -> bool:
    if (captured := switch.captured.get()) is not None:
        captured.append((kernel, launch))
        return True
    if not switch.is_on():
        return False
    from ascendcore_symbolic.prover.launches import prove_launch  # noqa: PLC0415

    return prove_launch(kernel, launch)


@hookimpl
def ascendcore_tuning(kernels: Callable[[], Mapping[str, Kernel]], settings: Settings) -> None:
    if switch.is_on() or switch.captured.get() is not None:
        from ascendcore_symbolic.prover.launches import judge_configs  # noqa: PLC0415

        judge_configs(kernels(), settings)
