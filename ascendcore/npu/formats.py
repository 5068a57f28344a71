"""The device's storage formats. A format is a label here: torch's ops give the same values in every one."""

import enum
from typing import Any

import torch

from ascendcore.backend.buffers import BLOCKED_FORMAT
from ascendcore.diagnostics import AscendcoreError
from ascendcore.npu.marks import is_marked
from ascendcore.npu.operators import refuse

__all__ = ["Format", "empty_with_format", "get_npu_format", "npu_format_cast", "npu_format_cast_"]
__tracebackhide__ = True

_LABEL = "_ascendcore_format"


class Format(enum.IntEnum):
    UNDEFINED, NCHW, NHWC, ND, NC1HWC0, FRACTAL_Z = range(-1, 5)
    NC1HWC0_C04, HWCN, NDHWC, FRACTAL_NZ, NCDHW, NDC1HWC0, FRACTAL_Z_3D, NC, NCL = 12, 16, 27, 29, 30, 32, 33, 35, 47
    FRACTAL_NZ_C0_16, FRACTAL_NZ_C0_32, FRACTAL_NZ_C0_2, FRACTAL_NZ_C0_4, FRACTAL_NZ_C0_8 = range(50, 55)

    def __str__(self) -> str:
        return self.name


_BY_RANK = {4: Format.NCHW, 5: Format.NCDHW}
_BLOCKED = {each for each in Format if "FRACTAL" in each.name or "C0" in each.name}


def get_npu_format(tensor: Any) -> Format:
    if not is_marked(tensor):
        raise AscendcoreError("only a tensor on the NPU has a format; call .npu() on it first")
    return getattr(tensor.untyped_storage(), _LABEL, _BY_RANK.get(tensor.dim(), Format.ND))


def npu_format_cast(input: Any, acl_format: Any, customize_dtype: object = None, input_dtype: object = None) -> Any:
    refuse("npu_format_cast", customize_dtype=customize_dtype, input_dtype=input_dtype)
    return input if get_npu_format(input) == _format(acl_format) else npu_format_cast_(input.clone(), acl_format)


def npu_format_cast_(input: Any, src: Any, customize_dtype: object = None, input_dtype: object = None) -> Any:
    refuse("npu_format_cast_", customize_dtype=customize_dtype, input_dtype=input_dtype)
    if get_npu_format(input) != (target := _format(src)):
        setattr(input.untyped_storage(), _LABEL, target)
        setattr(input.untyped_storage(), BLOCKED_FORMAT, target.name if target in _BLOCKED else None)
    return input


def empty_with_format(size: Any, *, acl_format: int = Format.ND, device: object = None, **options: Any) -> Any:
    return npu_format_cast_(torch.empty(size, device=device or "npu", **options), acl_format)


def _format(given: Any) -> Format:
    if isinstance(given, torch.Tensor):
        return get_npu_format(given)
    if given not in list(Format):
        raise AscendcoreError(f"{given!r} is not a format; use a member of torch_npu.Format, such as ND")
    return Format(given)
