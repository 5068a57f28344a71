"""Matrix products of half precision. Every spelling of one, from `@` to `einsum`, ends in one of these ops."""

import functools
from typing import Any

import torch

from ascendcore import config
from ascendcore.npu.mode import NPU_KEY

__tracebackhide__ = True

_HALVES = (torch.float16, torch.bfloat16)
_NAMES = "mm bmm mv dot vdot addmm addbmm baddbmm addmv _addmm_activation"
_OUR_KEY = torch._C.DispatchKeySet(torch._C._dispatch_key_parse(NPU_KEY))


def _forms(name: str) -> list[Any]:
    packet, in_place = getattr(torch.ops.aten, name), getattr(torch.ops.aten, f"{name}_", None)
    return [packet.default, packet.out, *([in_place.default] if in_place else [])]


OPS = {form: getattr(torch.ops.aten, name).default for name in _NAMES.split() for form in _forms(name)}
"""Each op, with its form that returns a new tensor."""


@functools.cache
def register() -> Any:
    """The rule holds for as long as the result lives."""
    library = torch.library.Library("aten", "IMPL")
    for op in OPS:  # past `Library.impl`, which would then refuse a user's own kernel for the op
        library.m.impl(op.name().removeprefix("aten::"), NPU_KEY, functools.partial(_product, op), False)
    return library


def _product(op: Any, /, *operands: Any, **options: Any) -> Any:
    """On the device, torch's products of narrow floats have the same bits as a kernel's, and programs rely on it.

    A sum in float64 all but hides its order, which on a CPU differs between libraries. `multiply_tensors` has one too.
    """
    dtype, out = operands[0].dtype, options.get("out")
    with torch._C._ExcludeDispatchKeyGuard(_OUR_KEY), torch._C.DisableTorchFunction():
        if dtype not in _HALVES or any(each.dtype is not dtype for each in (*operands, out) if each is not None):
            return op(*operands, **options)
        options.pop("out", None)
        wide = torch.float64 if config.settings().float64_products else torch.float32
        result = OPS[op](*(each.to(wide) for each in operands), **options).float().to(dtype)
        if op is OPS[op]:
            return result
        return (operands[0] if out is None else out.resize_(result.shape)).copy_(result)
