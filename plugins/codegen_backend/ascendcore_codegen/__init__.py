"""Backends `cpp` and `auto`, and the verb `emit`."""

import argparse
import importlib
from collections.abc import Callable, Mapping

from ascendcore import hookimpl
from ascendcore.backend import Backend, Executable, Setting, Walker
from ascendcore.ir import TileType

ALWAYS_OPTIMIZE = Setting("always_optimize", default=False)

_FAMILIES = (
    "creation",
    "shape",
    "elementwise",
    "conversion",
    "reduce",
    "linalg",
    "indexing",
    "memory",
    "windows",
    "control",
    "atomics",
    "sort",
    "sync",
    "onchip",
    "scan",
    "pointers",
    "host",
    "gather",
    "paging",
    "lists",
    "strided",
    "tensors",
    "parallel",
)


def _compile(walker: Walker) -> Executable:
    from ascendcore_codegen.cpp.tiers import Tiered  # noqa: PLC0415 - finding plugins stays light

    return Tiered(walker)


def _choose(walker: Walker) -> Executable:
    from ascendcore_codegen.auto import Auto  # noqa: PLC0415

    return Auto(walker)


def _emit(walker: Walker) -> Mapping[str, str]:
    from ascendcore_codegen.cpp.translation import files  # noqa: PLC0415

    return files(walker)


def _mismatch(_: object, given: object, wanted: TileType) -> str | None:
    from ascendcore_codegen.cpp.tiles import Tile  # noqa: PLC0415

    if not isinstance(given, Tile):
        return f"a {type(given).__name__}, not a Tile"
    return None if (found := TileType(given.dtype, given.shape)) == wanted else f"a Tile of {found}"


@hookimpl
def ascendcore_backends() -> list[Backend]:
    summary = "emits C++17, compiles it and runs it on all cores"
    return [
        Backend(name="cpp", summary=summary, compile=_compile, emit=_emit, mismatch=_mismatch),
        Backend(name="auto", summary="numpy for small launches, and cpp for large", extends="numpy", compile=_choose),
    ]


@hookimpl
def ascendcore_settings() -> list[Setting[bool]]:
    return [ALWAYS_OPTIMIZE]


@hookimpl
def ascendcore_op_modules(backend: str) -> list[object]:
    return [importlib.import_module(f"{__name__}.cpp.{family}") for family in _FAMILIES] if backend == "cpp" else []


@hookimpl
def ascendcore_commands(add_command: Callable[..., argparse.ArgumentParser]) -> None:
    from ascendcore_codegen import emit  # noqa: PLC0415

    emit.add_arguments(add_command("emit", "write each kernel's source, then run it", emit.run))
