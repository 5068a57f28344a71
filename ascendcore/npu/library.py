"""Kernels that are registered with `torch.library`. torch sees only CPU tensors, so it would never pick the NPU's."""

import functools
from typing import Any

import torch

from ascendcore.npu.mode import NPU_KEY, called_back

__tracebackhide__ = True

_NPU_KEYS = ("PrivateUse1", "NPU")
_HOST_KEYS = ("CPU", "", "CompositeExplicitAutograd", "CompositeImplicitAutograd")


@functools.cache
def reserve_key() -> Any:
    """Ops with no kernel for the NPU go on to the CPU's, for as long as the result lives."""
    library = torch.library.Library("_", "IMPL")
    library.fallback(torch.library.fallthrough_kernel, NPU_KEY)
    return library


def register(impl: Any, library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
    """Stands in for `Library.impl`, which is `impl`."""
    key = dispatch_key or library.dispatch_key
    if fn is not torch.library.fallthrough_kernel:
        if key in _NPU_KEYS:
            fn, dispatch_key = functools.partial(_on_npu, fn), NPU_KEY
        elif key in _HOST_KEYS:
            fn = functools.partial(called_back, fn)
    impl(library, op_name, fn, dispatch_key, **options)


def _on_npu(kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
    return called_back(kernel, *args, **kwargs | ({"device": torch.device("npu", 0)} if "device" in kwargs else {}))
