"""The top of `torch_npu`."""

import torch  # importing it is what adds the device

from ascendcore.dialects.modules import NotBuilt

__all__ = ["__getattr__", "__version__", "_autoload"]

__version__ = torch.__version__.partition("+")[0]  # the two are released in step

_OTHER_OPERATORS = """
    attention_worker_scheduler attention_worker_scheduler_ batch_norm_gather_stats_update batch_norm_reduce
    copy_memory_ crop_and_resize decode_jpeg dropout_with_byte_mask empty_with_swapped_memory fast_gelu
    ffn_worker_scheduler ffn_worker_scheduler_ get_storage_size image_normalize image_normalize_ img_to_tensor one_
    scatter_update scatter_update_
""".split()


def _autoload() -> None:
    """torch calls this if the real package is installed."""


def __getattr__(name: str) -> object:
    if isinstance(dtype := vars(torch).get(name), torch.dtype):  # libraries list the newer ones at import
        return dtype
    if name.startswith(("npu_", "_npu_")) or name in _OTHER_OPERATORS:
        return NotBuilt(
            f"torch_npu.{name}", "is one of the vendor's operators", "compute it with torch, or skip the test"
        )
    raise AttributeError(f"ascendcore's torch_npu has no attribute {name!r}")
