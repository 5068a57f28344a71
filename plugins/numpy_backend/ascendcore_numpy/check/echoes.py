"""One fault gives one finding: a lane whose address is already known to be wrong is not judged again."""

import functools

import attrs
import numpy as np

from ascendcore_numpy.events import Access

_FAULTS = ("int-overflow", "undefined-value")


def without_echoes(access: Access) -> Access:
    """The access with those lanes masked off in which the address has the mark of a fault."""
    sound = [marks == 0 for name, marks in access.marks("offsets").items() if name in _FAULTS]
    if not sound:
        return access
    masks = sound if access.mask is None else [*sound, access.mask]
    return attrs.evolve(access, mask=functools.reduce(np.logical_and, masks))
