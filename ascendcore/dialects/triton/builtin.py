"""The decorator with which users mark their own functions that build ops."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

__all__ = ["builtin", "is_builtin"]


def builtin(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a plain function that builds ops. The device passes it a `_semantic`, which nothing here needs."""
    extra = {"_semantic": None} if "_semantic" in inspect.signature(fn).parameters else {}
    marked = functools.update_wrapper(functools.partial(fn, **extra), fn)
    vars(marked)["is_builtin"] = True
    return marked


def is_builtin(fn: object) -> bool:
    return bool(getattr(fn, "is_builtin", False))
