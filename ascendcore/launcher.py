"""The one launcher: it binds a launch's arguments, keys them, finds or builds the kernel, and runs it."""

import abc
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from ascendcore import config
from ascendcore.backend import Buffer, Call, working
from ascendcore.backend.buffers import as_buffer
from ascendcore.backend.findings import note_raised
from ascendcore.diagnostics import Refusal
from ascendcore.frames import at_the_kernels_line
from ascendcore.frontend import Dialect, JitFunction
from ascendcore.frontend.fingerprints import as_constant, fingerprint
from ascendcore.frontend.guards import Guards
from ascendcore.ir import DType, Kernel, Number, TileType, Value
from ascendcore.runtime import Grid, Plan

__tracebackhide__ = True

_MAX_SPECIALISATIONS = 1024
_OWN_KEYS = frozenset({int, bool, str, type(None)})


@attrs.frozen
class Static:
    """The form of an argument that is compiled in."""

    value: object = attrs.field(eq=False)
    key: Hashable


class Arguments:
    """Collects the run-time arguments of one launch, while the dialect computes their forms."""

    def __init__(self, *, is_warmup: bool) -> None:
        self.is_warmup = is_warmup
        self.params: list[tuple[str, DType]] = []
        self.passed: list[Number | Buffer] = []
        """One for each of `params`."""
        self.listed: list[Buffer] = []
        """Further buffers, whose addresses the arguments hold."""
        self.objects: list[object] = []
        """The mutable objects in the arguments that are compiled in."""
        self.is_keyed = True

    def add(self, name: str, value: Number | Buffer, dtype: DType) -> DType:
        """Gives the kernel a run-time parameter."""
        self.passed.append(value)
        self.params.append((name, dtype))
        return dtype

    def static(self, name: str, value: object) -> Static:
        if type(value) in _OWN_KEYS:
            return Static(value, (type(value), value))
        value = value.item() if isinstance(value, np.generic) else as_constant(value)
        _refuse_tensors(name, value)
        if (key := fingerprint(value)) is None:
            self.is_keyed = False
        elif key.symbolic:
            return self.static(name, key.with_constants(value))
        else:
            self.objects += key.objects
        return Static(value, key)


def _refuse_tensors(name: str, value: object) -> None:
    pending, seen = [value], set[int]()
    while pending:
        if as_buffer(name, value := pending.pop()):
            text = (
                f"argument {name!r} is compiled into the kernel, so it cannot be a {type(value).__name__} or hold one"
            )
            raise Refusal(text, hint="a tensor must be an argument of its own")
        if isinstance(value, tuple | list | dict) and id(value) not in seen:
            seen.add(id(value))
            pending += value.values() if isinstance(value, dict) else value


@attrs.frozen
class Built:
    kernel: Kernel
    temporaries: Callable[[Sequence[Number | Buffer]], Sequence[Buffer]] | None = None
    """Allocates the kernel's last arguments, given the others."""
    programs_per_block: int = 1
    """How many programs run for each that the grid's first axis asks for."""


@attrs.frozen
class _Specialisation:
    built: Built
    plan: Plan
    guards: Guards


class Launcher(JitFunction, abc.ABC):
    """A jit function that can be launched. Each argument has a *form*: all of it that the IR depends on."""

    dialect_name: ClassVar[str]

    def __init__(self, fn: Callable[..., Any], dialect: Dialect) -> None:
        super().__init__(fn, dialect)
        parameters = self.signature.parameters
        self._names = dict.fromkeys(parameters)
        self._takes_any_keyword = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        self._is_plain = all(each.kind is each.POSITIONAL_OR_KEYWORD for each in parameters.values())
        self._specialisations: dict[Hashable, _Specialisation] = {}

    @abc.abstractmethod
    def _form(self, name: str, value: object, arguments: Arguments) -> Hashable:
        """It also adds to `arguments` what is passed at run time."""

    @abc.abstractmethod
    def _in_kernel(self, form: Any, params: Iterator[Value]) -> object:
        """The object that the kernel's code gets for an argument that is not `Static`."""

    @abc.abstractmethod
    def _grid(self, grid: Any, given: Mapping[str, object]) -> Grid: ...

    @abc.abstractmethod
    def _options(self, keywords: dict[str, object]) -> Mapping[str, object]:
        """All that guides the device's compiler. `keywords` are the launch's own that name no parameter."""

    def _build(self, trace: Callable[[], Kernel], options: Mapping[str, object], /) -> Built:
        return Built(attrs.evolve(trace(), options=dict(options)))

    def _launch(
        self, grid: object, args: Sequence[object], kwargs: dict[str, object], *, is_warmup: bool = False
    ) -> tuple[Kernel, Call]:
        """A warm-up only builds the kernel."""
        with at_the_kernels_line(note_raised):
            try:
                others = [] if self._takes_any_keyword else [name for name in kwargs if name not in self._names]
                options = self._options({name: kwargs.pop(name) for name in others})
                call = Call(self.dialect_name, self, self._bind(args, kwargs), options)
                arguments, settings = Arguments(is_warmup=is_warmup), config.settings()
                if is_warmup:
                    return self._specialise(call, arguments, settings).built.kernel, call
                extents = self._grid(grid, call.arguments)
                found = self._specialise(call, arguments, settings)
                if found.built.programs_per_block > 1:
                    extents = extents[0] * found.built.programs_per_block, *extents[1:]
                    call = attrs.evolve(call, programs_per_block=found.built.programs_per_block)
                if found.built.temporaries:
                    arguments.passed += found.built.temporaries(arguments.passed)
            except Refusal as refusal:
                raise refusal.at(self.location) from None
            found.plan.launch(extents, arguments.passed, settings, arguments.listed, call)
        return found.built.kernel, call

    def _bind(self, args: Sequence[object], kwargs: Mapping[str, object]) -> Mapping[str, object]:
        given = dict(zip(self._names, args, strict=False), **kwargs)
        if self._is_plain and len(given) == len(self._names) == len(args) + len(kwargs):
            return given  # `inspect` would take longer than a small launch
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise Refusal(f"bad launch: {error}", hint=f"its parameters are {', '.join(self._names)}") from None
        bound.apply_defaults()
        return bound.arguments

    def _specialise(self, call: Call, arguments: Arguments, settings: config.Settings) -> _Specialisation:
        forms = [self._form(name, call.arguments[name], arguments) for name in self._names]
        options = [(name, arguments.static(name, value)) for name, value in call.options.items()]
        key = (settings.chip.name, settings.toolchain, *forms, *options)  # a dialect may ask for either
        known = self._specialisations.get(key)
        if known and arguments.is_keyed and known.guards.hold(arguments.objects):
            return known

        def in_kernel(values: Iterator[Value]) -> dict[str, object]:
            seen = (form.value if isinstance(form, Static) else self._in_kernel(form, values) for form in forms)
            return dict(zip(self._names, seen, strict=True))

        params = [(name, TileType(dtype)) for name, dtype in arguments.params]
        guards = Guards(known.guards if known else None)
        with working("building", self.location.function), guards.recording(arguments.objects):
            built = self._build(lambda: self.trace(params, in_kernel), call.options)
        if known and _is_same_kernel(known.built.kernel, built.kernel):  # so what was compiled for it is kept
            built, plan = attrs.evolve(built, kernel=known.built.kernel), known.plan
        else:
            plan = Plan(built.kernel)
        if len(self._specialisations) >= _MAX_SPECIALISATIONS:
            self._specialisations.clear()
        found = self._specialisations[key] = _Specialisation(built, plan, guards)
        return found


def _is_same_kernel(old: Kernel, new: Kernel) -> bool:
    before = fingerprint(old, math.inf)
    return before is not None and before == fingerprint(new, math.inf)
