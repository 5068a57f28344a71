"""Backend `check`: `numpy`, with listeners and hook wrappers that look for what would fail on the device."""

from ascendcore.backend import Backend, implements
from ascendcore_numpy import events

BACKEND = Backend(
    name="check",
    summary="numpy, with checks for what would fail on the device",
    extends="numpy",
    events=(events.start, events.flagged),
    checks_hooks=True,
    sees_unwritten=True,
    errors=("device-differs",),
)

hook = implements("check")
wrapper = implements("check", wrapper=True)
