"""Backend `symbolic`, and the prover."""

# Every run of pytest imports this package, so nothing is loaded until it is asked for.

import functools
import importlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

from ascendcore_symbolic import switch
from ascendcore_symbolic.exclusive import exclusive

if TYPE_CHECKING:
    from argparse import ArgumentParser

    from ascendcore.backend import Backend, Call, Executable, Launch, Setting, Settings, Walker
    from ascendcore.ir import Kernel
    from ascendcore_symbolic.prover.proofs import Proof, prove
    from ascendcore_symbolic.report import Report, reports
    from ascendcore_symbolic.sizes import size
    from ascendcore_symbolic.tensors import tensor

__all__ = ["Proof", "Report", "prove", "reports", "size", "tensor"]

_hookimpl = pluggy.HookimplMarker("ascendcore")

_HOMES = {
    "Proof": "prover.proofs",
    "prove": "prover.proofs",
    "Report": "report",
    "reports": "report",
    "size": "sizes",
    "tensor": "tensors",
}

_FAMILIES = (
    "creation shape elementwise conversion reduce linalg indexing memory control atomics sort sync onchip scan "
    "pointers host gather paging tensors lists"
).split()


@exclusive()  # a fork in the middle of an import would leave the module locked in the child
def _module(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name}")


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_module(_HOMES[name]), name)


def _compile(walker: "Walker") -> "Executable":
    return functools.partial(_module("report").run, walker)


@_hookimpl
def ascendcore_backends() -> list["Backend"]:
    from ascendcore.backend import Backend  # noqa: PLC0415

    summary = "computes no data: reports the shapes, loops and ranges of each launch as expressions"
    return [Backend(name="symbolic", summary=summary, compile=_compile, needs_memory=False)]


@_hookimpl
def ascendcore_op_modules(backend: str) -> list[object]:
    families = _FAMILIES if backend == "symbolic" else ()
    return [importlib.import_module(f"{__name__}.hooks.{family}") for family in families]


@_hookimpl
def ascendcore_settings() -> list["Setting[bool]"]:
    return list(switch.declared().values())


@_hookimpl
def ascendcore_summary(counts: Mapping[tuple[str, ...], int]) -> list[str]:
    return list(_module("summary").lines(counts))


@_hookimpl
def ascendcore_commands(add_command: Callable[..., "ArgumentParser"]) -> None:
    _module("command").add_to(add_command)


@_hookimpl
def ascendcore_launching(kernel: "Kernel", launch: "Launch") -> bool:
    if (captured := switch.captured.get()) is not None:
        captured.append((kernel, launch))
        return True
    return switch.is_on(launch.settings) and _module("prover.launches").prove_launch(kernel, launch)


@_hookimpl
def ascendcore_tuning(
    kernels: Callable[[], Mapping[str, "Kernel"]], settings: "Settings", calls: Callable[[], Mapping[str, "Call"]]
) -> set[str] | None:
    return _module("prover.launches").passed_over(kernels(), calls(), settings) if switch.is_on(settings) else None
