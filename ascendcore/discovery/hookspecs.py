"""The hooks through which a plugin adds things. The hooks of ops come from their declarations instead."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    import argparse
    from collections.abc import Callable, Collection, Iterable, Mapping

    from ascendcore.backend import Backend, Buffer, Call, Entries, Launch, Setting, Settings, Writers
    from ascendcore.diagnostics import Level
    from ascendcore.estimate import MemoryPlan
    from ascendcore.ir import Kernel, OpSpec
    from ascendcore.ir.terms import Term

PROJECT = "ascendcore"
API = 1
"""It rises when a public name goes or changes its meaning. A plugin states its own as `ASCENDCORE_API`."""

hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)


@_hookspec
def ascendcore_ops() -> Iterable[OpSpec[..., Any]] | None:
    """The ops that this plugin declares."""


@_hookspec
def ascendcore_backends() -> Iterable[Backend] | None:
    """The backends that this plugin provides."""


@_hookspec
def ascendcore_op_modules(backend: str) -> Iterable[object] | None:
    """The modules, besides the plugin's own, that hold hooks for `backend`. Import them here, to load lazily."""


@_hookspec
def ascendcore_codes() -> Mapping[str, Level] | None:
    """The diagnostic codes that this plugin reports, each with the level that it has unless the user sets another."""


@_hookspec
def ascendcore_settings() -> Iterable[Setting[Any]] | None:
    """The config keys that this plugin reads."""


@_hookspec(firstresult=True)
def ascendcore_custom_op(name: str) -> Callable[..., Any] | None:
    """What a kernel's `custom(name, ...)` means on a CPU: a function, jit or not, of the same arguments."""


@_hookspec
def ascendcore_runtime_calls() -> Mapping[str, Callable[..., int | Term]] | None:
    """Calls that symbolic scalars may make, by name. Each takes the evaluator's `Environment`, then integers."""


@_hookspec
def ascendcore_commands(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    """Add verbs to the command line. `add_command(name, summary, run)` gives a parser for the verb's arguments."""


@_hookspec
def ascendcore_launching(kernel: Kernel, launch: Launch) -> bool | None:
    """Called before each launch, with the kernel as the front end built it. Return True to skip running it."""


@_hookspec
def ascendcore_tuning(
    kernels: Callable[[], Mapping[str, Kernel]], settings: Settings, calls: Callable[[], Mapping[str, Call]]
) -> Collection[str] | None:
    """Called when a tuner has new arguments. `kernels()` and `calls()` give each config's, under the config's text.

    Return the texts of the configs that the device's tuner would pass over. If none is left, the first one runs.
    """


@_hookspec
def ascendcore_warming(kernel: Kernel, call: Call, settings: Settings) -> None:
    """Called by Triton's `kernel.warmup(...)`, which compiles on the device and launches nothing."""


@_hookspec
def ascendcore_summary(counts: Mapping[tuple[str, ...], int], entries: Entries) -> Iterable[str] | None:
    """Lines for the end of a report, or of a pytest session. `counts` has the totals of `count` in all processes."""


@_hookspec
def ascendcore_report(entries: Entries) -> Mapping[str, object] | None:
    """Further fields for the JSON report. `entries(kind)` gives what all processes gave to `remember`."""


@_hookspec(firstresult=True)
def ascendcore_memory_plan(kernel: Kernel, launch: Launch) -> MemoryPlan | None:
    """How the device's compiler lays out this launch's on-chip memory, in place of the estimate.

    `explain` asks for a JSON report or a page, once for each of a kernel's first specialisations.
    """


@_hookspec(firstresult=True)
def ascendcore_writers(buffer: Buffer) -> Writers | None:
    """Which store and program last wrote each element of a tensor. `assert_close` asks when it finds a mismatch."""
