"""Records that are kept compressed. Most kernels are regular, so theirs shrink about a hundredfold."""

import math
import zlib

import numpy as np
from numpy.typing import ArrayLike

from ascendcore_numpy.batch import Array

_WORTH_PACKING = 64  # integers


class Packed:
    """An array of integers, by delta coding along its last axis and then deflate."""

    __slots__ = ("_data", "_dtype", "_shape")

    def __init__(self, integers: ArrayLike) -> None:
        array = np.array(integers, order="C")
        self._dtype, self._shape = array.dtype, array.shape
        if array.size < _WORTH_PACKING:
            self._data = array.tobytes()
        else:
            array[..., 1:] = np.diff(array)
            self._data = zlib.compress(array.data, zlib.Z_BEST_SPEED)

    def unpack(self) -> Array:
        if math.prod(self._shape) < _WORTH_PACKING:
            return np.ndarray(self._shape, self._dtype, self._data)
        return np.ndarray(self._shape, self._dtype, zlib.decompress(self._data)).cumsum(-1, self._dtype)
