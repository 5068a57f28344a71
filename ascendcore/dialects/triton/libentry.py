"""`triton.runtime.libentry`."""

from collections.abc import Callable
from typing import Any

from ascendcore.dialects.triton.autotune import autotune

__all__ = ["libentry", "libtuner"]

libtuner = autotune


def libentry() -> Callable[[Any], Any]:
    """On the device it caches launches. Here they are cached already."""
    return lambda kernel: kernel
