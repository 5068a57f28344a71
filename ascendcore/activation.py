"""Makes the dialects importable under the names of the real packages, in this process only."""

import importlib
import importlib.abc
import importlib.machinery
import sys
import types
from collections.abc import Mapping

from ascendcore.diagnostics import AscendcoreError
from ascendcore.dialects.modules import NotBuilt, StandIn


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, modules: Mapping[str, StandIn]) -> None:
        self._modules = modules

    def find_spec(self, fullname: str, path: object, target: object = None) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(fullname, self, is_package=True) if fullname in self._modules else None

    def exec_module(self, module: types.ModuleType) -> None:
        path, stand_in = module.__name__, self._modules[module.__name__]
        names: dict[str, object] = {name: NotBuilt(f"{path}.{name}") for name in stand_in.not_built.split()}
        for source in map(importlib.import_module, stand_in.sources):
            names |= {name: getattr(source, name) for name in source.__all__}
        vars(module).update(names)
        for child in self._modules:  # as in the real packages, importing one gives its submodules too
            if child.rpartition(".")[0] == path:
                importlib.import_module(child)


def activate() -> None:
    """From now on, `import triton` gives ascendcore's, even if the real one is installed."""
    from ascendcore.dialects.triton.modules import MODULES  # noqa: PLC0415 - importing ascendcore stays light

    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    for name in sorted(MODULES.keys() & sys.modules.keys()):
        raise AscendcoreError(f"another {name!r} is already imported; restart, and call ascendcore.activate() first")
    sys.meta_path.insert(0, _Finder(MODULES))
