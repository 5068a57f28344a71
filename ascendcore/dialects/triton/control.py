"""Loops, assertions, and promises to the device's compiler."""

import builtins
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import promotion
from ascendcore.dialects.triton.tensor import static, static_int, tensor, to_tensor, truth
from ascendcore.frontend import RuntimeRange
from ascendcore.frontend.expressions import unrolled_range
from ascendcore.ir import dtypes

__all__ = [
    "assume", "device_assert", "max_constancy", "max_contiguous", "multiple_of", "range", "static_assert",
    "static_print", "static_range",
]  # fmt: skip


def _bounds(arg1: object, arg2: object, step: object) -> tuple[object, object, object]:
    return (0 if arg2 is None else arg1), (arg1 if arg2 is None else arg2), (1 if step is None else step)


def range(
    arg1: object,
    arg2: object = None,
    step: object = None,
    num_stages: int | None = None,
    loop_unroll_factor: int | None = None,
    disallow_acc_multi_buffer: bool = False,
    flatten: bool = False,
    warp_specialize: bool = False,
    disable_licm: bool = False,
) -> RuntimeRange:
    bounds = [to_tensor(bound) for bound in _bounds(arg1, arg2, step)]
    for bound in bounds:
        require(bound.dtype.is_int() and not bound.shape, f"a range needs integer scalars, not {bound}")
    first, second, third = (bound.value.dtype for bound in bounds)
    dtype = promotion.of_operands(promotion.of_operands(first, second), third)
    start, stop, stride = (ops.cast(bound.value, dtype) for bound in bounds)
    require(ops.known(stride) != 0, "the step of a range cannot be 0")
    if ops.known(stride) is None:
        ops.check(ops.apply("ne", stride, 0), "bad-operand", "the step of this range is 0")
        text = "the device counts down only by a constant step, not by this run-time step of {}"
        wide = ops.cast(stride, dtypes.int64)
        ops.check(ops.apply("ge", stride, 0), "device-differs", text, (wide,), "count up, and reverse the index")
    return RuntimeRange(start, stop, stride, tensor.of)


def static_range(arg1: object, arg2: object = None, step: object = None) -> builtins.range:
    return unrolled_range(*(static_int(bound, "each bound of static_range") for bound in _bounds(arg1, arg2, step)))


def static_assert(cond: object, msg: str = "") -> None:
    require(static(cond, "the condition of static_assert"), f"static assertion failed{f': {msg}' if msg else ''}")


def static_print(*values: object, sep: str = " ", end: str = "\n", file: Any = None, flush: bool = False) -> None:
    print(*values, sep=sep, end=end, file=file, flush=flush)


def device_assert(cond: object, msg: str = "", mask: object = None) -> None:
    holds = truth(cond) if mask is None else ops.apply("or", truth(cond), ops.unary("not", truth(mask)))
    text = f"assertion failed: {msg}" if msg else "assertion failed"
    ops.check(holds, "assertion", text.replace("{", "{{").replace("}", "}}"))


def assume(cond: object) -> None:
    """Not checked, since kernels that run well on the device assume false things."""


def multiple_of(input: object, values: object) -> object:
    return input


max_contiguous = max_constancy = multiple_of
