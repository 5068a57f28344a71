"""What PyAsc's own tests pass to a kernel that they only compile."""

from typing import Any

import numpy as np

from ascendcore.dialects.asc.types import DataType, element_type

__all__ = ["MockTensor"]


def MockTensor(dtype: DataType) -> Any:
    """An array with no elements, so a launch that runs and reaches it is `out-of-bounds`."""
    return np.empty(0, element_type(dtype).numpy)
