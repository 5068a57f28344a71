"""Keys for what a backend makes of a kernel, which stay valid from one process to the next."""

import enum
import functools
import hashlib
import pathlib
import sys
import time
from typing import Any

import attrs
import numpy as np

import ascendcore
from ascendcore.ir import DType, Kernel, OpSpec, Region, Value
from ascendcore.ir.keys import exact_key
from ascendcore.ops import core_ops

_IMPORTED_AT = time.time()
_ATOMS = (int, bool, str, bytes, type(None))


class _NoKeyError(Exception):
    pass


def digest(kernel: Kernel, backend: str, plugin: object) -> str | None:
    """For a kernel that is lowered by the core and by this one plugin."""
    try:
        code = sys.version, np.__version__, _files_of(ascendcore), _files_of(plugin)
        described = _Describer().describe((kernel.body, kernel.cores, tuple(kernel.options.items())))
    except _NoKeyError:
        return None
    return hashlib.sha256(ascii((code, backend, described)).encode()).hexdigest()


def _files_of(package: object) -> str:
    if found := _hash_of_folders(*getattr(package, "__path__", ())):
        return found
    raise _NoKeyError


@functools.cache
def _hash_of_folders(*folders: str) -> str | None:
    """None if a file has changed while this process ran, since its old code may be the one in use."""
    hashed = hashlib.sha256()
    paths = [path for folder in folders for path in sorted(pathlib.Path(folder).rglob("*.py"))]
    for path in paths:
        hashed.update(hashlib.sha256(path.read_bytes()).digest())
    return hashed.hexdigest() if paths and max(path.stat().st_mtime for path in paths) < _IMPORTED_AT else None


@functools.cache
def _core_ops() -> frozenset[OpSpec[..., Any]]:
    return frozenset(core_ops())


class _Describer:
    """Turns IR into nested tuples of plain values. A value becomes its number, in the order of definition."""

    def __init__(self) -> None:
        self._numbers: dict[Value, int] = {}

    def describe(self, thing: Any) -> object:
        match thing:
            case Value() if thing in self._numbers:
                return [self._numbers[thing]]
            case Value():
                self._numbers[thing] = len(self._numbers)
                return [self.describe(thing.dtype), thing.shape]
            case _ if type(thing) in _ATOMS:
                return thing
            case _ if type(thing) is float:  # its text leaves out the sign of a NaN
                return exact_key(thing)
            case tuple():
                return tuple(map(self.describe, thing))
            case DType():
                return "dtype", thing.name, thing.space
            case Region():
                ops = tuple((op.spec, tuple(op.args.items()), op.outputs) for op in thing.ops)
                return thing.runs.name, self.describe((thing.params, ops, thing.results))
            case OpSpec() if thing in _core_ops():
                return thing.name
        kind = type(thing)
        if kind.__module__.startswith("ascendcore.") and (isinstance(thing, enum.Enum) or attrs.has(kind)):
            fields = thing.name if isinstance(thing, enum.Enum) else attrs.astuple(thing, recurse=False)
            return kind.__qualname__, self.describe(fields)
        raise _NoKeyError
