"""Finds the mistakes in a plugin that pluggy lets pass, or reports in terms of its own."""

import inspect
from collections.abc import Callable, Collection, Iterator

import pluggy

from ascendcore.backend.interface import OPS_PROJECT
from ascendcore.diagnostics import AscendcoreError, unknown_name
from ascendcore.plugins import hookspecs

_HOOKS = {name: spec for name, spec in vars(hookspecs).items() if name.startswith(f"{hookspecs.PROJECT}_")}


def require_parameters(hook: str, function: Callable[..., object], offered: Collection[str]) -> None:
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            problem = f"would never receive {name!r}; list the parameters that it needs, with no `*`"
        elif name not in offered:
            problem = f"has an {unknown_name('parameter', name, offered)}" if offered else "takes no parameters"
        elif parameter.default is not parameter.empty:
            problem = f"gives {name!r} a default, so it would never receive a value; remove the default"
        else:
            continue
        raise AscendcoreError(f"the hook for {hook!r} {problem}")


def require_api(plugin: object) -> None:
    if (version := getattr(plugin, "ASCENDCORE_API", 1)) != hookspecs.API:
        raise AscendcoreError(
            f"it is written for version {version!r} of the plugin API, and this ascendcore has version "
            f"{hookspecs.API}; install releases of the two that match"
        )


def require_known_hooks(plugin: object) -> None:
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    for name, function in inspect.getmembers(plugin, inspect.isroutine):
        options = manager.parse_hookimpl_opts(plugin, name)
        hook = (options and options["specname"]) or name
        if hook in _HOOKS and options is None:
            raise AscendcoreError(f"its function {name} is not marked with @ascendcore.hookimpl")
        if hook in _HOOKS:
            require_parameters(hook, function, inspect.signature(_HOOKS[hook]).parameters)
        elif options is not None and not options["optionalhook"]:
            raise AscendcoreError(unknown_name("hook", hook, _HOOKS))


def stray_hooks(plugin: object, backends: Collection[str]) -> Iterator[str]:
    for name, function in inspect.getmembers(plugin, inspect.isroutine):
        backend = getattr(function, "ascendcore_backend", None)
        if backend and backend not in backends and not vars(function)[f"{OPS_PROJECT}_impl"]["optionalhook"]:
            yield f"has the hook {name} for an {unknown_name('backend', backend, backends)}"
