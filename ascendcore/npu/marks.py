"""Which tensors pose as being on an NPU. The mark is on the storage, so views share it."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

NPU, PINNED = "_ascendcore_npu", "_ascendcore_pinned"
_CPU = torch.device("cpu")

device_types = ["npu"]
"""The names that mean this device. `transfer_to_npu` adds "cuda"."""


def tensors_in(things: Iterable[Any]) -> list[Any]:
    found = []
    for thing in things:
        if isinstance(thing, Tensor):
            found.append(thing)
        elif isinstance(thing, (tuple, list)) and thing and isinstance(thing[0], Tensor):
            found += tensors_in(thing)
    return found


def storage_of(tensor: Any) -> Any:
    try:
        return tensor.untyped_storage()
    except (RuntimeError, NotImplementedError):  # sparse, or inside a transform
        return None


def is_marked(tensor: Any, label: str = NPU) -> bool:
    return hasattr(storage_of(tensor), label)


def mark(tensor: Any, label: str = NPU) -> Any:
    if (storage := storage_of(tensor)) is not None and storage.device == _CPU:
        setattr(storage, label, True)
    return tensor


def marked(result: Any, inputs: list[Any]) -> Any:
    """Marks what a call on the NPU gave. A result that shares an input's storage stays on that input's side."""
    if isinstance(result, Tensor):
        if (storage := storage_of(result)) is None or hasattr(storage, NPU):
            return result
        for each in inputs:
            if storage_of(each) is storage:
                return result
        if storage.device == _CPU:
            setattr(storage, NPU, True)
    elif isinstance(result, (tuple, list)):
        for tensor in tensors_in(result):
            marked(tensor, inputs)
    return result


def names_npu(device: Any) -> bool:
    """A bare index means the accelerator."""
    if isinstance(device, str | torch.device):
        return str(device).partition(":")[0] in device_types
    return type(device) is int
