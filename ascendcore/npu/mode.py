"""The torch function mode that turns "npu" into the CPU on the way in, and marks the results on the way out."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device as default_device

from ascendcore.backend.buffers import expose
from ascendcore.npu import allocation, departures, device
from ascendcore.npu.generator import NpuGenerator
from ascendcore.npu.marks import PINNED, is_marked, mark, marked, names_npu, storage_of, tensors_in

__tracebackhide__ = True

Tensor = torch.Tensor

NPU_KEY = "Fake"
"""A dispatch key below autograd that torch leaves to other packages. It is on during each call on the NPU."""
_include_key = functools.partial(
    torch._C._dispatch_tls_set_dispatch_key_included, torch._C._dispatch_key_parse(NPU_KEY)
)
_ONLY_NPU_KEY = torch._C.DispatchKeySet(torch._C._dispatch_key_parse(NPU_KEY))

npu_call: contextvars.ContextVar[list[Any] | None] = contextvars.ContextVar("npu_call", default=None)
"""The inputs of the call of torch that is under way, if it is on the NPU. What torch calls back needs to know."""


def _moved(tensor: Any, to_npu: bool, converted: Any) -> Any:
    """`converted`, which came from `tensor`, on its new side. Crossing always copies."""
    if to_npu != is_marked(tensor) and storage_of(converted) is storage_of(tensor):
        converted = converted.clone()
    return mark(converted) if to_npu else converted


def _target(args: Any, kwargs: dict[str, Any]) -> Any:
    return kwargs.get("device", kwargs.get("other", args[0] if args else None))


def ends_on_npu(tensor: Any, *args: Any, **kwargs: Any) -> bool:
    """The side of `tensor.to(*args, **kwargs)`."""
    if isinstance(target := _target(args, kwargs), Tensor):
        return is_marked(target)
    return names_npu(target) or (is_marked(tensor) and not isinstance(target, str | torch.device))


def _to(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    target, to_npu = _target(args, kwargs), ends_on_npu(tensor, *args, **kwargs)
    if isinstance(target, Tensor):
        return _moved(tensor, to_npu, tensor.to(*args, **kwargs))
    if names_npu(target):
        device.index_of(target)
        args, kwargs = (args, {**kwargs, "device": "cpu"}) if "device" in kwargs else (("cpu", *args[1:]), kwargs)
    stays = to_npu and is_marked(tensor)
    return _moved(tensor, to_npu, _dispatched(tensor.to, args, kwargs, [tensor] if stays else None))


@functools.cache
def _npu() -> Any:
    """torch knows the name only once it is installed."""
    return torch.device("npu", 0)


def _data_ptr(tensor: Any) -> int:
    if (storage := storage_of(tensor)) is not None and tensor.is_cpu:
        expose(storage)
    return int(tensor.data_ptr())


_SPECIAL: dict[object, Callable[..., Any]] = {
    Tensor.to: _to,
    Tensor.type_as: _to,
    Tensor.cpu: lambda tensor, *args, **kwargs: _moved(tensor, False, tensor.cpu(*args, **kwargs)),
    Tensor.device.__get__: lambda tensor: _npu() if is_marked(tensor) else tensor.device,
    Tensor.is_cpu.__get__: lambda tensor: tensor.is_cpu and not is_marked(tensor),
    Tensor.get_device: lambda tensor: 0 if is_marked(tensor) else tensor.get_device(),
    Tensor.data_ptr: _data_ptr,
    Tensor.pin_memory: lambda tensor, *_, **__: mark(tensor.clone(), PINNED),
    Tensor.is_pinned: lambda tensor, *_, **__: is_marked(tensor, PINNED),
    Tensor.record_stream: lambda *_: None,
}
_MAY_ALIAS = frozenset({torch.as_tensor, torch.asarray})
_PROPERTIES = "shape dtype ndim layout requires_grad is_leaf is_cuda is_meta is_sparse is_quantized is_nested itemsize"
_METHODS = """
    size stride dim numel nelement element_size storage_offset is_contiguous is_floating_point is_complex
    untyped_storage __len__
"""
_SAME_ON_BOTH_SIDES = frozenset({
    torch.device, torch._C._nn._parse_to, torch.numel, torch.is_floating_point, torch.is_complex,
    *(getattr(Tensor, name).__get__ for name in _PROPERTIES.split()),
    *(getattr(Tensor, name) for name in _METHODS.split()),
})  # fmt: skip
"""These run no op and make no tensor."""


class NpuMode(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        if func in _SAME_ON_BOTH_SIDES:
            return func(*args, **kwargs) if kwargs else func(*args)
        if func in _SPECIAL:
            return _dispatched(_SPECIAL[func], args, kwargs or {}, None)
        if kwargs or default_device.CURRENT_DEVICE:
            return _call_with_options(func, args, dict(kwargs or {}))
        inputs = tensors_in(args)
        return _call(func, args, {}, inputs, _computes_on_npu(inputs))


def _dispatched(func: Any, args: Any, kwargs: dict[str, Any], npu_inputs: list[Any] | None) -> Any:
    if (outer := npu_call.get()) is npu_inputs:
        return func(*args, **kwargs)
    token = npu_call.set(npu_inputs)
    _include_key(npu_inputs is not None)
    try:
        return func(*args, **kwargs)
    finally:
        npu_call.reset(token)
        _include_key(outer is not None)


def _computes_on_npu(inputs: list[Any]) -> bool:
    """An op of CPU tensors may take a 0-d tensor of the NPU as a number, such as its `alpha`."""
    for each in inputs:  # noqa: SIM110 - a generator would take longer than a small op
        if is_marked(each) and (each is inputs[0] or each.dim() or not inputs[0].dim()):
            return True
    return False


def _call_with_options(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Replaces the keywords that CPU torch would refuse."""
    inputs, target = tensors_in((*args, *kwargs.values())), kwargs.get("device")
    if target is None and default_device.CURRENT_DEVICE and func in default_device._device_constructors():
        target = default_device.CURRENT_DEVICE
    on_npu = _computes_on_npu(inputs) if target is None else names_npu(target)
    if on_npu and target is not None:
        device.index_of(target)
        kwargs["device"] = "cpu"
    if pinned := kwargs.get("pin_memory"):
        kwargs["pin_memory"] = False
    if "generator" in kwargs and isinstance(kwargs["generator"], NpuGenerator):
        kwargs["generator"] = kwargs["generator"].next_stream()
    result = _call(func, args, kwargs, inputs, on_npu)
    return mark(result, PINNED) if pinned and not on_npu else result


def _call(func: Any, args: Any, kwargs: dict[str, Any], inputs: list[Any], on_npu: bool) -> Any:
    computed = departures.ON_THE_DEVICE.get(func, func) if on_npu else func
    result = _dispatched(computed, args, kwargs, inputs if on_npu else None)
    if on_npu and func in allocation.EMPTY and kwargs.get("out") is None:
        allocation.mark_unwritten(result)
    if func in _MAY_ALIAS and on_npu != any(map(is_marked, inputs)):
        result = result.clone()
    return marked(result, inputs) if on_npu else result


def called_back(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Runs user code from inside torch, which turns the mode off for the length of a call."""
    if (inputs := npu_call.get()) is not None:
        marked((*args, *kwargs.values()), inputs)
    with NpuMode():
        return function(*args, **kwargs)


def by_the_vendor(operator: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Runs what is one operator on the device. The ops inside it are the CPU's, so no override changes its result."""
    with torch._C.DisableTorchFunction(), torch.autocast("cpu", enabled=False):
        return marked(_dispatched(operator, args, kwargs, None), tensors_in((*args, *kwargs.values())))


@contextlib.contextmanager
def on_the_cpu() -> Iterator[None]:
    """Inside one of our own kernels for `NPU_KEY`, ops go straight to the CPU's."""
    with torch._C._ExcludeDispatchKeyGuard(_ONLY_NPU_KEY), torch._C.DisableTorchFunction():
        yield
