"""The Triton-Ascend dialect. A plugin wraps its own op for kernels with `to_tensor(x).value` and `tensor.of`."""

from ascendcore.dialects.triton.tensor import tensor, to_tensor

__all__ = ["tensor", "to_tensor"]
