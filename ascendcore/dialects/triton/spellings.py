"""Functions whose parameters have other names in other versions of Triton-Ascend."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

R = TypeVar("R")


def also_spelled(**names: str) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """Each keyword here is accepted in place of the parameter that it names."""

    def decorate(function: Callable[..., R]) -> Callable[..., R]:
        @functools.wraps(function)
        def renaming(*args: Any, **kwargs: Any) -> R:
            return function(*args, **{names.get(name, name): value for name, value in kwargs.items()})

        return renaming

    return decorate
