"""The functions of tensors."""

from collections.abc import Callable
from typing import Any

from ascendcore.diagnostics import require
from ascendcore.dialects.pypto.tensor import FUNCTIONS, Tensor, require_tensor

tensor = Tensor


def assemble(*args: Any, parallel: bool = False) -> None:
    """`assemble(tensor, offsets, out)`, or `assemble([(tensor, offsets), ...], out)`."""
    is_list = bool(args) and isinstance(args[0], list | tuple)
    require(len(args) == (2 if is_list else 3), "assemble takes a tensor, its offsets and the target")
    for source, offsets in args[0] if is_list else [args[:2]]:
        require_tensor(args[-1], "the target").assemble(source, offsets)


def _method(name: str) -> Callable[..., Any]:
    return lambda input, *args, **kwargs: getattr(require_tensor(input, "the input"), name)(*args, **kwargs)


_GENERATED = FUNCTIONS | {name: _method(name) for name in ("reshape", "scatter_", "scatter_update")}
globals().update(_GENERATED)

__all__ = ["Tensor", "assemble", "tensor"]
__all__ += list(_GENERATED)
