"""Marks that a plugin puts on the lanes of a value. Control flow keeps them with their programs.

A shadow is an integer array that broadcasts to its value's shape, with 0 in the lanes that are not marked.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = ["shadowed", "shadows"]

_Array: TypeAlias = NDArray[Any]
_NONE: Mapping[str, _Array] = {}


class _Shadowed(np.ndarray[Any, Any]):
    shadows = _NONE

    def __array_wrap__(self, array: Any, context: object = None, return_scalar: bool = False) -> Any:
        """What is computed from it is plain."""
        return array[()] if return_scalar else array


def shadows(array: _Array | None) -> Mapping[str, _Array]:
    """By the name of the check that each belongs to."""
    return array.shadows if type(array) is _Shadowed else _NONE


def shadowed(array: _Array, changes: Mapping[str, _Array | None]) -> _Array:
    """The same value with these shadows added, or taken away if they are None or mark nothing."""
    before = shadows(array)
    after = {name: marks for name, marks in before.items() if name not in changes}
    after |= {name: marks for name, marks in changes.items() if marks is not None and marks.any()}
    if not (before or after):
        return array
    view = array.view(_Shadowed)
    view.shadows = after
    return view


def moved(result: _Array, move: Callable[..., _Array], *operands: _Array) -> _Array:
    """`result`, with the shadows that `move` makes of those of the `operands`."""
    found = [shadows(operand) for operand in operands]
    if not any(found):
        return result
    changes = {}
    for name, marks in {name: marks for each in found for name, marks in each.items()}.items():
        clean = (np.zeros((1,) * operand.ndim, marks.dtype) for operand in operands)
        changes[name] = move(*(each.get(name, blank) for each, blank in zip(found, clean, strict=True)))
    return shadowed(result, changes)


def along_with_shadows(change: Callable[[_Array], _Array], array: _Array) -> _Array:
    return moved(change(array), change, array) if type(array) is _Shadowed else change(array)
