"""Runs Huawei Ascend NPU kernels on an ordinary CPU.

PYTEST_DONT_REWRITE: an xdist worker imports this package before pytest does, which would warn of that.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ascendcore.activation import activate
    from ascendcore.diagnostics import AscendcoreError, KernelError
    from ascendcore.discovery.hookspecs import hookimpl
    from ascendcore.runtime import use

__all__ = ["AscendcoreError", "KernelError", "activate", "hookimpl", "use"]

# Every run of pytest imports this package, so nothing is loaded until it is asked for.
_HOMES = {
    "activate": "activation",
    "AscendcoreError": "diagnostics",
    "KernelError": "diagnostics",
    "hookimpl": "discovery.hookspecs",
    "use": "runtime",
}


def __getattr__(name: str) -> object:
    if name == "testing":
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
