"""The functions of tensors."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from ascendcore.diagnostics import Refusal
from ascendcore.dialects.pypto import device_rules, slicing
from ascendcore.dialects.pypto.tensor import FUNCTIONS, Tensor, require_tensor

tensor = Tensor


def assemble(*args: Any, **kwargs: Any) -> None:
    is_list = isinstance(args[0], list | tuple) if args else "inputs" in kwargs
    form: Callable[..., None] = _assemble_all if is_list else _assemble_one
    try:
        inspect.signature(form).bind(*args, **kwargs)
    except TypeError as error:
        raise Refusal(f"assemble takes a tensor, its offsets and the target: {error}") from None
    form(*args, **kwargs)


def _assemble_one(input: Tensor, offsets: Any, out: Tensor, parallel: bool = False) -> None:
    require_tensor(out, "the target").assemble(input, offsets)


def _assemble_all(inputs: Sequence[tuple[Tensor, Any]], out: Tensor, parallel: bool = False) -> None:
    for input, offsets in inputs:
        device_rules.check_aligned_rows("assemble of a list", require_tensor(input, "the source").array)
        _assemble_one(input, offsets, out)


def atomic_add(src: Tensor, offsets: Any, dst: Tensor) -> None:
    source = require_tensor(src, "the source").array
    slicing.assemble(source, offsets, require_tensor(dst, "the target").array_to_write(), accumulates=True)


def axpy_(y: Tensor, x: Tensor, alpha: float = 1.0) -> Tensor:
    return require_tensor(y, "y").axpy_(x, alpha)


def _method(name: str) -> Callable[..., Any]:
    return lambda input, *args, **kwargs: getattr(require_tensor(input, "the input"), name)(*args, **kwargs)


_GENERATED = FUNCTIONS | {name: _method(name) for name in ("reshape", "scatter_", "scatter_update")}
globals().update(_GENERATED)

__all__ = ["Tensor", "assemble", "atomic_add", "axpy_", "tensor"]
__all__ += list(_GENERATED)
