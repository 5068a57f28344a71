"""The plugins in force: those that are installed, and any that a program has added."""

import contextlib
import functools
import importlib.metadata
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import pluggy

from ascendcore.diagnostics import LEVELS, AscendcoreError, Level
from ascendcore.discovery import hookspecs
from ascendcore.discovery.setting import Setting
from ascendcore.discovery.validation import require_api, require_codes, require_known_hooks, require_list


class PluginSet:
    """Plugins with valid hooks, each under the name of the package that it came from."""

    def __init__(self, plugins: Mapping[str, object]) -> None:
        self.plugins: dict[str, object] = {}
        self.levels: dict[str, Level] = dict(LEVELS)
        """Every code, with the level that it has unless the user sets another."""
        self.settings: dict[str, Setting[Any]] = {}
        for name in sorted(plugins):
            with skipped_if_broken(name):
                self._add(name, plugins[name])

    def _add(self, name: str, plugin: object) -> None:
        require_api(plugin)
        require_known_hooks(plugin)
        hook = manager_of(plugin).hook
        codes = require_codes(hook.ascendcore_codes(), self.levels)
        settings = require_list("ascendcore_settings", hook.ascendcore_settings(), Setting, "Setting objects")
        for setting in settings:
            if setting.key in self.settings:
                raise AscendcoreError(f"there is already a config key {setting.key!r}")
        self.plugins[name] = plugin
        self.levels |= codes
        self.settings |= {setting.key: setting for setting in settings}


def manager_of(*plugins: object) -> pluggy.PluginManager:
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    manager.add_hookspecs(hookspecs)
    for plugin in plugins:
        manager.register(plugin)
    return manager


@contextlib.contextmanager
def skipped_if_broken(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        reason = error if isinstance(error, AscendcoreError) else f"{type(error).__name__}: {error}"
        warn(f"plugin {name!r} failed to load and is left out: {reason}")


def warn(text: str) -> None:
    print(f"ascendcore: warning: {text}", file=sys.stderr)


@functools.cache
def _installed() -> PluginSet:
    plugins = {}
    for entry in sorted(importlib.metadata.entry_points(group=hookspecs.PROJECT), key=lambda entry: entry.name):
        name = f"{entry.name} ({entry.dist.name} {entry.dist.version})" if entry.dist else entry.name
        with skipped_if_broken(name):
            plugins[name] = entry.load()
    return PluginSet(plugins)


_replacements: list[PluginSet] = []  # not a context variable, so that it reaches a script's threads


def plugin_set() -> PluginSet:
    """The first call loads the installed plugins."""
    return _replacements[-1] if _replacements else _installed()


def replacement() -> PluginSet | None:
    """What is in force instead of the installed plugins. It loads none."""
    return _replacements[-1] if _replacements else None


@contextlib.contextmanager
def replaced_by(plugins: Mapping[str, object]) -> Iterator[None]:
    _replacements.append(PluginSet(plugins))
    try:
        yield
    finally:
        _replacements.pop()
