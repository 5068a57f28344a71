"""Keys for the arguments of ops. `==` will not do: it finds 0.0, -0.0, 0 and False equal, and NaN unlike itself."""

import struct
from collections.abc import Hashable
from typing import Any

import attrs
import numpy as np


def exact_key(thing: Any) -> Hashable:
    """Two keys are equal only if no op can tell the objects apart. The caller keeps `thing` alive, for its `id`."""
    kind: Any = type(thing)
    if kind.__eq__ is object.__eq__ or kind is int or kind is str or thing is None:
        return thing  # type: ignore[no-any-return]
    if isinstance(thing, tuple):
        return kind, *map(exact_key, thing)
    if kind is float:
        return kind, struct.pack("d", thing)
    if isinstance(thing, np.generic):
        return kind, thing.tobytes()
    if attrs.has(kind):
        return kind, *map(exact_key, attrs.astuple(thing, recurse=False))
    return kind, id(thing)
