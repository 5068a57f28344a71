import numpy as np

from ascendcore_numpy.batch import Array, hook


@hook
def sort(tile: Array) -> Array:
    return np.sort(tile)
