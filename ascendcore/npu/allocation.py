"""`torch.empty` and its like, for a backend that reports reads of memory that nothing wrote."""

import os
import sys
import traceback
from typing import Any

import torch

from ascendcore import config
from ascendcore.backend import unwritten
from ascendcore.diagnostics import Location
from ascendcore.npu.marks import storage_of
from ascendcore.plugins import registry

EMPTY = frozenset({
    torch.empty, torch.empty_like, torch.empty_strided, torch.empty_permuted, torch.Tensor.new_empty,
    torch.Tensor.new_empty_strided,
})  # fmt: skip
_NOT_THE_USERS = tuple(os.path.dirname(str(package.__file__)) + os.sep for package in (torch, config))


def mark_unwritten(tensor: Any) -> None:
    storage, backend = storage_of(tensor), config.settings().backend
    if storage is None or not tensor.is_cpu or not registry().sees_unwritten(backend):
        return
    with torch._C._DisableTorchDispatch():  # so that a graph does not capture this
        unwritten.words(torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage).numpy()).fill(unwritten.PATTERN)
    for frame, line in traceback.walk_stack(sys._getframe()):
        if not frame.f_code.co_filename.startswith(_NOT_THE_USERS):
            setattr(storage, unwritten.ALLOCATED_AT, Location(frame.f_code.co_filename, line, frame.f_code.co_name))
            return
