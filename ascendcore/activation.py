"""Makes the dialects and `torch_npu` importable under the names of the real packages."""

import functools
import importlib
import importlib.abc
import importlib.machinery
import importlib.metadata
import importlib.util
import os
import pkgutil
import re
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import attrs

from ascendcore import config
from ascendcore.diagnostics import AscendcoreError
from ascendcore.dialects.asc import modules as asc
from ascendcore.dialects.modules import OPEN, STUB, ModuleContents, NotBuilt, stubs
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


def _contents(path: str) -> ModuleContents | None:
    """What we offer under an import path."""
    if path in MODULES:
        return MODULES[path]
    if path in stubs:
        return STUB
    parent = sys.modules.get(path.rpartition(".")[0])
    loader = getattr(parent, "__loader__", None)
    if isinstance(loader, _Loader) and loader.contents.is_open:
        return attrs.evolve(OPEN, reason=loader.contents.reason)
    return None


@attrs.frozen
class _Loader(importlib.abc.Loader):
    contents: ModuleContents

    def exec_module(self, module: types.ModuleType) -> None:
        path, contents = module.__name__, self.contents
        names: dict[str, Any] = {
            name: NotBuilt(f"{path}.{name}", contents.reason) for name in contents.not_built.split()
        }
        for source in map(importlib.import_module, contents.sources):
            names |= {name: getattr(source, name) for name in source.__all__}
        vars(module).update(names, __getattr__=functools.partial(self._other_name, module, names.get("__getattr__")))
        for child in MODULES:  # as in the real packages, importing one gives its submodules too
            if child.rpartition(".")[0] == path and not (contents.is_open or MODULES[child].is_open):
                importlib.import_module(child)
        if contents.on_import:
            pkgutil.resolve_name(contents.on_import)()

    def _other_name(self, module: types.ModuleType, own: Callable[[str], object] | None, name: str) -> object:
        path = f"{module.__name__}.{name}"
        if path in MODULES:
            return importlib.import_module(path)
        if self.contents.is_open and not name.startswith("__"):
            return vars(module).setdefault(name, NotBuilt(path, self.contents.reason))
        if own:
            return vars(module).setdefault(name, own(name))
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}", name=name, obj=module)


def _spec(path: str, contents: ModuleContents) -> importlib.machinery.ModuleSpec:
    return importlib.machinery.ModuleSpec(path, _Loader(contents), is_package=True)


class _LastResort(importlib.abc.MetaPathFinder):
    """It comes after Python's own finders, so it hides nothing that is installed."""

    def find_spec(self, fullname: str, path: object, target: object = None) -> importlib.machinery.ModuleSpec | None:
        if fullname in torch_npu.IF_ABSENT:
            return _spec(fullname, OPEN)
        is_above_a_stub = any(name.startswith(f"{fullname}.") for name in stubs if not name.endswith(".so"))
        return _spec(fullname, ModuleContents()) if is_above_a_stub else None


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self._is_finding_torch = False

    def find_spec(self, fullname: str, path: object, target: object = None) -> importlib.machinery.ModuleSpec | None:
        if contents := _contents(fullname):
            return _spec(fullname, contents)
        return self._torch_spec() if fullname == "torch" and not self._is_finding_torch else None

    def find_distributions(self, context: Any) -> Iterator[_Distribution]:
        """Only for a search by name, so that lists of what is installed stay true."""
        if (name := re.sub(r"[-_.]+", "-", context.name or "").lower()) in _DISTRIBUTIONS:
            yield _Distribution(name)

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
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        _install_finders()
    stubs.update(config.settings().stub)


def _install_finders() -> None:
    for name in sorted(MODULES.keys() & sys.modules.keys()):
        raise AscendcoreError(f"another {name!r} is already imported; restart, and call ascendcore.activate() first")
    sys.meta_path[:] = [_Finder(), *sys.meta_path, _LastResort()]
    if "torch" in sys.modules:
        _add_npu()


def activate_children() -> None:
    """Python processes that this one starts get the same packages and flags."""
    others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry not in ("", _STARTUP)]
    os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP, *others])
    config.export_flags()
