"""Backend `numpy`, the reference, which runs a batch of programs in lockstep; `check` and `explain` watch it do so."""

# Every run of pytest imports this package, so nothing is loaded until it is asked for.

import functools
import importlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from argparse import ArgumentParser

    from ascendcore.backend import Backend, Buffer, Call, Entries, Launch, Settings, Writers
    from ascendcore.ir import Kernel

_hookimpl = pluggy.HookimplMarker("ascendcore")

_MODULES = {
    "numpy": """
        creation shape elementwise conversion reduce linalg indexing memory windows control atomics sort sync onchip
        scan pointers host gather paging lists strided tensors parallel
    """,
    # A later module's wrappers go around an earlier one's, and its listeners are called first.
    "check": """
        check.writers check.movement check.nans check.pipes check.race check.trips check.instructions check.order
        check.views check.masks check.undefined check.overflow check.windows
    """,
    "explain": "explain.listeners",
}


def _module(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name}")


@functools.cache
def _registry() -> "Callable[[], Any]":
    """Every launch asks, and an `import` statement is slow."""
    return importlib.import_module("ascendcore.plugins").registry  # type: ignore[no-any-return]


def _runs_on(backend: str, settings: "Settings") -> bool:
    return backend in _registry()().lineage(settings.backend)


@_hookimpl
def ascendcore_backends() -> "list[Backend]":
    return [_module("interpreter").BACKEND, _module("check").BACKEND, _module("explain").BACKEND]


@_hookimpl
def ascendcore_op_modules(backend: str) -> list[object]:
    return [_module(name) for name in _MODULES.get(backend, "").split()]


@_hookimpl
def ascendcore_commands(add_command: "Callable[..., ArgumentParser]") -> None:
    _module("check.command").add_to(add_command)
    _module("explain.command").add_to(add_command)


@_hookimpl
def ascendcore_launching(kernel: "Kernel", launch: "Launch") -> None:
    if _runs_on("check", launch.settings):
        if _runs_on("explain", launch.settings):
            _module("explain.launches").prepare(kernel, launch)
        _module("check.capacity").judge_launch(kernel, launch)


@_hookimpl
def ascendcore_tuning(
    kernels: "Callable[[], Mapping[str, Kernel]]", settings: "Settings", calls: "Callable[[], Mapping[str, Call]]"
) -> set[str] | None:
    return _module("check.capacity").passed_over(kernels(), calls(), settings) if _runs_on("check", settings) else None


@_hookimpl
def ascendcore_writers(buffer: "Buffer") -> "Writers | None":
    writers: Writers | None = _module("check.writers").of(buffer)
    if writers:  # a result is wrong, so the last launches are worth showing
        _module("explain.launches").keep_latest()
    return writers


@_hookimpl
def ascendcore_summary(entries: "Entries") -> list[str]:
    kernels = _module("explain.report").kernels(entries, with_maps=False)
    _module("explain.launches").forget()
    return [line for kernel in kernels for line in _module("explain.table").lines(kernel)]


@_hookimpl
def ascendcore_report(entries: "Entries") -> dict[str, object]:
    kernels = _module("explain.report").kernels(entries, with_maps=True)
    return {"kernels": kernels} if kernels else {}
