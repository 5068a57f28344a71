"""Adds the device to torch. The mode does most of it; the rest is for what never reaches a mode."""

import functools
import importlib
import os
import threading
from collections.abc import Callable
from typing import Any

import torch

from ascendcore.npu import device, library
from ascendcore.npu.generator import Generator
from ascendcore.npu.marks import NPU, names_npu
from ascendcore.npu.mode import NpuMode, called_back

__tracebackhide__ = True

_ACCELERATOR = {
    "current_device_index": device.current_device,
    "set_device_index": device.set_device,
    "device_index": device.device,
    **{name: getattr(device, name) for name in device.__all__ if hasattr(torch.accelerator, name)},
}
_BEFORE_THE_CPU = 5  # torch asks its handlers of storages in order of priority


def install() -> None:
    torch.utils.rename_privateuse1_backend("npu")
    torch._register_device_module("npu", importlib.import_module("torch_npu.npu"))
    torch.Tensor.npu = lambda self, device=None, non_blocking=False, **options: self.to(device or "npu", **options)
    torch.Tensor.is_npu = property(lambda self: self.device.type == "npu")
    torch.nn.Module.npu = lambda self, device=None: self.to(device or "npu")
    torch.Generator = Generator
    vars(torch.accelerator).update(_ACCELERATOR)
    torch.serialization.register_package(_BEFORE_THE_CPU, _saved_from, _loaded_to)
    os.environ.setdefault("TORCHDYNAMO_DISABLE", "1")  # torch.compile would take our kernels for a GPU's
    _wrap(torch, "get_device_module", lambda original, device=None: original("npu" if device is None else device))
    _wrap(torch, "set_default_device", _set_default_device)
    _wrap(torch, "range", lambda original, *args, **kwargs: NpuMode().__torch_function__(original, (), args, kwargs))
    _wrap(torch.autocast, "__init__", _autocast_on_cpu)
    for name in ("is_autocast_enabled", "get_autocast_dtype"):
        _wrap(torch, name, lambda original, *side: original(*("cpu" if names_npu(each) else each for each in side)))
    _wrap(torch.autograd, "_engine_run_backward", called_back)
    for name in ("apply", "apply_boxed"):
        _wrap(torch.autograd.function.BackwardCFunction, name, called_back)
    _wrap(torch.autograd.graph.saved_tensors_hooks, "__init__", _pack_in_mode)
    library.reserve_key()
    library.register_our_kernels()
    _wrap(torch._ops._OpNamespace, "__getattr__", library.find_op)
    _wrap(torch._ops._Ops, "load_library", library.load_library)
    _wrap(torch.library.Library, "impl", library.register)
    _wrap(threading.Thread, "start", _start_in_mode)
    NpuMode().__enter__()


def _wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    if original := getattr(owner, name, None):
        setattr(owner, name, functools.wraps(original)(lambda *args, **kwargs: wrapper(original, *args, **kwargs)))


def _set_default_device(original: Any, device: Any) -> None:
    """A bad device must fail first. Failing halfway, torch would later take our mode off the stack for its own."""
    original(None if device is None else torch.device(device))


def _saved_from(storage: Any) -> str | None:
    return "npu:0" if hasattr(storage, NPU) else None


def _loaded_to(storage: Any, location: str) -> Any:
    if not names_npu(location):
        return None
    device.index_of(location)
    setattr(storage, NPU, True)
    return storage


def _autocast_on_cpu(
    original: Any, self: object, device_type: str, dtype: Any = None, *args: Any, **kwargs: Any
) -> None:
    if names_npu(device_type):
        device_type, dtype = "cpu", dtype or torch.float16
    original(self, device_type, dtype, *args, **kwargs)


def _pack_in_mode(original: Any, self: object, pack_hook: Any, unpack_hook: Any) -> None:
    original(self, functools.partial(called_back, pack_hook), unpack_hook)


def _start_in_mode(original: Any, thread: Any) -> None:
    """Each thread has a stack of modes of its own."""
    run = thread.run

    def run_in_mode() -> None:
        del thread.run  # or the thread would keep itself alive
        with NpuMode():
            run()

    thread.run = run_in_mode
    original(thread)
