"""The ops and backends that the plugins add, and the calling of their hooks."""

import argparse
import contextlib
import contextvars
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import pluggy

from ascendcore.backend import Backend, Launch
from ascendcore.backend.interface import inherit
from ascendcore.diagnostics import AscendcoreError, unknown_name
from ascendcore.discovery import catalog
from ascendcore.discovery.plugin_set import PluginSet, manager_of, plugin_set, replaced_by, skipped_if_broken, warn
from ascendcore.discovery.validation import require_list
from ascendcore.ir import Kernel, OpSpec
from ascendcore.ops import core_ops
from ascendcore.plugins.binding import Binding, bind
from ascendcore.plugins.marks import stray_hooks

LaunchHook: TypeAlias = Callable[[Kernel, Launch], object]

checks_every_hook = contextvars.ContextVar("checks_every_hook", default=False)


class Registry:
    def __init__(self, found: PluginSet) -> None:
        self.plugins: dict[str, object] = {}
        self._added_ops: dict[str, OpSpec[..., Any]] = {}
        self._backends: dict[str, dict[str, Backend]] = {}
        self._lineages: dict[str, dict[str, Backend]] = {}
        self._bindings: dict[tuple[str, bool], Binding] = {}
        self._manager = manager_of()
        for name, plugin in found.plugins.items():
            with skipped_if_broken(name):
                self._add(name, plugin)
        for name, plugin in self.plugins.items():
            self._warn_of_strays(name, plugin)

    @property
    def ops(self) -> dict[str, OpSpec[..., Any]]:
        return {spec.name: spec for spec in core_ops()} | self._added_ops

    @property
    def hook(self) -> pluggy.HookRelay:
        return self._manager.hook

    @functools.cached_property
    def launch_hooks(self) -> list[LaunchHook]:
        """`ascendcore_launching`, as plain calls in pluggy's order. With a wrapper, it is one call through pluggy."""
        caller = self.hook.ascendcore_launching
        impls = caller.get_hookimpls()[::-1]
        if any(impl.wrapper or impl.hookwrapper for impl in impls):
            return [lambda kernel, launch: any(caller(kernel=kernel, launch=launch))]
        return [_taking_both(impl) for impl in impls]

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
            return self._lineages.get(name) or self._resolved(name)
        except AscendcoreError:
            return {}

    def errors(self, name: str) -> list[str]:
        backend = self.lineage(name).get(name)
        return list(backend.errors) if backend else []

    def sees_unwritten(self, name: str) -> bool:
        backend = self.lineage(name).get(name)
        return backend is not None and backend.sees_unwritten

    def binding(self, name: str) -> Binding:
        key = name, checks_every_hook.get()
        if key not in self._bindings:
            backend, lineage = self.backend(name), list(self._resolved(name))

            def is_checked(plugin: str) -> bool:
                return key[1] or (backend.checks_hooks and plugin not in self._backends[lineage[0]])

            providers = {plugin: self.plugins[plugin] for each in lineage for plugin in self._backends[each]}
            self._bindings[key] = bind(backend, lineage, self.ops, self._op_modules(lineage), is_checked, providers)
        return self._bindings[key]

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
            with skipped_if_broken(name):
                manager_of(plugin).hook.ascendcore_commands(add_command=add_command)

    def _add(self, name: str, plugin: object) -> None:
        alone = manager_of(plugin)
        specs = require_list("ascendcore_ops", alone.hook.ascendcore_ops(), OpSpec, "ops, each made by @op()")
        backends = require_list("ascendcore_backends", alone.hook.ascendcore_backends(), Backend, "Backend objects")
        added: dict[str, OpSpec[..., Any]] = {}
        for spec in specs:
            if spec.name in self.ops or added.setdefault(spec.name, spec) is not spec:
                raise AscendcoreError(f"there is already an op named {spec.name!r}")
        self._manager.register(plugin, name)
        self.plugins[name] = plugin
        self._added_ops |= added
        for backend in backends:
            self._backends.setdefault(backend.name, {})[name] = backend

    def _op_modules(self, lineage: Sequence[str]) -> Iterator[tuple[str, object]]:
        for name, plugin in self.plugins.items():
            modules, ask = [plugin], manager_of(plugin).hook.ascendcore_op_modules
            with skipped_if_broken(name):
                for backend in lineage:
                    given = require_list("ascendcore_op_modules", ask(backend=backend), object, "imported modules")
                    modules += (module for module in given if module not in modules)
            for module in modules[1:]:
                self._warn_of_strays(name, module)
            yield from ((name, module) for module in modules)

    def _warn_of_strays(self, name: str, module: object) -> None:
        for problem in stray_hooks(module, {*self._backends, *catalog.BACKENDS}):
            warn(f"plugin {name!r} {problem}")


def _taking_both(impl: pluggy.HookImpl) -> LaunchHook:
    """A hook may leave out parameters, or have them in another order."""
    if impl.argnames == ("kernel", "launch"):
        return impl.function
    return lambda kernel, launch: impl.function(*map({"kernel": kernel, "launch": launch}.get, impl.argnames))


_registry_of = functools.lru_cache(maxsize=16)(Registry)


def registry() -> Registry:
    return _registry_of(plugin_set())


@contextlib.contextmanager
def registered(plugin: object, name: str) -> Iterator[None]:
    """Add a plugin that is not installed, to the whole process, for the length of a `with` block."""
    with replaced_by({**registry().plugins, name: plugin}):
        registry()  # its mistakes are reported now
        yield


@contextlib.contextmanager
def checking_every_hook() -> Iterator[None]:
    """Inside, the result of each hook is checked against its op's type rule, on any backend."""
    token = checks_every_hook.set(True)
    try:
        yield
    finally:
        checks_every_hook.reset(token)
