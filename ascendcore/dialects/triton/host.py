"""The helpers of `triton` that run on the host."""

from typing import Any

__all__ = ["__version__", "cdiv", "next_power_of_2", "set_allocator"]

__version__ = "3.5.0"


def cdiv(x: Any, y: Any) -> Any:
    return (x + y - 1) // y


def next_power_of_2(n: Any) -> Any:
    below = n - 1 if hasattr(n, "bit_length") else int(n - 1)
    return 1 << below.bit_length() if n > 0 else 0


def set_allocator(allocator: object) -> None:
    """No kernel here needs a workspace from the host."""
