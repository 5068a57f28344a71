"""`print` and `breakpoint` inside a kernel. They see each run-time value as a NumPy array, and a pointer as offsets."""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from ascendcore import ops
from ascendcore.frames import run_at
from ascendcore.frontend.dialect import Traced
from ascendcore.frontend.structure import Unavailable, flatten, map_traced
from ascendcore.ir import Kind, Value
from ascendcore.ir.builder import current

Program: TypeAlias = tuple[int, int, int]

# Before Python 3.13 the debugger stops at the line after its call.
_BREAK = "breakpoint()" if sys.version_info >= (3, 13) else "breakpoint()\npass"
_CONVERSIONS: dict[int, Callable[[Any], object]] = {-1: lambda x: x, ord("s"): str, ord("r"): repr, ord("a"): ascii}


class Template(tuple[tuple[object, int, str], ...]):
    """An f-string, as `(value, conversion, format)` for each part. It is formatted at run time."""

    def __str__(self) -> str:
        return "".join(format(_CONVERSIONS[conversion](value), spec) for value, conversion, spec in self)


def _is_data(value: Value) -> bool:
    return value.dtype.kind in Kind.DATA


def at_run_time(function: Callable[..., object], *things: object) -> None:
    """Has each program call `function(program, *things)` when it gets here."""

    def on_host(traced: Traced, arrays: Iterator[Any]) -> object:
        parts = [next(arrays)[()] for _ in filter(_is_data, traced.ir_values)]
        return parts[0] if len(parts) == 1 else tuple(parts)

    def call(program: Program, *arrays: Any) -> None:
        remaining = iter(arrays)
        function(program, *(map_traced(lambda traced: on_host(traced, remaining), thing) for thing in things))

    ops.host_call(call, tuple(filter(_is_data, flatten(things))))


def print_at_run_time(*things: object, **options: Any) -> None:
    at_run_time(lambda _, *values: print(*values, **options), *things)


def break_at_run_time(variables: Mapping[str, object], scope: Mapping[str, object]) -> None:
    location = current().location
    visible = {
        name: held for name, held in variables.items() if name.isidentifier() and not isinstance(held, Unavailable)
    }

    def debug(program: Program, *values: object) -> None:
        run_at(location, _BREAK, {**scope, "program_id": program, **dict(zip(visible, values, strict=True))})

    at_run_time(debug, *visible.values())
