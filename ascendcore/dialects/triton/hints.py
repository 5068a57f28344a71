"""Advice to the device's compiler."""

import attrs

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.triton import control, index_operand
from ascendcore.dialects.triton.tensor import static, static_int, static_ints, tensor, to_tensor
from ascendcore.frontend import RuntimeRange, Traced

__all__ = ["compile_hint", "debug_barrier", "multibuffer", "parallel"]


def compile_hint(ptr: tensor, hint_name: str, hint_val: object = None) -> None:
    require(isinstance(hint_name, str), f"the name of a hint is a string, not {hint_name!r}")
    if hint_name == "bitwise_mask":
        raise Refusal("the bits that the hint bitwise_mask reads depend on the device's tiling", code="unsupported")
    value = static_ints(hint_val, "a hint") if isinstance(hint_val, tuple | list) else static(hint_val, "a hint")
    require(isinstance(value, bool | int | str | tuple | None), f"a hint cannot have the value {value!r}")
    require(hint_name != "overflow_mode" or value in ("trunc", "saturate"), f"there is no overflow_mode {value!r}")
    if hint_name == index_operand.HINT:
        index_operand.hinted.add(to_tensor(ptr).value)
    # On a buffer, it goes with the handle.
    ops.compile_hint(ptr.ir_values[0] if isinstance(ptr, Traced) else to_tensor(ptr).value, hint_name, value)


def multibuffer(src: tensor, size: object) -> None:
    require(static_int(size, "size") == 2, f"multibuffer takes only a size of 2, not {size}")
    compile_hint(src, "multi_buffer", 2)


def parallel(
    arg1: object,
    arg2: object = None,
    step: object = None,
    num_stages: int | None = None,
    loop_unroll_factor: int | None = None,
    bind_sub_block: bool = False,
) -> RuntimeRange:
    return attrs.evolve(
        control.range(arg1, arg2, step), hints=("parallel", "bind_sub_block") if bind_sub_block else ("parallel",)
    )


def debug_barrier() -> None:
    ops.debug_barrier(None)
