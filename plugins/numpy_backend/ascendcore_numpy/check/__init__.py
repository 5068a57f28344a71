"""Backend `check`: `numpy`, with listeners and hook wrappers that look for what would fail on the device."""

import attrs

from ascendcore.backend import implements
from ascendcore_numpy import interpreter

BACKEND = attrs.evolve(
    interpreter.BACKEND,
    name="check",
    summary="numpy, with checks for what would fail on the device",
    extends="numpy",
    errors=("device-differs",),
)

hook = implements("check")
wrapper = implements("check", wrapper=True)
