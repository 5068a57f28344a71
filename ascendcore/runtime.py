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
from ascendcore.plugins import Binding, Registry, registry
from ascendcore.plugins.registry import checks_every_hook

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


@attrs.define
class _Route:
    """The way to a backend that a kernel's launches take, for as long as the first three fields are in force."""

    given: config.Settings
    plugins: Registry
    checks_every_hook: bool
    settings: config.Settings
    """`given`, with the warnings that the backend or a config key makes errors."""
    certain_faults: list[Diagnostic]
    possible_faults: list[Diagnostic]
    memory_faults: list[Diagnostic]
    executable: Executable | None = None
    """None until a launch gets that far. One that a plugin skips needs no backend."""
    needs_memory: bool = True


class Plan:
    """A kernel, with all that its launches share: its faults on each chip, and what each backend made of it."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._reaches_by_address = any(op.spec.effects.by_address for op in kernel.body.walk())
        prints = any(op.name in _PRINTING_OPS for op in kernel.body.walk())
        self._running = working("running", kernel.name, is_silent=prints)
        self._counter = _LAUNCHES, kernel.location.file, kernel.name
        self._executables: dict[Binding, Executable] = {}
        self._faults: dict[Hashable, tuple[list[Diagnostic], list[Diagnostic], list[Diagnostic]]] = {}
        self._last_route: _Route | None = None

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
        passed = len(buffers)
        if self._reaches_by_address:
            buffers += (*listed, *reachable_by_address())
        kernel, route = self._kernel, self._route(settings)
        request = Launch(grid, tuple(numbers), tuple(buffers), passed, route.settings, call)
        for diagnostic in route.certain_faults:
            request.report(diagnostic)
        for diagnostic in route.possible_faults:  # no backend makes errors of these
            report(diagnostic, settings)
        if not 0 < (programs := request.programs) <= MAX_PROGRAMS:
            _report_grid(kernel, request)
        is_skipped = False
        for hook in route.plugins.launch_hooks:
            if hook(kernel, request):
                is_skipped = True
        for diagnostic in route.memory_faults:  # after the hooks, since a plugin may know better
            request.report(diagnostic)
        if is_skipped:
            return
        executable = self._executable(route, buffers)
        if programs:
            count(*self._counter)
            with self._running:
                executable(request)

    def _route(self, given: config.Settings) -> _Route:
        route, plugins, checks = self._last_route, registry(), checks_every_hook.get()
        if route and route.given is given and route.plugins is plugins and route.checks_every_hook is checks:
            return route
        settings = given
        if errors := plugins.errors(given.backend) + given.implied_errors:
            settings = attrs.evolve(given, levels={**dict.fromkeys(errors, Level.ERROR), **given.levels})
        route = self._last_route = _Route(given, plugins, checks, settings, *self._faults_under(settings))
        return route

    def _faults_under(self, settings: config.Settings) -> tuple[list[Diagnostic], list[Diagnostic], list[Diagnostic]]:
        is_judging = settings.levels.get("device-differs") is Level.ERROR
        kernel, key = self._kernel, (settings.chip.name, "chip" in settings.origins, settings.toolchain, is_judging)
        if key not in self._faults:
            faults = device_faults(kernel, settings, is_judging=is_judging)
            self._faults[key] = (*faults, [*overflows(kernel, settings.chip)])
        return self._faults[key]

    def _executable(self, route: _Route, buffers: Sequence[Buffer]) -> Executable:
        if route.executable is None:
            route.needs_memory = chosen_backend(route.settings).backend.needs_memory
        for buffer in buffers if route.needs_memory else ():
            if not buffer.has_memory:
                text = f"argument {buffer.name!r} is on meta, so it has no memory"
                raise Refusal(text, hint=NO_MEMORY_HINT).at(self._kernel.location)
        if route.executable is None:
            if (binding := chosen_backend(route.settings)) not in self._executables:
                with working("compiling", self._kernel.name):
                    self._executables[binding] = _compile(self._kernel, binding)
            route.executable = self._executables[binding]
        return route.executable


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
