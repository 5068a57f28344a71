"""Binds one backend: pluggy checks its hooks against the ops, and each is resolved to a plain call."""

import inspect
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs
import pluggy

from ascendcore.backend import Backend, Walker
from ascendcore.backend.interface import OPS_PROJECT
from ascendcore.backend.walker import Hook, Listeners
from ascendcore.diagnostics import AscendcoreError, unknown_name
from ascendcore.ir import Kernel, OpSpec
from ascendcore.passes.pipeline import lower
from ascendcore.plugins.validation import require_parameters


@attrs.frozen(eq=False)
class Binding:
    backend: Backend
    hooks: Mapping[str, Hook]
    listeners: Listeners

    def lower(self, kernel: Kernel) -> Walker:
        return Walker(lower(kernel, self.backend.name, self.hooks), self.hooks, self.listeners, kernel)


def bind(backend: Backend, specs: Mapping[str, OpSpec[..., Any]], modules: Iterable[tuple[str, object]]) -> Binding:
    """`modules` may hold hooks for any backend. Each comes with the name of its plugin."""
    manager = pluggy.PluginManager(OPS_PROJECT)
    manager.add_hookspecs(type("Ops", (), {name: staticmethod(_hookspec(spec)) for name, spec in specs.items()}))
    events = {event.__name__: pluggy.HookspecMarker(OPS_PROJECT)(event) for event in backend.events}
    if events:
        manager.add_hookspecs(type("Events", (), {name: staticmethod(event) for name, event in events.items()}))
    offered = {name: _parameters(spec) for name, spec in specs.items()}
    offered |= {name: tuple(inspect.signature(event).parameters) for name, event in events.items()}
    for number, (plugin, module) in enumerate(modules):
        marked = {
            name: member
            for name, member in inspect.getmembers(module, inspect.isroutine)
            if getattr(member, "ascendcore_backend", "") in (backend.name, backend.extends)
        }
        try:
            for name, function in marked.items():
                options = vars(function)[f"{OPS_PROJECT}_impl"]
                if (hook := options["specname"] or name) in offered:
                    require_parameters(hook, function, offered[hook])
                elif not options["optionalhook"]:
                    raise AscendcoreError(unknown_name("op or event" if events else "op", hook, offered))
            manager.register(
                type(plugin, (), {name: staticmethod(fn) for name, fn in marked.items()}), f"{plugin}#{number}"
            )
        except (AscendcoreError, pluggy.PluginValidationError) as error:
            raise AscendcoreError(f"plugin {plugin!r} has a bad hook for backend {backend.name!r}: {error}") from None
    callers = vars(manager.hook)
    listeners = {name: callers[name] for name in events if callers[name].get_hookimpls()}
    left_out = {*events, *(backend.shortcuts if listeners else ())}
    hooks = {name: _resolve(backend, caller, specs) for name, caller in callers.items() if name not in left_out}
    return Binding(backend, {name: hook for name, hook in hooks.items() if hook}, listeners)


def _parameters(spec: OpSpec[..., Any]) -> tuple[str, ...]:
    return ("ctx", *spec.signature.parameters)


def _hookspec(spec: OpSpec[..., Any]) -> Callable[..., None]:
    # pluggy reads a hookspec's parameters from its code object, and would never pass those that have a default.
    names = _parameters(spec)
    code = (lambda: None).__code__.replace(co_argcount=len(names), co_nlocals=len(names), co_varnames=names)
    function = types.FunctionType(code, {}, spec.name)
    function.__doc__ = spec.doc
    return pluggy.HookspecMarker(OPS_PROJECT)(firstresult=True)(function)


def _resolve(backend: Backend, caller: pluggy.HookCaller, specs: Mapping[str, OpSpec[..., Any]]) -> Hook | None:
    impls = caller.get_hookimpls()
    plain = [impl for impl in impls if not impl.wrapper]
    if caller.name not in specs or not plain:
        return None
    if len(plain) > 1:
        plugins = " and ".join(repr(_plugin(impl)) for impl in plain)
        raise AscendcoreError(f"{plugins} both have a hook for {caller.name!r} on backend {backend.name!r}; remove one")
    if len(impls) == 1:
        return Hook(plain[0].function, tuple(plain[0].argnames))
    names = _parameters(specs[caller.name])
    return Hook(lambda *args: caller(**dict(zip(names, args, strict=True))), names, is_wrapped=True)


def _plugin(impl: pluggy.HookImpl) -> str:
    return impl.plugin_name.rpartition("#")[0]
