"""One fault gives one finding: a lane whose address is already known to be wrong is not judged again."""

import functools

import attrs
import numpy as np

from ascendcore_numpy.events import Access
from ascendcore_numpy.shadows import shadows


def without_echoes(access: Access) -> Access:
    """The access with those lanes masked off in which the address has a mark."""
    sound = [marks == 0 for marks in shadows(access.offsets).values()]
    if not sound:
        return access
    masks = sound if access.mask is None else [*sound, access.mask]
    return attrs.evolve(access, mask=functools.reduce(np.logical_and, masks))
