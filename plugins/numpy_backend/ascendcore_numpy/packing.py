"""Records that are kept compressed. Most kernels are regular, so theirs shrink about a hundredfold."""

import zlib

import numpy as np
from numpy.typing import ArrayLike

from ascendcore_numpy.batch import Array


class Packed:
    """An array of integers, by delta coding along its last axis and then deflate."""

    __slots__ = ("_bytes", "_dtype", "_shape")

    def __init__(self, integers: ArrayLike) -> None:
        array = np.asarray(integers)
        deltas = array.copy()
        deltas[..., 1:] -= array[..., :-1]
        self._bytes, self._dtype, self._shape = zlib.compress(deltas.data, zlib.Z_BEST_SPEED), array.dtype, array.shape

    def unpack(self) -> Array:
        return np.frombuffer(zlib.decompress(self._bytes), self._dtype).reshape(self._shape).cumsum(-1, self._dtype)
