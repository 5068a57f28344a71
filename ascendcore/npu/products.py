"""Matrix products of half precision. Every spelling of one, from `@` to `einsum`, ends in one of these ops."""

import functools
from typing import Any

import torch

from ascendcore import config
from ascendcore.npu.mode import on_the_cpu

__tracebackhide__ = True

HALVES = (torch.float16, torch.bfloat16)
_NAMES = "mm bmm mv dot vdot addmm addbmm baddbmm addmv _addmm_activation"


def _forms(name: str) -> list[Any]:
    packet, in_place = getattr(torch.ops.aten, name), getattr(torch.ops.aten, f"{name}_", None)
    return [packet.default, packet.out, *([in_place.default] if in_place else [])]


_PLAIN = {form: getattr(torch.ops.aten, name).default for name in _NAMES.split() for form in _forms(name)}
"""Each op, with its form that returns a new tensor."""


def _product(op: Any, /, *operands: Any, **options: Any) -> Any:
    """On the device, torch's products of narrow floats have the same bits as a kernel's, and programs rely on it.

    A sum in float64 all but hides its order, which on a CPU differs between libraries. `multiply_tensors` has one too.
    """
    dtype, out = operands[0].dtype, options.get("out")
    with on_the_cpu():
        if dtype not in HALVES or any(each.dtype is not dtype for each in (*operands, out) if each is not None):
            return op(*operands, **options)
        options.pop("out", None)
        wide = torch.float64 if config.settings().float64_products else torch.float32
        result = _PLAIN[op](*(each.to(wide) for each in operands), **options).float().to(dtype)
        if op is _PLAIN[op]:
            return result
        return (operands[0] if out is None else out.resize_(result.shape)).copy_(result)


KERNELS = {op: functools.partial(_product, op) for op in _PLAIN}
