"""What a host program asks of `pypto` around its kernels."""

import itertools
import sys
from collections.abc import Sequence
from typing import Any

from ascendcore import config
from ascendcore.dialects.pypto import types
from ascendcore.dialects.pypto.arguments import buffer_of, is_nz
from ascendcore.dialects.pypto.errors import FeError
from ascendcore.dialects.pypto.tensor import Tensor
from ascendcore.dialects.pypto.types import TileOpFormat

__all__ = ["from_torch", "platform", "set_verify_golden_data"]

_numbers = itertools.count(1)


def from_torch(
    tensor: Any, name: str = "", *, dynamic_axis: Sequence[int] | None = None,
    tensor_format: TileOpFormat | None = None, dtype: object = None,
) -> Tensor:  # fmt: skip
    """A `Tensor` on the same memory."""
    torch = sys.modules.get("torch")
    if not (torch and isinstance(tensor, torch.Tensor)):
        raise FeError(f"from_torch takes a torch tensor, not a {type(tensor).__name__}")
    if not tensor.is_contiguous():
        raise FeError("from_torch takes a contiguous tensor; pass its .contiguous()")
    name, shape = name or f"TENSOR_{next(_numbers)}", list(tensor.shape) or [1]
    buffer = buffer_of(name, tensor)
    assert buffer
    for axis in dynamic_axis or ():
        shape[axis] = -1
    format = tensor_format or (TileOpFormat.TILEOP_NZ if is_nz(tensor) else TileOpFormat.TILEOP_ND)
    result = Tensor(shape, dtype or types.FROM_IR[buffer.dtype], name, format)
    result.data = tensor
    return result


def set_verify_golden_data(in_out_tensors: object = None, goldens: object = None) -> None:
    """The data with which PyPTO checks its own passes. None of those run here."""


class _Platform:
    def __init__(self) -> None:
        self._chosen: str | None = None

    @property
    def npuarch(self) -> str:
        return self._chosen or ("DAV_3510" if config.settings().chip.family == "A5" else "DAV_2201")

    @npuarch.setter
    def npuarch(self, name: str) -> None:
        self._chosen = name


platform = _Platform()
