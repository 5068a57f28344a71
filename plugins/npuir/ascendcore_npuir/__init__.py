"""`ascendcore compile`: the vendor's own compiler gives its verdict on each Triton kernel."""

# Every run of pytest imports this package, so nothing is loaded until it is asked for.

import importlib
from collections.abc import Callable, Collection, Generator, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

from ascendcore_npuir import switch

if TYPE_CHECKING:
    from argparse import ArgumentParser

    from ascendcore.backend import Call, Launch, Setting, Settings
    from ascendcore.diagnostics import Level
    from ascendcore.estimate import MemoryPlan
    from ascendcore.ir import Kernel

ASCENDCORE_API = 1

_hookimpl = pluggy.HookimplMarker("ascendcore")


def _module(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name}")


@_hookimpl
def ascendcore_codes() -> dict[str, "Level"]:
    from ascendcore.diagnostics import Level  # noqa: PLC0415

    return {"device-compile": Level.ERROR, "not-compiled": Level.WARNING}


@_hookimpl
def ascendcore_settings() -> list["Setting[Any]"]:
    return list(_module("keys").KEYS)


@_hookimpl
def ascendcore_commands(add_command: Callable[..., "ArgumentParser"]) -> None:
    _module("command").add_to(add_command)


@_hookimpl(tryfirst=True)  # before the hooks that report the estimate of memory
def ascendcore_launching(kernel: "Kernel", launch: "Launch") -> None:
    if switch.is_on():
        _module("launches").judge_launch(kernel, launch)


@_hookimpl
def ascendcore_warming(kernel: "Kernel", call: "Call", settings: "Settings") -> None:
    if switch.is_on():
        _module("launches").judge_warmup(kernel, call, settings)


@_hookimpl(wrapper=True)
def ascendcore_tuning(
    settings: "Settings", calls: Callable[[], Mapping[str, "Call"]]
) -> Generator[None, list[Collection[str]], list[Collection[str]]]:
    estimated = yield
    return [_module("tuning").passed_over(calls(), settings, estimated)] if switch.is_on() else estimated


@_hookimpl
def ascendcore_memory_plan(kernel: "Kernel", launch: "Launch") -> "MemoryPlan | None":
    plan: MemoryPlan | None = _module("plans").plan_of(kernel, launch)
    return plan


@_hookimpl
def ascendcore_summary(counts: Mapping[tuple[str, ...], int]) -> list[str]:
    return [_module("tally").summary(counts)] if switch.is_on() else []
