"""Takes a kernel that a dialect has built to the chosen backend, and runs it there."""

import contextlib
import os
import weakref
from collections.abc import Hashable, Iterator, Sequence

import attrs

from ascendcore import config
from ascendcore.backend import Buffer, Executable, Launch
from ascendcore.backend.buffers import NO_MEMORY_HINT, reachable_by_address
from ascendcore.chips import MAX_PROGRAMS
from ascendcore.diagnostics import AscendcoreError, Diagnostic, Level, Refusal
from ascendcore.ir import Kernel, Number
from ascendcore.passes.device import doubled_products, missing_ops, overflows
from ascendcore.plugins import Binding, Registry, registry


@attrs.define
class _Known:
    """What has been worked out about one kernel."""

    reaches_by_address: bool
    executables: dict[Binding, Executable] = attrs.field(factory=dict)
    faults: dict[Hashable, list[Diagnostic]] = attrs.field(factory=dict)

    @classmethod
    def of(cls, kernel: Kernel) -> "_Known":
        return cls(any(op.spec.effects.by_address for op in kernel.body.walk()))


_known: weakref.WeakKeyDictionary[Kernel, _Known] = weakref.WeakKeyDictionary()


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


def launch(
    kernel: Kernel, grid: tuple[int, int, int], arguments: Sequence[Number | Buffer], listed: Sequence[Buffer] = ()
) -> None:
    """`listed` are further buffers, whose addresses the arguments hold."""
    known = _known.get(kernel) or _known.setdefault(kernel, _Known.of(kernel))
    buffers: list[Buffer] = []
    numbers: list[Number] = []
    for argument in arguments:
        if isinstance(argument, Buffer):
            buffers.append(argument)
            argument = buffers.index(argument)
        numbers.append(argument)
    others = [*listed, *reachable_by_address()] if known.reaches_by_address else []
    plugins = registry()
    request = Launch(grid, tuple(numbers), (*buffers, *others), len(buffers), _settings(plugins))
    programs = request.programs
    for diagnostic in (*_kernel_faults(kernel, known, request.settings), *_grid_faults(kernel, grid, programs)):
        request.report(diagnostic)
    if not any(plugins.hook.ascendcore_launching(kernel=kernel, launch=request)):
        binding = chosen_backend(request.settings)
        for buffer in request.buffers if binding.backend.needs_memory else ():
            if not buffer.has_memory:
                text = f"argument {buffer.name!r} is on meta, so it has no memory"
                raise Refusal(text, hint=NO_MEMORY_HINT).at(kernel.location)
        executable = known.executables.get(binding) or known.executables.setdefault(binding, _compile(kernel, binding))
        if programs:
            executable(request)


def _settings(plugins: Registry) -> config.Settings:
    settings = config.settings()
    if errors := plugins.errors(settings.backend):
        return attrs.evolve(settings, levels={**dict.fromkeys(errors, Level.ERROR), **settings.levels})
    return settings


def _compile(kernel: Kernel, binding: Binding) -> Executable:
    backend = binding.backend
    if backend.compile is None:
        raise AscendcoreError(f"backend {backend.name!r} writes source and runs nothing; choose another to run")
    executable = backend.compile(binding.lower(kernel))
    if not callable(executable):
        raise AscendcoreError(f"`compile` of backend {backend.name!r} must return a function that takes a Launch")
    return executable


def _kernel_faults(kernel: Kernel, known: _Known, settings: config.Settings) -> list[Diagnostic]:
    """Missing ops count only on a chip that the user named."""
    key = settings.chip.name, "chip" in settings.origins
    if key not in known.faults:
        missing = missing_ops(kernel, settings.chip) if key[1] else ()
        known.faults[key] = [*kernel.notes, *missing, *overflows(kernel, settings.chip), *doubled_products(kernel)]
    return known.faults[key]


def _grid_faults(kernel: Kernel, grid: tuple[int, int, int], programs: int) -> Iterator[Diagnostic]:
    if programs == 0:
        text = f"the grid {grid} of {kernel.name} has no programs, which is fatal on some device versions"
        yield Diagnostic("empty-grid", text, kernel.location, "skip the launch when there is nothing to do")
    if programs > MAX_PROGRAMS and os.environ.get("TRITON_ALL_BLOCKS_PARALLEL") != "1":
        text = f"the grid {grid} of {kernel.name} has {programs} programs; the limit is {MAX_PROGRAMS}"
        hint = "give each program more work, or set TRITON_ALL_BLOCKS_PARALLEL=1"
        yield Diagnostic("grid-limit", text, kernel.location, hint)
