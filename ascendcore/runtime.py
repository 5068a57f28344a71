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
from ascendcore.plugins import Binding, registry


@attrs.define
class _Known:
    """What has been worked out about one kernel."""

    reaches_by_address: bool
    executables: dict[Binding, Executable] = attrs.field(factory=dict)
    chip_faults: dict[Hashable, list[Diagnostic]] = attrs.field(factory=dict)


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
    buffers = tuple(argument for argument in arguments if isinstance(argument, Buffer))
    numbers = tuple(buffers.index(argument) if isinstance(argument, Buffer) else argument for argument in arguments)
    if kernel not in _known:
        _known[kernel] = _Known(any(op.spec.effects.by_address for op in kernel.body.walk()))
    others = [*listed, *reachable_by_address()] if _known[kernel].reaches_by_address else []
    request = Launch(grid, numbers, (*buffers, *others), len(buffers), _settings())
    for diagnostic in (*kernel.notes, *_chip_faults(kernel, request.settings), *_grid_faults(kernel, request)):
        request.report(diagnostic)
    if not any(registry().hook.ascendcore_launching(kernel=kernel, launch=request)):
        binding = chosen_backend(request.settings)
        if binding.backend.needs_memory and not request.has_memory:
            name = next(buffer.name for buffer in request.buffers if not buffer.has_memory)
            raise Refusal(f"argument {name!r} is on meta, so it has no memory", hint=NO_MEMORY_HINT).at(kernel.location)
        executable = _executable(kernel, binding)
        if request.programs:
            executable(request)


def _settings() -> config.Settings:
    settings = config.settings()
    if errors := registry().errors(settings.backend):
        return attrs.evolve(settings, levels={**dict.fromkeys(errors, Level.ERROR), **settings.levels})
    return settings


def _executable(kernel: Kernel, binding: Binding) -> Executable:
    compiled = _known[kernel].executables
    if binding not in compiled:
        backend = binding.backend
        if backend.compile is None:
            raise AscendcoreError(f"backend {backend.name!r} writes source and runs nothing; choose another to run")
        compiled[binding] = backend.compile(binding.lower(kernel))
    return compiled[binding]


def _chip_faults(kernel: Kernel, settings: config.Settings) -> list[Diagnostic]:
    """Missing ops count only on a chip that the user named."""
    known, key = _known[kernel].chip_faults, (settings.chip.name, "chip" in settings.origins)
    if key not in known:
        missing = missing_ops(kernel, settings.chip) if key[1] else ()
        known[key] = [*missing, *overflows(kernel, settings.chip), *doubled_products(kernel)]
    return known[key]


def _grid_faults(kernel: Kernel, request: Launch) -> Iterator[Diagnostic]:
    if request.programs == 0:
        text = f"the grid {request.grid} of {kernel.name} has no programs, which is fatal on some device versions"
        yield Diagnostic("empty-grid", text, kernel.location, "skip the launch when there is nothing to do")
    if request.programs > MAX_PROGRAMS and os.environ.get("TRITON_ALL_BLOCKS_PARALLEL") != "1":
        text = f"the grid {request.grid} of {kernel.name} has {request.programs} programs; the limit is {MAX_PROGRAMS}"
        hint = "give each program more work, or set TRITON_ALL_BLOCKS_PARALLEL=1"
        yield Diagnostic("grid-limit", text, kernel.location, hint)
