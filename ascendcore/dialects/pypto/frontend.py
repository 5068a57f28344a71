"""The rest of `pypto.frontend`."""

from collections.abc import Callable
from typing import Any

from ascendcore.dialects.pypto.symbolic import SymbolicScalar

__all__ = ["dynamic", "function"]


def function(func: Callable[..., Any] | None = None) -> Any:
    """Any function that a kernel calls is inlined, marked or not."""
    return function if func is None else func


def dynamic(name: str) -> SymbolicScalar:
    """A dynamic axis with a name. In a kernel it is the extent of the axes that are annotated with it."""
    return SymbolicScalar(name)
