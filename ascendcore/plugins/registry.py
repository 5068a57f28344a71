"""Finds the installed plugins, and knows the ops and backends that they add."""

import argparse
import contextlib
import functools
import importlib.metadata
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pluggy

from ascendcore.backend import Backend
from ascendcore.backend.interface import inherit
from ascendcore.diagnostics import LEVELS, AscendcoreError, Level, unknown_name
from ascendcore.ir import OpSpec
from ascendcore.ops import core_ops
from ascendcore.plugins import catalog, hookspecs
from ascendcore.plugins.binding import Binding, bind
from ascendcore.plugins.validation import require_api, require_codes, require_known_hooks, require_list, stray_hooks


class Registry:
    """A fixed set of plugins, each under the name of the package that it came from."""

    def __init__(self, plugins: Mapping[str, object]) -> None:
        self.plugins: dict[str, object] = {}
        self.codes: dict[str, Level] = {}
        """Those that plugins add."""
        self._added_ops: dict[str, OpSpec[..., Any]] = {}
        self._backends: dict[str, dict[str, Backend]] = {}
        self._lineages: dict[str, dict[str, Backend]] = {}
        self._bindings: dict[str, Binding] = {}
        self._manager = _manager()
        for name in sorted(plugins):
            with _skipped_if_broken(name):
                self._add(name, plugins[name])
        for name, plugin in self.plugins.items():
            self._warn_of_strays(name, plugin)

    @property
    def ops(self) -> dict[str, OpSpec[..., Any]]:
        return {spec.name: spec for spec in core_ops()} | self._added_ops

    @property
    def hook(self) -> pluggy.HookRelay:
        return self._manager.hook

    @property
    def backends(self) -> list[tuple[Backend, str]]:
        """Each backend with its plugin, in order of name. One that cannot be used is as it was declared."""
        listed = []
        for name in sorted(self._backends):
            for plugin, backend in self._backends[name].items():
                with contextlib.suppress(AscendcoreError):
                    backend = self.backend(name)
                listed.append((backend, plugin))
        return listed

    def lineage(self, name: str) -> Mapping[str, Backend]:
        """A backend after those that it extends, by name. Empty if it cannot be used."""
        try:
            return self._resolved(name)
        except AscendcoreError:
            return {}

    def errors(self, name: str) -> list[str]:
        backend = self.lineage(name).get(name)
        return list(backend.errors) if backend else []

    def binding(self, name: str) -> Binding:
        if name not in self._bindings:
            lineage = list(self._resolved(name))
            self._bindings[name] = bind(self.backend(name), lineage, self.ops, self._op_modules(lineage))
        return self._bindings[name]

    def backend(self, name: str) -> Backend:
        """With all that it takes from those that it extends."""
        return self._resolved(name)[name]

    def _resolved(self, name: str) -> dict[str, Backend]:
        if name not in self._lineages:  # every launch asks
            self._lineages[name] = {each.name: each for each in itertools.accumulate(self._trace_back(name), inherit)}
        return self._lineages[name]

    def _trace_back(self, name: str) -> list[Backend]:
        lineage = [self._declared(name)]
        while base := lineage[0].extends:
            try:
                if any(backend.name == base for backend in lineage):
                    raise AscendcoreError("that leads back to itself")
                lineage.insert(0, self._declared(base))
            except AscendcoreError as error:
                raise AscendcoreError(f"backend {lineage[0].name!r} extends {base!r}: {error}") from None
        return lineage

    def _declared(self, name: str) -> Backend:
        providers = self._backends.get(name, {})
        if len(providers) > 1:
            raise AscendcoreError(f"{' and '.join(providers)} both provide a backend {name!r}; uninstall one")
        if providers:
            return next(iter(providers.values()))
        if name in catalog.BACKENDS:
            installed = f". Installed are {', '.join(sorted(self._backends))}" if self._backends else ""
            raise AscendcoreError(f"backend {name!r} comes with {catalog.BACKENDS[name]}{installed}")
        raise AscendcoreError(unknown_name("backend", name, {*self._backends, *catalog.BACKENDS}))

    def add_commands(self, add_command: Callable[..., argparse.ArgumentParser]) -> None:
        for name, plugin in self.plugins.items():
            with _skipped_if_broken(name):
                _manager(plugin).hook.ascendcore_commands(add_command=add_command)

    def _add(self, name: str, plugin: object) -> None:
        require_api(plugin)
        require_known_hooks(plugin)
        alone = _manager(plugin)
        specs = require_list("ascendcore_ops", alone.hook.ascendcore_ops(), OpSpec, "ops, each made by @op()")
        backends = require_list("ascendcore_backends", alone.hook.ascendcore_backends(), Backend, "Backend objects")
        codes = require_codes(alone.hook.ascendcore_codes(), {*LEVELS, *self.codes})
        added: dict[str, OpSpec[..., Any]] = {}
        for spec in specs:
            if spec.name in self.ops or added.setdefault(spec.name, spec) is not spec:
                raise AscendcoreError(f"there is already an op named {spec.name!r}")
        self._manager.register(plugin, name)
        self.plugins[name] = plugin
        self._added_ops |= added
        self.codes |= codes
        for backend in backends:
            self._backends.setdefault(backend.name, {})[name] = backend

    def _op_modules(self, lineage: Sequence[str]) -> Iterator[tuple[str, object]]:
        for name, plugin in self.plugins.items():
            modules, ask = [plugin], _manager(plugin).hook.ascendcore_op_modules
            with _skipped_if_broken(name):
                for backend in lineage:
                    given = require_list("ascendcore_op_modules", ask(backend=backend), object, "imported modules")
                    modules += (module for module in given if module not in modules)
            for module in modules[1:]:
                self._warn_of_strays(name, module)
            yield from ((name, module) for module in modules)

    def _warn_of_strays(self, name: str, module: object) -> None:
        for problem in stray_hooks(module, {*self._backends, *catalog.BACKENDS}):
            _warn(f"plugin {name!r} {problem}")


def _manager(*plugins: object) -> pluggy.PluginManager:
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    manager.add_hookspecs(hookspecs)
    for plugin in plugins:
        manager.register(plugin)
    return manager


@contextlib.contextmanager
def _skipped_if_broken(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        reason = error if isinstance(error, AscendcoreError) else f"{type(error).__name__}: {error}"
        _warn(f"plugin {name!r} failed to load and is left out: {reason}")


def _warn(text: str) -> None:
    print(f"ascendcore: warning: {text}", file=sys.stderr)


@functools.cache
def _installed() -> Registry:
    plugins = {}
    for entry in sorted(importlib.metadata.entry_points(group=hookspecs.PROJECT), key=lambda entry: entry.name):
        name = f"{entry.name} ({entry.dist.name} {entry.dist.version})" if entry.dist else entry.name
        with _skipped_if_broken(name):
            plugins[name] = entry.load()
    return Registry(plugins)


_extended: list[Registry] = []


def registry() -> Registry:
    return _extended[-1] if _extended else _installed()


@contextlib.contextmanager
def registered(plugin: object, name: str) -> Iterator[None]:
    """Add a plugin that is not installed, to the whole process, for the length of a `with` block."""
    _extended.append(Registry({**registry().plugins, name: plugin}))
    try:
        yield
    finally:
        _extended.pop()
