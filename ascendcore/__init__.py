"""Runs Huawei Ascend NPU kernels on an ordinary CPU."""

from ascendcore.activation import activate
from ascendcore.diagnostics import AscendcoreError, KernelError
from ascendcore.plugins import hookimpl
from ascendcore.runtime import use

__all__ = ["AscendcoreError", "KernelError", "activate", "hookimpl", "use"]
