"""Kernels that are registered with `torch.library`. torch sees only CPU tensors, so it would never pick the NPU's."""

import functools
import importlib
import os
import warnings
from typing import Any

import torch

from ascendcore.dialects.modules import STUB, NotBuilt, stubs
from ascendcore.npu import losses, products
from ascendcore.npu.mode import NPU_KEY, called_back, npu_call

__tracebackhide__ = True

_NPU_KEYS = ("PrivateUse1", "NPU")
_AUTOGRAD_KEYS = ("AutogradPrivateUse1", "AutogradNPU")
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_HOST_KEYS = ("CPU", "", "CompositeExplicitAutograd", "CompositeImplicitAutograd")
_OUR_KERNELS = products.KERNELS | losses.KERNELS


@functools.cache
def register_our_kernels() -> Any:
    """They hold for as long as the result lives."""
    library = torch.library.Library("aten", "IMPL")
    for op, kernel in _OUR_KERNELS.items():  # past `Library.impl`, which would then refuse a user's own for the op
        library.m.impl(op.name().removeprefix("aten::"), NPU_KEY, kernel, False)
    return library


@functools.cache
def reserve_key() -> Any:
    """Ops with no kernel for the NPU go on to the CPU's, for as long as the result lives."""
    library = torch.library.Library("_", "IMPL")
    library.fallback(torch.library.fallthrough_kernel, NPU_KEY)
    return library


def register(impl: Any, library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
    """Stands in for `Library.impl`, which is `impl`."""
    key = dispatch_key or library.dispatch_key
    if fn is torch.library.fallthrough_kernel or key not in (*_NPU_KEYS, *_AUTOGRAD_KEYS, *_HOST_KEYS):
        impl(library, op_name, fn, dispatch_key, **options)
    elif key in _HOST_KEYS:
        impl(library, op_name, functools.partial(called_back, fn), dispatch_key, **options)
    else:
        _register_for_npu(functools.partial(impl, library, op_name), _overload(library, op_name), fn, key, options)


def _register_for_npu(impl: Any, op: Any, fn: Any, key: str, options: dict[str, Any]) -> None:
    kernel = functools.partial(_on_npu, fn)
    if key in _NPU_KEYS:
        with warnings.catch_warnings():
            if op in _OUR_KERNELS:  # torch would say that the kernel replaces ours
                warnings.simplefilter("ignore")
            impl(kernel, NPU_KEY, **options)
    if key in _AUTOGRAD_KEYS and op is not None:
        on_cpu = torch.library.get_kernel(op, "AutogradCPU").call_boxed
    elif op is not None and torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), _COMPOSITE):
        on_cpu = functools.partial(_decomposed, op)  # autograd would take the op apart before it reached `NPU_KEY`
    else:
        return

    def by_side(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        if npu_call.get() is None:
            return on_cpu(keys, *args, **kwargs)
        return kernel(keys, *args, **kwargs) if options.get("with_keyset") else kernel(*args, **kwargs)

    with warnings.catch_warnings(action="ignore"):  # of replacing the CPU's kernel, which `by_side` still calls
        impl(by_side, "AutogradCPU", **options | {"with_keyset": True, "allow_override": True})


def _overload(library: Any, op_name: Any) -> Any:
    """None if the op is not defined yet."""
    if not isinstance(op_name, str):
        return op_name
    namespace, _, name = op_name.rpartition("::")
    packet, _, overload = name.partition(".")
    op = getattr(getattr(getattr(torch.ops, namespace or library.ns), packet, None), overload or "default", None)
    return op if isinstance(op, torch._ops.OpOverload) and torch._C._dispatch_has_kernel(op.name()) else None


def _decomposed(op: Any, keys: object, /, *args: Any, **kwargs: Any) -> Any:
    return op._op_dk(_COMPOSITE, *args, **kwargs)


def _on_npu(kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
    return called_back(kernel, *args, **kwargs | ({"device": torch.device("npu", 0)} if "device" in kwargs else {}))


def find_op(original: Any, namespace: Any, name: str) -> Any:
    """Stands in for the look-up of `torch.ops.NAMESPACE.NAME`. The vendor's operators are there too."""
    try:
        return original(namespace, name)
    except AttributeError:
        if namespace.name == "npu" and name.startswith(("npu_", "_npu_")):
            return getattr(importlib.import_module("torch_npu"), name)
        if (path := f"torch.ops.{namespace.name}") in stubs and not name.startswith("__"):
            return NotBuilt(f"{path}.{name}", STUB.reason)
        raise


def load_library(original: Any, ops: object, path: str | os.PathLike[str]) -> None:
    if os.path.basename(path) not in stubs:
        original(ops, path)
