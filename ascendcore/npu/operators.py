"""The vendor's operators that tests compare their kernels with, as its manual defines them.

Each computes in float32 and rounds once, to nearest even. None has been compared with a device.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch

from ascendcore.diagnostics import AscendcoreError, Refusal
from ascendcore.npu.mode import by_the_vendor

__all__ = ["npu_add_rms_norm", "npu_dynamic_quant", "npu_quant_matmul", "npu_quantize", "npu_rms_norm", "npu_swiglu"]
__tracebackhide__ = True

FLOATS = (torch.float16, torch.bfloat16, torch.float32)
_STORED_AS = {
    torch.qint8: torch.int8,
    torch.quint8: torch.uint8,
    torch.qint32: torch.int32,
    **{dtype: dtype for dtype in (torch.int8, torch.uint8, torch.int32)},
}


def operator(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return by_the_vendor(function, *args, **kwargs)

    vars(call)["default"] = call  # as an op of `torch.ops` has
    return call


def refuse(name: str, **arguments: object) -> None:
    """Gives `unsupported` for the first of the arguments that is not None or False."""
    for argument, value in arguments.items():
        if value is not None and value is not False:
            text = (
                f"torch_npu.{name} with this `{argument}` may be valid on the device, and ascendcore does not have it"
            )
            raise Refusal(text, code="unsupported", hint="compute it with torch, or skip the test")


def expect(name: str, condition: object, text: str) -> None:
    """For what the manual forbids."""
    if not condition:
        raise AscendcoreError(f"torch_npu.{name}: {text}")


def _saturated(values: Any, dtype: Any) -> Any:
    limits = torch.iinfo(dtype)
    return values.round().nan_to_num(0).double().clamp(limits.min, limits.max).to(dtype)


def _normalized(name: str, x: Any, gamma: Any, epsilon: float) -> tuple[Any, Any]:
    fits = gamma.dim() and x.shape[-gamma.dim() :] == gamma.shape
    expect(name, fits, f"gamma's shape {list(gamma.shape)} must be the end of the input's, {list(x.shape)}")
    rstd = (x.float().square().mean(tuple(range(-gamma.dim(), 0)), keepdim=True) + epsilon).rsqrt()
    return x.float() * rstd * gamma.float(), rstd


@operator
def npu_rms_norm(self: Any, gamma: Any, epsilon: float = 1e-6) -> tuple[Any, Any]:
    fits = self.dtype in FLOATS and gamma.dtype in (self.dtype, torch.float32)
    expect("npu_rms_norm", fits, f"it takes no input of {self.dtype} with a gamma of {gamma.dtype}")
    y, rstd = _normalized("npu_rms_norm", self, gamma, epsilon)
    return y.to(self.dtype), rstd


@operator
def npu_add_rms_norm(x1: Any, x2: Any, gamma: Any, epsilon: float = 1e-6) -> tuple[Any, Any, Any]:
    fits = x1.shape == x2.shape and x1.dtype is x2.dtype is gamma.dtype in FLOATS
    expect("npu_add_rms_norm", fits, "x1 and x2 must have one shape, and the same float type as gamma")
    total = x1.float() + x2.float()
    y, rstd = _normalized("npu_add_rms_norm", total, gamma, epsilon)
    return y.to(x1.dtype), rstd, total.to(x1.dtype)


@operator
def npu_swiglu(input: Any, dim: int = -1) -> Any:
    fits = input.dtype in FLOATS and input.shape[dim] % 2 == 0
    expect("npu_swiglu", fits, f"the input must be of floats, with an even extent in dimension {dim}")
    gate, value = input.float().tensor_split(2, dim)
    return (torch.nn.functional.silu(gate) * value).to(input.dtype)


@operator
def npu_quantize(input: Any, scales: Any, zero_points: Any, dtype: Any, axis: int = 1, div_mode: bool = True) -> Any:
    refuse("npu_quantize", dtype=dtype not in _STORED_AS)
    expect("npu_quantize", input.dtype in FLOATS, f"it takes no input of {input.dtype}")
    if not div_mode:
        expect("npu_quantize", axis >= -2, "without div_mode, axis must be -2 or more")
        axis = -2 if axis == -2 else -1

    def along_axis(values: Any) -> Any:
        if values.numel() == 1:
            return values.float().reshape(())
        fits = -input.dim() <= axis < input.dim() and values.numel() == input.shape[axis]
        expect("npu_quantize", fits, f"{list(values.shape)} values do not fit axis {axis} of {list(input.shape)}")
        return values.float().reshape(-1, *[1] * (input.dim() - 1 - axis % input.dim()))

    scaled = input.float() / along_axis(scales) if div_mode else input.float() * along_axis(scales)
    return _saturated(scaled if zero_points is None else scaled + along_axis(zero_points), _STORED_AS[dtype])


@operator
def npu_dynamic_quant(
    input: Any, *, smooth_scales: Any = None, group_index: Any = None, dst_type: Any = None,
    quant_mode: str = "pertoken", dst_type_max: float = 0.0,
) -> tuple[Any, Any]:  # fmt: skip
    name = "npu_dynamic_quant"
    refuse(name, dst_type=dst_type not in (None, torch.int8), quant_mode=quant_mode != "pertoken")
    refuse(name, dst_type_max=dst_type_max != 0)
    fits = input.dim() > 1 and input.dtype in (torch.float16, torch.bfloat16)
    expect(name, fits, "the input must be of float16 or bfloat16, with two dimensions or more")
    rows = input.float().flatten(0, -2)
    if smooth_scales is not None:
        shape = (*(() if group_index is None else group_index.shape), rows.shape[1])
        expect(name, smooth_scales.shape == shape, f"smooth_scales must have the shape {list(shape)}")
        if group_index is not None:
            smooth_scales = smooth_scales[torch.bucketize(torch.arange(len(rows)), group_index, right=True)]
        rows = rows * smooth_scales.float()
    scale = rows.abs().amax(-1, keepdim=True) / torch.iinfo(torch.int8).max
    return _saturated(rows / scale, torch.int8).reshape(input.shape), scale.reshape(input.shape[:-1])


@operator
def npu_quant_matmul(
    x1: Any, x2: Any, scale: Any, *, offset: Any = None, pertoken_scale: Any = None, bias: Any = None,
    output_dtype: Any = None, **others: object,
) -> Any:  # fmt: skip
    """With an output of int32 it does not scale."""
    name, dtype = "npu_quant_matmul", output_dtype or torch.int8
    refuse(name, x1=x1.dtype is not torch.int8, x2=x2.dtype is not torch.int8, **others)
    refuse(name, scale=scale.dim() != 1 or scale.dtype not in (torch.float32, torch.bfloat16))
    refuse(name, output_dtype=dtype not in (torch.int8, torch.int32, torch.float16, torch.bfloat16))
    refuse(name, pertoken_scale=pertoken_scale is not None and pertoken_scale.dim() != 1)
    expect(name, min(x1.dim(), x2.dim()) >= 2, "x1 and x2 must have two dimensions or more")
    expect(name, len(scale) in (1, x2.shape[-1]), f"scale must have 1 or {x2.shape[-1]} elements, not {len(scale)}")
    expect(name, offset is None or dtype is torch.int8, "an offset needs an output of int8")
    is_float_bias = bias is not None and bias.is_floating_point()
    if pertoken_scale is not None or is_float_bias:
        expect(name, dtype.is_floating_point, "a pertoken_scale or a float bias needs an output of floats")
    product = x1.double() @ x2.double()  # exact, and far faster than torch's product of integers
    if bias is not None and not is_float_bias:
        product = product + bias
    if dtype is torch.int32:
        return product.to(dtype)
    result = product.float() * scale.float()
    if pertoken_scale is not None:
        expect(name, len(pertoken_scale) == x1.shape[-2], f"pertoken_scale must have {x1.shape[-2]} elements")
        result = result * pertoken_scale[:, None]
    if (addend := bias if is_float_bias else offset) is not None:
        result = result + addend.float()
    return _saturated(result, dtype) if dtype is torch.int8 else result.to(dtype)
