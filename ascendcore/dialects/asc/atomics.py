"""The modes that make a copy to global memory update it."""

from collections.abc import Callable

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.asc.core import ATOMIC_TYPES, core
from ascendcore.dialects.asc.types import DataType, element_type
from ascendcore.ir import DType, Values, dtypes
from ascendcore.ops import instructions

__all__ = ["set_atomic_add", "set_atomic_max", "set_atomic_min", "set_atomic_none", "set_atomic_type"]


def with_atomic_mode(target: Values, build: Callable[[str | None], None]) -> None:
    """Gives `build` the function by which the copy updates its target."""

    def require_type(dtype: DType) -> None:
        text = f"the atomic mode is set for {dtype}, and this copies {instructions.element(target)}"
        ops.check(ops.constant(dtype is instructions.element(target), dtypes.bool_), "bad-operand", text)

    def with_function(fn: str | None) -> None:
        if fn:
            core().atomic_type.obey(require_type)
        build(fn)

    if instructions.is_local(target):
        build(None)
    else:
        core().atomic_function.obey(with_function)


def _set_atomic(fn: str | None, dtype: DataType) -> None:
    element = element_type(dtype)
    require(element in ATOMIC_TYPES, f"a copy can be atomic in {', '.join(map(str, ATOMIC_TYPES))}, not in {element}")
    instructions.set_atomic(fn, element)
    core().atomic_type.set(element)
    if fn:
        core().atomic_function.set(fn)


def set_atomic_add(dtype: DataType) -> None:
    _set_atomic("add", dtype)


def set_atomic_min(dtype: DataType) -> None:
    _set_atomic("min", dtype)


def set_atomic_max(dtype: DataType) -> None:
    _set_atomic("max", dtype)


def set_atomic_type(dtype: DataType) -> None:
    _set_atomic(None, dtype)


def set_atomic_none() -> None:
    instructions.set_atomic(None, None)
    core().atomic_function.set(None)
