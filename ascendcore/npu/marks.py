"""Which tensors pose as being on an NPU. The mark is on the storage, so views share it."""

from collections.abc import Iterator
from typing import Any

import torch

NPU, PINNED = "_ascendcore_npu", "_ascendcore_pinned"

device_types = ["npu"]
"""The names that mean this device. `transfer_to_npu` adds "cuda"."""


def tensors_in(things: Any) -> Iterator[Any]:
    for thing in things:
        if isinstance(thing, torch.Tensor):
            yield thing
        elif isinstance(thing, tuple | list) and thing and isinstance(thing[0], torch.Tensor):
            yield from tensors_in(thing)


def storage_of(tensor: Any) -> Any:
    try:
        return tensor.untyped_storage()
    except (RuntimeError, NotImplementedError):  # sparse, or inside a transform
        return None


def is_marked(tensor: Any, label: str = NPU) -> bool:
    return hasattr(storage_of(tensor), label)


def mark(tensor: Any, label: str = NPU) -> Any:
    if (storage := storage_of(tensor)) is not None and storage.device.type == "cpu":
        setattr(storage, label, True)
    return tensor


def names_npu(device: Any) -> bool:
    """A bare index means the accelerator."""
    if isinstance(device, str | torch.device):
        return str(device).partition(":")[0] in device_types
    return type(device) is int
