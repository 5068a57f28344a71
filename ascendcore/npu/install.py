"""Adds the device to torch. The mode does most of it; the rest is for what never reaches a mode."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch

from ascendcore.npu import device
from ascendcore.npu.marks import mark, names_npu, tensors_in
from ascendcore.npu.mode import NpuMode, differentiating_npu

__tracebackhide__ = True


def install() -> None:
    torch.utils.rename_privateuse1_backend("npu")
    torch._register_device_module("npu", device)
    torch.Tensor.npu = lambda self, device=None, non_blocking=False, **options: self.to(device or "npu", **options)
    torch.Tensor.is_npu = property(lambda self: self.device.type == "npu")
    torch.nn.Module.npu = lambda self, device=None: self.to(device or "npu")
    torch.Generator = _generator_type(torch.Generator)
    _wrap(torch.autocast, "__init__", _autocast_on_cpu)
    for name in ("apply", "apply_boxed"):
        _wrap(torch.autograd.function.BackwardCFunction, name, _backward_in_mode)
    _wrap(threading.Thread, "start", _start_in_mode)
    NpuMode().__enter__()


def _wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    if original := getattr(owner, name, None):
        setattr(owner, name, functools.wraps(original)(lambda *args, **kwargs: wrapper(original, *args, **kwargs)))


def _autocast_on_cpu(
    original: Any, self: object, device_type: str, dtype: Any = None, *args: Any, **kwargs: Any
) -> None:
    if device_type == "npu":
        device_type, dtype = "cpu", dtype or torch.float16
    original(self, device_type, dtype, *args, **kwargs)


def _backward_in_mode(original: Any, self: object, *gradients: Any) -> Any:
    """`backward()` itself came through the mode, which torch turns off for the length of a call."""
    if differentiating_npu.get():
        for gradient in tensors_in(gradients):
            mark(gradient)
    with NpuMode():
        return original(self, *gradients)


def _start_in_mode(original: Any, thread: Any) -> None:
    """Each thread has a stack of modes of its own."""
    run = thread.run

    def run_in_mode() -> None:
        del thread.run  # or the thread would keep itself alive
        with NpuMode():
            run()

    thread.run = run_in_mode
    original(thread)


def _generator_type(real: Any) -> type:
    metaclass: Any = type(real)

    class LikeTheReal(metaclass):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real)

        def __call__(cls, device: object = "cpu") -> Any:
            return real("cpu" if names_npu(device) else device)

    generator: type = LikeTheReal("Generator", (real,), {"__module__": "torch"})
    return generator
