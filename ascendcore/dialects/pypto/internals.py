"""The parts of `pypto.pypto_impl` and `pypto.operation` that PyPTO's model programs use."""

from collections.abc import Callable
from typing import Any

from ascendcore.dialects.pypto.tensor import FUNCTIONS, Tensor
from ascendcore.dialects.pypto.types import ConvReLuType, DataType, Element, TileL0Info, TileL1Info

__all__ = [
    "ConvReLuType", "DataType", "Element", "GetCompilerMonitorTotalElapsed", "ScalarDivS", "Tensor", "TileL0Info",
    "TileL1Info", "op_wrapper",
]  # fmt: skip


def op_wrapper(func: Callable[..., Any]) -> Callable[..., Any]:
    """In PyPTO it unwraps the arguments for `pypto_impl`, which here takes them as they are."""
    return func


def ScalarDivS(tensor: Tensor, other: Element, is_reversed: bool = False) -> Any:
    if not is_reversed:
        return FUNCTIONS["div"](tensor, other)
    return FUNCTIONS["div"](FUNCTIONS["full"](tensor.shape, other, tensor.dtype), tensor)


def GetCompilerMonitorTotalElapsed() -> float:
    """The seconds that PyPTO's compiler has run, which here it never does."""
    return 0.0
