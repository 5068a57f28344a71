"""Loops, and assertions."""

import builtins

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.asc.scalar import PlainValue, converted
from ascendcore.frontend import RuntimeRange
from ascendcore.frontend.expressions import unrolled_range
from ascendcore.ir import dtypes
from ascendcore.ir.builder import current

__all__ = ["range", "static_assert", "static_range"]


def range(*args: object) -> RuntimeRange:
    require(1 <= len(args) <= 3, f"range takes 1 to 3 arguments, not {len(args)}")
    bounds = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
    start, stop, step = (converted(each, dtypes.int32) for each in bounds)
    require(ops.known(step) != 0, "the step of a range cannot be 0")
    if (ops.known(step) or 0) < 0:
        text = "PyAsc loops while `i < stop` whatever the step, so the device does not count down"
        current().note("device-differs", text, "count up, and subtract")
    return RuntimeRange(start, stop, step, PlainValue)


def static_range(*args: int) -> builtins.range:
    return unrolled_range(*args)


def static_assert(test: object, message: str | None = None) -> None:
    require(bool(test), f"assertion failed: {message}" if message else "assertion failed")
