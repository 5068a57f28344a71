"""Binds one backend: pluggy checks its hooks against the ops, and each is resolved to a plain call."""

import inspect
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import attrs
import pluggy

from ascendcore.backend import Backend, Walker
from ascendcore.backend.interface import OPS_PROJECT
from ascendcore.backend.walker import Hook, Listeners
from ascendcore.diagnostics import AscendcoreError, Refusal, unknown_name
from ascendcore.discovery.validation import require_parameters
from ascendcore.ir import Kernel, OpSpec
from ascendcore.passes.pipeline import lower
from ascendcore.plugins.marks import marks_in


@attrs.frozen(eq=False)
class Binding:
    backend: Backend
    hooks: Mapping[str, Hook]
    listeners: Listeners
    _specs: Mapping[str, OpSpec[..., Any]]

    def lower(self, kernel: Kernel) -> Walker:
        self._refuse_namesakes(kernel)
        lowered = lower(kernel, self.backend.name, self.hooks)
        self._refuse_namesakes(lowered)  # a default may bring one
        return Walker(lowered, self.hooks, self.listeners, kernel)

    def _refuse_namesakes(self, kernel: Kernel) -> None:
        """Hooks go by name, so an op that bears another's name would run as that one."""
        for op in kernel.body.walk():
            if self._specs.get(op.name, op.spec) is not op.spec:
                text = f"there is already an op named {op.name!r}; rename the one in {op.spec.type_rule.__module__}"
                raise Refusal(text).at(op.location)


def bind(
    backend: Backend,
    lineage: Sequence[str],
    specs: Mapping[str, OpSpec[..., Any]],
    modules: Iterable[tuple[str, object]],
) -> Binding:
    """`lineage` names the backends that it extends, the furthest first, and then itself.

    `modules` may hold hooks for any backend. Each comes with the name of its plugin.
    """
    manager = pluggy.PluginManager(OPS_PROJECT)
    manager.add_hookspecs(type("Ops", (), {name: staticmethod(_hookspec(spec)) for name, spec in specs.items()}))
    events = {event.__name__: pluggy.HookspecMarker(OPS_PROJECT)(event) for event in backend.events}
    if events:
        manager.add_hookspecs(type("Events", (), {name: staticmethod(event) for name, event in events.items()}))
    offered = {name: _parameters(spec) for name, spec in specs.items()}
    offered |= {name: tuple(inspect.signature(event).parameters) for name, event in events.items()}
    found = [(plugin, [mark for mark in marks_in(module) if mark.backend in lineage]) for plugin, module in modules]
    plain = [mark for _, marks in found for mark in marks if mark.hook in specs and not mark.is_wrapper]
    owners = {mark.hook: name for name in lineage for mark in plain if mark.backend == name}
    for number, (plugin, marks) in enumerate(found):
        try:
            for mark in marks:
                if mark.hook in offered:
                    require_parameters(mark.hook, mark.function, offered[mark.hook])
                elif not mark.is_optional:
                    raise AscendcoreError(unknown_name("op or event" if events else "op", mark.hook, offered))
                if mark.is_wrapper and mark.hook in specs and mark.hook not in owners and not mark.is_optional:
                    raise AscendcoreError(f"there is no hook for {mark.hook!r} to wrap; wrap the ops of its default")
            kept = (mark for mark in marks if mark.is_wrapper or owners.get(mark.hook, mark.backend) == mark.backend)
            manager.register(
                type(plugin, (), {mark.name: staticmethod(mark.function) for mark in kept}), f"{plugin}#{number}"
            )
        except (AscendcoreError, pluggy.PluginValidationError) as error:
            raise AscendcoreError(f"plugin {plugin!r} has a bad hook for backend {backend.name!r}: {error}") from None
    callers = vars(manager.hook)
    listeners = {name: callers[name] for name in events if callers[name].get_hookimpls()}
    # A shortcut stands for plain accesses, so it would hide them from a wrapper as it does from a listener.
    wrapped = {mark.hook for _, marks in found for mark in marks if mark.is_wrapper} & owners.keys()
    effects = (specs[name].effects for name in wrapped.difference(backend.shortcuts))
    is_watched = listeners or any(each.reads or each.writes for each in effects)
    left_out = {*events, *(backend.shortcuts if is_watched else ())}
    hooks = {name: _resolve(backend, caller, specs) for name, caller in callers.items() if name not in left_out}
    return Binding(backend, {name: hook for name, hook in hooks.items() if hook}, listeners, specs)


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
