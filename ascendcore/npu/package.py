"""The top of `torch_npu`."""

import torch  # importing it is what adds the device

from ascendcore.dialects.modules import NotBuilt

__all__ = ["__getattr__", "__version__", "_autoload"]

__version__ = torch.__version__.partition("+")[0]  # the two are released in step


def _autoload() -> None:
    """torch calls this if the real package is installed."""


def __getattr__(name: str) -> object:
    if isinstance(dtype := vars(torch).get(name), torch.dtype):  # libraries list the newer ones at import
        return dtype
    if name.startswith(("npu_", "_npu_")):
        return NotBuilt(
            f"torch_npu.{name}", "is one of the vendor's operators", "compute it with torch, or skip the test"
        )
    raise AttributeError(f"ascendcore's torch_npu has no attribute {name!r}")
