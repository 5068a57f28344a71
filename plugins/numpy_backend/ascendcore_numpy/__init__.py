"""Backend `numpy`, the reference. It runs a batch of programs at once, in lockstep."""

import importlib

from ascendcore import hookimpl
from ascendcore.backend import Backend
from ascendcore_numpy.interpreter import Interpreter

_FAMILIES = (
    "creation",
    "shape",
    "elementwise",
    "conversion",
    "reduce",
    "linalg",
    "indexing",
    "memory",
    "windows",
    "control",
    "atomics",
    "sort",
    "sync",
    "onchip",
    "scan",
    "pointers",
    "host",
)


@hookimpl
def ascendcore_backends() -> list[Backend]:
    return [Backend(name="numpy", summary="interprets batches of programs with NumPy", compile=Interpreter)]


@hookimpl
def ascendcore_op_modules(backend: str) -> list[object]:
    return [importlib.import_module(f"{__name__}.{family}") for family in _FAMILIES] if backend == "numpy" else []
