"""The one launcher: it binds a launch's arguments, keys them, finds or builds the kernel, and runs it."""

import abc
import functools
import math
import struct
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NoReturn, Self, TypeAlias

import attrs
import numpy as np

from ascendcore import config
from ascendcore.backend import Buffer, Call, working
from ascendcore.backend.buffers import as_buffer
from ascendcore.backend.findings import note_raised
from ascendcore.binder import Binder, binder
from ascendcore.diagnostics import AscendcoreError, Refusal
from ascendcore.frames import at_the_kernels_line
from ascendcore.frontend import Dialect, JitFunction
from ascendcore.frontend.fingerprints import as_constant, fingerprint
from ascendcore.frontend.guards import Guards
from ascendcore.ir import DType, Kernel, Number, TileType, Value
from ascendcore.runtime import Grid, Plan

__tracebackhide__ = True

_MAX_SPECIALISATIONS = 1024
_OWN_KEYS = frozenset({int, bool, str, type(None)})


class Static(tuple[Hashable, ...]):
    """The form of an argument that is compiled in. The tuple is its key, so comparing two runs no Python code."""

    value: object
    __match_args__ = ("value",)

    @classmethod
    def of(cls, value: object, *key: Hashable) -> Self:
        form = cls(key)
        form.value = value
        return form


@functools.lru_cache(maxsize=_MAX_SPECIALISATIONS, typed=True)
def _keyed_by_itself(value: Hashable) -> Static:
    return Static.of(value, type(value), value)


class Arguments:
    """Collects the run-time arguments of one launch, while the dialect computes their forms."""

    __slots__ = ("is_keyed", "is_warmup", "listed", "objects", "params", "passed")

    def __init__(self, is_warmup: bool = False) -> None:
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
            return _keyed_by_itself(value)
        if type(value) is float:  # by its bits, since -0.0 equals 0.0 and no NaN equals itself
            return Static.of(value, float, struct.pack("d", value))
        value = value.item() if isinstance(value, np.generic) else as_constant(value)
        _refuse_tensors(name, value)
        if (key := fingerprint(value)) is None:
            self.is_keyed = False
        elif key.symbolic:
            return self.static(name, key.with_constants(value))
        else:
            self.objects += key.objects
        return Static.of(value, key)


Reader: TypeAlias = Callable[[str, Any, Arguments], Hashable]
"""Gives the form of a named argument, and adds to `Arguments` what is passed at run time."""


def static_reader(kind: type, unwrap: Callable[[Any], object]) -> Reader:
    """For an argument that is compiled in. `unwrap` takes it out of the dialect's wrapper, if it is in one."""
    if kind in _OWN_KEYS:
        return lambda name, value, arguments: _keyed_by_itself(value)
    return lambda name, value, arguments: arguments.static(name, unwrap(value))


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
        self._readers: dict[str, dict[type, Reader]] = {name: {} for name in self.signature.parameters}
        self._specialisations: dict[Hashable, _Specialisation] = {}

    @abc.abstractmethod
    def _reader(self, name: str, kind: type) -> Reader:
        """For the arguments of one type that one parameter gets. It is asked once."""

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

    @functools.cached_property
    def _bind(self) -> Binder:
        return binder(self.signature)

    def _launch(
        self, grid: object, args: Sequence[object], kwargs: dict[str, object], *, is_warmup: bool = False
    ) -> tuple[Kernel, Call]:
        """A warm-up only builds the kernel."""
        try:
            try:
                call, arguments, settings = self._call(args, kwargs), Arguments(is_warmup), config.settings()
                if is_warmup:
                    return self._specialise(call, arguments, settings).built.kernel, call
                extents = self._grid(grid, call.arguments)
                found = self._specialise(call, arguments, settings)
                built = found.built
                if built.programs_per_block > 1:
                    extents = extents[0] * built.programs_per_block, *extents[1:]
                    call.programs_per_block = built.programs_per_block
                if built.temporaries:
                    arguments.passed += built.temporaries(arguments.passed)
            except Refusal as refusal:
                raise refusal.at(self.location) from None
            found.plan.launch(extents, arguments.passed, settings, arguments.listed, call)
        except AscendcoreError:
            with at_the_kernels_line(note_raised):  # entered only now, since a `try` is free and a `with` is not
                raise
        return built.kernel, call

    def _call(self, args: Sequence[object], kwargs: dict[str, object]) -> Call:
        try:
            given, others = self._bind(*args, **kwargs)
        except TypeError as error:
            self._refuse_call(args, kwargs, error)
        return Call(self.dialect_name, self, given, self._options(others))

    def _refuse_call(self, args: Sequence[object], kwargs: dict[str, object], error: TypeError) -> NoReturn:
        """A misspelt keyword also leaves a parameter with no argument, so it is looked for first."""
        parameters = self.signature.parameters
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            self._options({name: value for name, value in kwargs.items() if name not in parameters})
        try:
            self.signature.bind(*args, **{name: value for name, value in kwargs.items() if name in parameters})
        except TypeError as clearer:
            error = clearer
        raise Refusal(f"bad launch: {error}", hint=f"its parameters are {', '.join(parameters)}") from None

    def _specialise(self, call: Call, arguments: Arguments, settings: config.Settings) -> _Specialisation:
        forms = []
        for name, value in call.arguments.items():
            try:
                read = self._readers[name][type(value)]
            except KeyError:
                read = self._readers[name][type(value)] = self._reader(name, type(value))
            forms.append(read(name, value, arguments))
        key = (settings.chip.name, settings.toolchain, *forms)  # a dialect may ask for either
        for name, value in call.options.items():
            key += name, arguments.static(name, value)
        known = self._specialisations.get(key)
        if known and arguments.is_keyed and known.guards.hold(arguments.objects):
            return known
        found = self._rebuild(call, forms, arguments, known)
        if len(self._specialisations) >= _MAX_SPECIALISATIONS:
            self._specialisations.clear()
            self._readers = {name: {} for name in self._readers}
        self._specialisations[key] = found
        return found

    def _rebuild(
        self, call: Call, forms: Sequence[Hashable], arguments: Arguments, known: _Specialisation | None
    ) -> _Specialisation:
        def in_kernel(values: Iterator[Value]) -> dict[str, object]:
            seen = (form.value if isinstance(form, Static) else self._in_kernel(form, values) for form in forms)
            return dict(zip(call.arguments, seen, strict=True))

        params = [(name, TileType(dtype)) for name, dtype in arguments.params]
        guards = Guards(known.guards if known else None)
        with working("building", self.location.function), guards.recording(arguments.objects):
            built = self._build(lambda: self.trace(params, in_kernel), call.options)
        if known and _is_same_kernel(known.built.kernel, built.kernel):  # so what was compiled for it is kept
            return _Specialisation(attrs.evolve(built, kernel=known.built.kernel), known.plan, guards)
        return _Specialisation(built, Plan(built.kernel), guards)


def _is_same_kernel(old: Kernel, new: Kernel) -> bool:
    before = fingerprint(old, math.inf)
    return before is not None and before == fingerprint(new, math.inf)
