"""Backend `serial` runs one program at a time. It has hooks only for the ops that have no default."""

import importlib

from ascendcore import hookimpl
from ascendcore.backend import Backend
from ascendcore_serial.machine import compile_kernel

ASCENDCORE_API = 1


@hookimpl
def ascendcore_backends() -> list[Backend]:
    return [Backend(name="serial", summary="runs one program at a time, from the primitives", compile=compile_kernel)]


@hookimpl
def ascendcore_op_modules(backend: str) -> list[object]:
    families = ("tiles", "control", "memory") if backend == "serial" else ()
    return [importlib.import_module(f"{__name__}.{family}") for family in families]
