"""Takes a kernel that a dialect has built to the chosen backend, and runs it there."""

import contextlib
import contextvars
import functools
import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeAlias

import attrs

from ascendcore import config
from ascendcore.backend import Buffer, Call, Executable, Launch, count, raising, report, working
from ascendcore.backend.buffers import NO_MEMORY_HINT, reachable_by_address
from ascendcore.backend.journal import Journal
from ascendcore.chips import MAX_PROGRAMS
from ascendcore.diagnostics import AscendcoreError, Diagnostic, Level, Refusal
from ascendcore.ir import Kernel, Number
from ascendcore.passes.device import device_faults, overflows
from ascendcore.plugins import Binding, registry

Grid: TypeAlias = tuple[int, int, int]

_PRINTING_OPS = ("host_call", "printf", "dump_tensor")

_MAX_REFUSED_PROGRAMS = 16 * MAX_PROGRAMS
"""After `grid-limit`, a run that collects its findings goes on with a launch of at most this many."""

_LAUNCHES = "ascendcore launches"

deferred: contextvars.ContextVar[list[Callable[[], object]] | None] = contextvars.ContextVar("deferred", default=None)
"""While a graph is being captured, launches are added to this list and not run."""


def chosen_backend(settings: config.Settings) -> Binding:
    try:
        return registry().binding(settings.backend)
    except AscendcoreError as error:
        origin = settings.origins.get("backend", "no --backend, ASCENDCORE_BACKEND or config key, so the default")
        raise AscendcoreError(f"{origin}: {error}") from None


@contextlib.contextmanager
def use(backend: str | None = None, **settings: object) -> Iterator[None]:
    """Run kernels on `backend` inside a `with` block. Other config keys may be given as keywords."""
    values = settings if backend is None else {"backend": backend, **settings}
    with config.overridden(values, "ascendcore.use()") as resolved:
        if backend is not None:
            chosen_backend(resolved)
        yield


class Plan:
    """A kernel, with all that its launches share: its faults on each chip, and what each backend made of it."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._reaches_by_address = any(op.spec.effects.by_address for op in kernel.body.walk())
        self._prints = any(op.name in _PRINTING_OPS for op in kernel.body.walk())
        self._executables: dict[Binding, Executable] = {}
        self._faults: dict[Hashable, tuple[list[Diagnostic], ...]] = {}

    def launch(
        self, grid: Grid, arguments: Sequence[Number | Buffer], settings: config.Settings,
        listed: Sequence[Buffer] = (), call: Call | None = None,
    ) -> None:  # fmt: skip
        """`listed` are further buffers, whose addresses the arguments hold."""
        if (later := deferred.get()) is not None:
            later.append(functools.partial(self.launch, grid, arguments, settings, listed, call))
            return
        buffers: list[Buffer] = []
        numbers: list[Number] = []
        for argument in arguments:
            if isinstance(argument, Buffer):
                buffers.append(argument)
                argument = len(buffers) - 1
            numbers.append(argument)
        others = [*listed, *reachable_by_address()] if self._reaches_by_address else []
        kernel, plugins, as_given = self._kernel, registry(), settings
        if errors := plugins.errors(settings.backend) + settings.implied_errors:
            settings = attrs.evolve(settings, levels={**dict.fromkeys(errors, Level.ERROR), **settings.levels})
        request = Launch(grid, tuple(numbers), (*buffers, *others), len(buffers), settings, call)
        certain, possible, memory_faults = self._faults_under(settings)
        for diagnostic in certain:
            request.report(diagnostic)
        for diagnostic in possible:  # no backend makes errors of these
            report(diagnostic, as_given)
        if not 0 < (programs := request.programs) <= MAX_PROGRAMS:
            _report_grid(kernel, request)
        is_skipped = any(plugins.hook.ascendcore_launching(kernel=kernel, launch=request))
        for diagnostic in memory_faults:  # after the hook, since a plugin may know better
            request.report(diagnostic)
        if not is_skipped:
            executable = self._executable(request)
            if programs:
                count(_LAUNCHES, kernel.location.file, kernel.name)
                with working("running", kernel.name, is_silent=self._prints):
                    executable(request)

    def _faults_under(self, settings: config.Settings) -> tuple[list[Diagnostic], ...]:
        is_judging = settings.levels.get("device-differs") is Level.ERROR
        kernel, key = self._kernel, (settings.chip.name, "chip" in settings.origins, settings.toolchain, is_judging)
        if key not in self._faults:
            faults = device_faults(kernel, settings, is_judging=is_judging)
            self._faults[key] = (*faults, [*overflows(kernel, settings.chip)])
        return self._faults[key]

    def _executable(self, request: Launch) -> Executable:
        binding = chosen_backend(request.settings)
        for buffer in request.buffers if binding.backend.needs_memory else ():
            if not buffer.has_memory:
                text = f"argument {buffer.name!r} is on meta, so it has no memory"
                raise Refusal(text, hint=NO_MEMORY_HINT).at(self._kernel.location)
        if binding not in self._executables:
            with working("compiling", self._kernel.name):
                self._executables[binding] = _compile(self._kernel, binding)
        return self._executables[binding]


def launches_in(run: Journal) -> dict[tuple[str, str], int]:
    """By the kernel's file and name."""
    return {(key[1], key[2]): total for key, total in run.counts().items() if key[:1] == (_LAUNCHES,)}


def launch(kernel: Kernel, grid: Grid, arguments: Sequence[Number | Buffer]) -> None:
    """Runs, once, a kernel that was built from ops."""
    Plan(kernel).launch(grid, arguments, config.settings())


def _compile(kernel: Kernel, binding: Binding) -> Executable:
    backend = binding.backend
    if backend.compile is None:
        raise AscendcoreError(f"backend {backend.name!r} writes source and runs nothing; choose another to run")
    executable = backend.compile(binding.lower(kernel, lazily=True))
    if not callable(executable):
        raise AscendcoreError(f"`compile` of backend {backend.name!r} must return a function that takes a Launch")
    return executable


def _report_grid(kernel: Kernel, request: Launch) -> None:
    grid, programs = request.grid, request.programs
    if programs == 0:
        text = f"the grid {grid} of {kernel.name} has no programs, which is fatal on some device versions"
        request.report(Diagnostic("empty-grid", text, kernel.location, "skip the launch when there is nothing to do"))
    elif os.environ.get("TRITON_ALL_BLOCKS_PARALLEL") != "1":
        text = f"the grid {grid} of {kernel.name} has {programs} programs; the limit is {MAX_PROGRAMS}"
        hint = "give each program more work, or set TRITON_ALL_BLOCKS_PARALLEL=1"
        with raising() if request.has_memory and programs > _MAX_REFUSED_PROGRAMS else contextlib.nullcontext():
            request.report(Diagnostic("grid-limit", text, kernel.location, hint))
