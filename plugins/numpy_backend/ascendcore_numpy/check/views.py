"""`outside-view`: an access that stays inside the storage, but leaves the view of it that was passed."""

import functools

import numpy as np

from ascendcore.backend import Buffer
from ascendcore.diagnostics import Diagnostic
from ascendcore_numpy.batch import Array, Ctx, per_launch
from ascendcore_numpy.check import hook
from ascendcore_numpy.check.echoes import without_echoes
from ascendcore_numpy.events import Access


class _View:
    """The bytes of a view, as runs within runs."""

    def __init__(self, buffer: Buffer) -> None:
        shape, strides = buffer.layout
        size = buffer.dtype.size
        axes = [(stride * size, extent) for stride, extent in zip(strides, shape, strict=True) if extent > 1]
        self._first = buffer.address + sum(min(stride, 0) * (extent - 1) for stride, extent in axes)
        self._length = size if all(shape) else 0
        self._gaps: list[tuple[int, int]] = []
        """Each period, with how many bytes from its start may be in the view. The innermost is first."""
        for stride, extent in sorted((abs(stride), extent) for stride, extent in axes if stride and all(shape)):
            if stride > self._length:
                self._gaps.append((stride, self._length))
            elif stride < self._length or self._gaps:
                # Axes that interleave may fill each other's gaps.
                self._gaps = [gap for gap in self._gaps if stride % gap[0] == 0]
            self._length += stride * (extent - 1)
        if not hasattr(buffer.owner, "shape"):  # a bare address says nothing of what it is meant to reach
            self._first, self._length = buffer.bytes.start, len(buffer.bytes)
        self.is_whole = not self._gaps and self._length == len(buffer.bytes)

    def holds(self, addresses: Array, lengths: Array | int = 1) -> Array:
        """Whether that many bytes from each address are in one run of the view."""
        places = addresses - self._first
        inside: Array = (places >= 0) & (places <= self._length - lengths)
        for period, length in reversed(self._gaps):
            places = places % period
            inside &= places <= length - lengths
        return inside


def _views(ctx: Ctx) -> dict[Buffer, _View]:
    return {buffer: _View(buffer) for buffer in ctx.state.run.launch.buffers}


@hook
def access(access: Access) -> None:
    views, launch = per_launch(access.ctx, _views), access.ctx.state.run.launch
    if access.is_on_chip or views[passed := launch.buffers[access.handle]].is_whole:
        return
    spans, size = access.spans, access.buffer.dtype.size
    if views[passed].holds(spans.starts * size + access.buffer.address, (spans.stops - spans.starts) * size).all():
        return
    # A pointer that was made from an address may be meant for any view of the storage.
    meant = [each for each in launch.buffers if each.overlaps(passed)] if len(views) > launch.passed else [passed]
    addresses = access.offsets * size + access.buffer.address
    astray = ~functools.reduce(np.logical_or, (views[each].holds(addresses) for each in meant or [passed]))
    if lane := without_echoes(access).first_live(astray if access.outside is None else astray & ~access.outside):
        shape, strides = passed.layout
        text = f"this {access.kind} reaches offset {access.offset(lane)} of {passed.name!r}, which is not in that view"
        seen = f"{passed.name!r} has shape {list(shape)} and strides {list(strides)}, in a larger storage"
        hint = "check the mask, and pass the view's own strides or a contiguous copy"
        access.report(Diagnostic("outside-view", text, access.location, hint, details=(seen,)), lane)
