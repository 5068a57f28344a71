"""The functions of torch that do on the device what they do not on the CPU. PyPTO's model programs rely on both."""

from collections.abc import Callable
from typing import Any

import torch

_INTEGERS = (torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64)


def _rand(*size: Any, **options: Any) -> Any:
    """The device also takes an integer type, and converts numbers that are all below 1."""
    if options.get("dtype") not in _INTEGERS:
        return torch.rand(*size, **options)
    options.pop("generator", None)
    return torch.zeros(*size, **options)


def _topk(input: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True, **options: Any) -> Any:
    """The device sorts the result even when it need not, and keeps equal elements in order."""
    result = torch.topk(input, k, dim, largest, **options)
    if options or not input.dim():
        return result
    order = torch.argsort(input, dim=dim, descending=largest, stable=True).narrow(dim, 0, k).contiguous()
    return type(result)((input.gather(dim, order), order))


ON_THE_DEVICE: dict[object, Callable[..., Any]] = {torch.rand: _rand, torch.topk: _topk, torch.Tensor.topk: _topk}
