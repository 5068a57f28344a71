"""Binds one backend: pluggy checks its hooks against the ops, and each is resolved to a plain call."""

import functools
import inspect
import itertools
import types
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import attrs
import pluggy

from ascendcore.backend import Backend, Walker
from ascendcore.backend.interface import OPS_PROJECT
from ascendcore.backend.walker import Hook, Listeners
from ascendcore.diagnostics import AscendcoreError, KernelError, Refusal, unknown_name
from ascendcore.discovery.validation import require_parameters
from ascendcore.ir import Kernel, OpSpec
from ascendcore.ops import core_ops
from ascendcore.passes import STANDARD_PASSES, Target
from ascendcore.passes.defaults import apply_defaults
from ascendcore.passes.pipeline import lower
from ascendcore.plugins.digests import digest
from ascendcore.plugins.marks import Mark, marks_in
from ascendcore.plugins.result_checks import checker


@attrs.frozen(eq=False)
class Binding:
    backend: Backend
    hooks: Mapping[str, Hook]
    around_defaults: Mapping[str, Hook]
    """For the ops that have wrappers and no hook."""
    listeners: Listeners
    _specs: Mapping[str, OpSpec[..., Any]]
    _sole_plugin: object = None
    """The plugin whose code alone, with the core's, lowers kernels for this backend."""

    def lower(self, kernel: Kernel, *, lazily: bool = False) -> Walker:
        """With `lazily`, the passes run when the walker's `kernel` is first asked for."""
        lowering = functools.partial(self._lowered, kernel)
        key = functools.partial(digest, kernel, self.backend.name, self._sole_plugin)
        hooks = {**self.hooks, **self.around_defaults}
        return Walker(lowering if lazily else lowering(), hooks, self.listeners, kernel, key, lowering)

    def supports(self, kernel: Kernel) -> bool:
        """Whether each op has a hook or a default. It expands only the defaults of plugins' ops, and runs no pass."""
        try:
            apply_defaults(kernel, Target(self.backend.name, self._known_to_run))
        except KernelError as error:
            if error.code != "unsupported":
                raise
            return False
        return True

    @functools.cached_property
    def _known_to_run(self) -> frozenset[str]:
        return frozenset((*self.hooks, *(spec.name for spec in core_ops() if spec.default_rule)))

    def _lowered(self, kernel: Kernel, without: Collection[str] = ()) -> Kernel:
        self._refuse_namesakes(kernel)
        passes = STANDARD_PASSES if self.backend.passes is None else self.backend.passes
        target = Target(self.backend.name, self.hooks, self.around_defaults, bool(self.listeners))
        wrapped = {name for name, hook in self.hooks.items() if hook.is_wrapped}
        kept = [each for each in passes if each.name not in without or wrapped.intersection(each.needs)]
        lowered = lower(kernel, target, kept)
        self._refuse_namesakes(lowered)  # a default may bring one
        return lowered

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
    is_checked: Callable[[str], bool],
    providers: Mapping[str, object],
) -> Binding:
    """`lineage` names the backends that it extends, the furthest first, and then itself.

    `modules` may hold hooks for any backend. Each comes with the name of its plugin, which `is_checked` takes.
    `providers` are the plugins that declare the backends of `lineage`, by name.
    """
    events = {event.__name__: pluggy.HookspecMarker(OPS_PROJECT)(event) for event in backend.events}
    manager = pluggy.PluginManager(OPS_PROJECT)
    manager.add_hookspecs(_namespace({name: _hookspec(spec) for name, spec in specs.items()} | events))
    offered = {name: _parameters(spec) for name, spec in specs.items()}
    offered |= {name: tuple(inspect.signature(event).parameters) for name, event in events.items()}
    found = [(plugin, mark) for plugin, module in modules for mark in marks_in(module) if mark.backend in lineage]
    wrapped = {mark.hook for _, mark in found if mark.hook in specs and mark.is_wrapper}
    plain = [mark for _, mark in found if mark.hook in specs and not mark.is_wrapper]
    owners = {mark.hook: name for name in lineage for mark in plain if mark.backend == name}
    owners |= dict.fromkeys(_hiding_shortcuts(backend, lineage[0], specs, found, owners), "")

    def register(plugin: str, function: Callable[..., object], name: str) -> None:
        manager.register(_namespace({name: function}), f"{plugin}#{next(numbers)}")

    numbers = itertools.count()
    for plugin, mark in found:
        try:
            if mark.hook in offered:
                require_parameters(mark.hook, mark.function, offered[mark.hook])
            elif not mark.is_optional:
                raise AscendcoreError(unknown_name("op or event" if events else "op", mark.hook, offered))
            if mark.is_wrapper or owners.get(mark.hook, mark.backend) == mark.backend:
                register(plugin, mark.function, mark.name)
                if mark.hook in specs and is_checked(plugin):
                    around = pluggy.HookimplMarker(OPS_PROJECT)(wrapper=True, trylast=not mark.is_wrapper)
                    register(plugin, around(checker(backend, plugin, mark.is_wrapper)), mark.hook)
        except (AscendcoreError, pluggy.PluginValidationError) as error:
            raise AscendcoreError(f"plugin {plugin!r} has a bad hook for backend {backend.name!r}: {error}") from None
    callers = vars(manager.hook)
    listeners = {name: callers[name] for name in events if callers[name].get_hookimpls()}
    hooks = {name: _resolve(backend, callers[name], specs[name], name in wrapped) for name in owners if owners[name]}
    around_defaults = {name: _around_default(callers[name]) for name in wrapped - hooks.keys()}
    first, *others = {*providers, *(plugin for plugin, _ in found)}
    return Binding(backend, hooks, around_defaults, listeners, specs, None if others else providers[first])


def _hiding_shortcuts(
    backend: Backend, base: str, specs: Mapping[str, OpSpec[..., Any]], found: Sequence[tuple[str, Mark]],
    owners: Mapping[str, str],
) -> list[str]:  # fmt: skip
    """A shortcut stands for plain accesses, so it would hide them from a listener, or from a wrapper on one."""

    def watches(mark: Mark) -> bool:
        if mark.hook in specs and mark.is_wrapper and mark.hook in owners and mark.hook not in backend.shortcuts:
            return bool(specs[mark.hook].effects.reads or specs[mark.hook].effects.writes)
        return any(mark.hook == event.__name__ for event in backend.events)

    watchers = {plugin for plugin, mark in found if watches(mark)}
    aware = {
        mark.hook
        for plugin, mark in found
        if not mark.is_wrapper and mark.backend == owners.get(mark.hook) != base and watchers == {plugin}
    }
    return [name for name in backend.shortcuts if watchers and name not in aware]


def _namespace(functions: Mapping[str, Callable[..., object]]) -> type:
    return type("Hooks", (), {name: staticmethod(function) for name, function in functions.items()})


def _parameters(spec: OpSpec[..., Any]) -> tuple[str, ...]:
    return ("ctx", *spec.signature.parameters)


def _hookspec(spec: OpSpec[..., Any]) -> Callable[..., None]:
    # pluggy reads a hookspec's parameters from its code object, and would never pass those that have a default.
    names = _parameters(spec)
    code = (lambda: None).__code__.replace(co_argcount=len(names), co_nlocals=len(names), co_varnames=names)
    function = types.FunctionType(code, {}, spec.name)
    function.__doc__ = spec.doc
    return pluggy.HookspecMarker(OPS_PROJECT)(firstresult=True)(function)


def _resolve(backend: Backend, caller: pluggy.HookCaller, spec: OpSpec[..., Any], is_wrapped: bool) -> Hook:
    impls = caller.get_hookimpls()
    plain = [impl for impl in impls if not impl.wrapper]
    if len(plain) > 1:
        plugins = " and ".join(repr(_plugin(impl)) for impl in plain)
        raise AscendcoreError(f"{plugins} both have a hook for {caller.name!r} on backend {backend.name!r}; remove one")
    if len(impls) == 1:
        return Hook(plain[0].function, tuple(plain[0].argnames))
    names = _parameters(spec)
    return Hook(lambda *args: caller(**dict(zip(names, args, strict=True))), names, is_wrapped)


def _around_default(caller: pluggy.HookCaller) -> Hook:
    """Takes a function that runs the default, and then the arguments of the op's hook."""
    names = caller.spec.argnames if caller.spec else ()

    def call(default: Callable[[], object], *args: object) -> object:
        return caller.call_extra([default], dict(zip(names, args, strict=True)))

    return Hook(call, ("", *names), is_wrapped=True)


def _plugin(impl: pluggy.HookImpl) -> str:
    return impl.plugin_name.rpartition("#")[0]
