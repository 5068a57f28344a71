"""Losses that torch's CPU kernels sum in half precision. Over a few thousand rows, they would be off by 2% or more."""

import functools
from typing import Any

import torch

from ascendcore.npu.mode import on_the_cpu
from ascendcore.npu.products import HALVES

__tracebackhide__ = True


def _in_float32(op: Any, scores: Any, target: Any, weight: Any, /, *options: object) -> Any:
    with on_the_cpu():
        if scores.dtype not in HALVES or (weight is not None and weight.dtype is not scores.dtype):
            return op(scores, target, weight, *options)
        results = op(scores.float(), target, None if weight is None else weight.float(), *options)
        return tuple(each.to(scores.dtype) for each in results)


_OPS = torch.ops.aten.nll_loss_forward.default, torch.ops.aten.nll_loss2d_forward.default
KERNELS = {op: functools.partial(_in_float32, op) for op in _OPS}
