"""Makes the dialects and `torch_npu` importable under the names of the real packages."""

import functools
import importlib
import importlib.abc
import importlib.machinery
import importlib.metadata
import importlib.util
import os
import re
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from ascendcore import config
from ascendcore.diagnostics import AscendcoreError
from ascendcore.dialects.asc import modules as asc
from ascendcore.dialects.modules import NotBuilt
from ascendcore.dialects.pypto import modules as pypto
from ascendcore.dialects.triton import modules as triton
from ascendcore.npu import modules as torch_npu

MODULES = triton.MODULES | asc.MODULES | pypto.MODULES | torch_npu.MODULES

_STARTUP = os.path.join(os.path.dirname(__file__), "startup")

_DISTRIBUTIONS = {"triton": "triton", "triton-ascend": "triton", "torch-npu": "torch_npu"}
"""Programs ask whether these are installed, and in which version. Each has the module that knows."""


class _Distribution(importlib.metadata.Distribution):
    def __init__(self, name: str) -> None:
        self._name = name

    def read_text(self, filename: str) -> str | None:
        if filename != "METADATA":
            return None
        return f"Name: {self._name}\nVersion: {importlib.import_module(_DISTRIBUTIONS[self._name]).__version__}\n"

    def locate_file(self, path: Any) -> Any:
        raise FileNotFoundError(f"ascendcore stands in for {self._name}, which has no files")


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self._is_finding_torch = False

    def find_spec(self, fullname: str, path: object, target: object = None) -> importlib.machinery.ModuleSpec | None:
        if fullname in MODULES:
            return importlib.machinery.ModuleSpec(fullname, self, is_package=True)
        return self._torch_spec() if fullname == "torch" and not self._is_finding_torch else None

    def find_distributions(self, context: Any) -> Iterator[_Distribution]:
        """Only for a search by name, so that lists of what is installed stay true."""
        if (name := re.sub(r"[-_.]+", "-", context.name or "").lower()) in _DISTRIBUTIONS:
            yield _Distribution(name)

    def exec_module(self, module: types.ModuleType) -> None:
        path, stand_in = module.__name__, MODULES[module.__name__]
        names: dict[str, object] = {name: NotBuilt(f"{path}.{name}") for name in stand_in.not_built.split()}
        for source in map(importlib.import_module, stand_in.sources):
            names |= {name: getattr(source, name) for name in source.__all__}
        vars(module).update(names)
        for child in MODULES:  # as in the real packages, importing one gives its submodules too
            if child.rpartition(".")[0] == path:
                importlib.import_module(child)

    def _torch_spec(self) -> importlib.machinery.ModuleSpec | None:
        """torch's own, with the device added once it has loaded."""
        self._is_finding_torch = True
        try:
            spec = importlib.util.find_spec("torch")
        finally:
            self._is_finding_torch = False
        if spec is not None:
            loader: Any = spec.loader
            loader.exec_module = functools.partial(_load_torch, loader.exec_module)
        return spec


def _load_torch(load: Callable[[types.ModuleType], None], module: types.ModuleType) -> None:
    load(module)
    _add_npu()


def _add_npu() -> None:
    importlib.import_module("ascendcore.npu.install").install()


def activate() -> None:
    """From now on, `triton`, `asc`, `pypto` and `torch_npu` are ours in this process, installed or not."""
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    for name in sorted(MODULES.keys() & sys.modules.keys()):
        raise AscendcoreError(f"another {name!r} is already imported; restart, and call ascendcore.activate() first")
    sys.meta_path.insert(0, _Finder())
    if "torch" in sys.modules:
        _add_npu()


def activate_children() -> None:
    """Python processes that this one starts get the same packages and flags."""
    others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry not in ("", _STARTUP)]
    os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP, *others])
    config.export_flags()
