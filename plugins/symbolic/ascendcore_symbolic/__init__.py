"""Backend `symbolic`, and the verb `prove`."""

import functools
import importlib
from typing import TYPE_CHECKING

from ascendcore import hookimpl
from ascendcore.backend import Backend, Executable, Walker

if TYPE_CHECKING:
    from ascendcore_symbolic.report import Report, reports

__all__ = ["Report", "reports"]

# Finding plugins must not load z3, so nothing is imported until it is asked for.
_HOMES = {"Report": "report", "reports": "report"}

_FAMILIES = (
    "creation shape elementwise conversion reduce linalg indexing memory control atomics sort sync onchip scan "
    "pointers host"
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
