"""Finds the mistakes in a plugin that pluggy lets pass, or reports in terms of its own."""

import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TypeVar

import pluggy

from ascendcore.diagnostics import AscendcoreError, Level, unknown_name
from ascendcore.discovery import hookspecs

T = TypeVar("T")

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
            advice = (
                "" if hook.startswith("ascend") else '. Mark the hook of an op or event with @implements("BACKEND")'
            )
            raise AscendcoreError(unknown_name("hook", hook, _HOOKS) + advice)


def require_list(hook: str, results: Iterable[object], kind: type[T], what: str) -> list[T]:
    """The members of what a plugin's `hook` returned."""
    members: list[T] = []
    for result in results:
        if isinstance(result, str) or not isinstance(result, Iterable):
            raise AscendcoreError(f"{hook} must return a list of {what}, not one {type(result).__name__}")
        members += result
    for member in members:
        if isinstance(member, str) or not isinstance(member, kind):
            raise AscendcoreError(f"{hook} must return a list of {what}, and {member!r} is not one")
    return members


def require_codes(tables: Iterable[object], taken: Collection[str]) -> dict[str, Level]:
    codes: dict[str, Level] = {}
    for table in tables:
        if not isinstance(table, Mapping) or not all(level in tuple(Level) for level in table.values()):
            raise AscendcoreError(f'ascendcore_codes must return a dict like {{"my-code": Level.ERROR}}, not {table!r}')
        codes |= {code: Level(level) for code, level in table.items()}
    for code in codes:
        if code in taken:
            raise AscendcoreError(f"there is already a code {code!r}")
        if not re.fullmatch(r"[\w.-]+", code):  # an ignore comment could not name it
            raise AscendcoreError(f"the code {code!r} must be letters, digits and hyphens")
    return codes
