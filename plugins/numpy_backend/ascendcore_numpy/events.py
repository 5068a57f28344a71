"""What the interpreter tells its listeners. Mark a function of an event's name with `implements` to be one."""

import enum
import functools
from collections.abc import Callable, Mapping

import attrs
import numpy as np

from ascendcore.backend import Buffer
from ascendcore.diagnostics import Diagnostic, Location
from ascendcore_numpy.batch import Array, Arrays, Ctx, at, first_true, per_batch, per_launch, selector
from ascendcore_numpy.boxes import Boxes
from ascendcore_numpy.shadows import shadows
from ascendcore_numpy.spans import Spans

__all__ = ["Access", "AccessKind", "Ctx", "per_batch", "per_launch"]


class AccessKind(enum.StrEnum):
    LOAD = "load"
    STORE = "store"
    ATOMIC = "atomic"


@attrs.frozen(slots=False)
class Access:
    """One run of a memory op on one buffer. Its arrays are values of the batch: axis 0 runs along `programs`."""

    ctx: Ctx
    kind: AccessKind
    buffer: Buffer
    handle: int
    """The position of the buffer in `Launch.buffers`, or a negative number for one on chip."""
    offsets: Array
    mask: Array | None
    values: Array | None
    """What a store or an atomic brings."""

    @property
    def is_on_chip(self) -> bool:
        return self.handle < 0

    @property
    def programs(self) -> Array:
        return self.ctx.state.programs

    @property
    def core(self) -> int:
        """-1 for the cube core, or the number of a vector core."""
        core = self.ctx.state.run.core
        return core.index if core else 0

    @property
    def location(self) -> Location:
        return self.ctx.location

    @functools.cached_property
    def outside(self) -> Array | None:
        """The lanes, live or not, whose address is outside the storage. None if there are none."""
        start, stop = self.buffer.start, self.buffer.stop
        is_inside = start <= self.offsets.min() and self.offsets.max() < stop
        return None if is_inside else (self.offsets < start) | (self.offsets >= stop)

    @functools.cached_property
    def reaching(self) -> Array | None:
        """The lanes that reach memory: those that are live and inside the storage. None if all do."""
        lanes = self.mask
        if self.outside is not None:
            lanes = ~self.outside if lanes is None else lanes & ~self.outside
        return None if lanes is None or lanes.all() else lanes

    @functools.cached_property
    def _select(self) -> Callable[[Array], Array]:
        return selector(self.reaching, self.ctx.op.args["offsets"].shape, len(self.programs))

    def lanes(self, array: Array) -> Array:
        """The elements of a value in the lanes that reach memory, flat, program after program."""
        return self._select(np.asarray(array))

    def held(self) -> Array:
        """What memory holds in those lanes."""
        return self.buffer.storage().take(self.lanes(self.offsets) - self.buffer.start)

    @functools.cached_property
    def spans(self) -> Spans:
        """Those lanes as runs of consecutive elements. For a window this builds no array of offsets."""
        offsets = self.lanes(self.offsets)
        programs = self.lanes(self.programs.reshape(-1, *(1,) * (self.offsets.ndim - 1)))
        return Spans.joined(offsets, offsets + 1, programs)

    @property
    def boxes(self) -> list[Boxes] | None:
        """Those lanes, if the access is a window. None of its live lanes is then outside the storage."""
        return None

    def marks(self, name: str) -> Mapping[str, Array]:
        """The shadows of `offsets`, `mask` or `values`."""
        return shadows(getattr(self, name))

    def first_live(self, chosen: Array) -> tuple[int, ...] | None:
        """The first lane in which both the mask and `chosen` hold, as an index whose first entry is the row."""
        live = chosen if self.mask is None else np.logical_and(chosen, self.mask)
        return first_true(live != 0) if live.any() else None

    def offset(self, lane: tuple[int, ...]) -> int:
        return int(at(self.offsets, lane))

    def report(self, diagnostic: Diagnostic, lane: tuple[int, ...] = (0,)) -> None:
        """In the program of `lane`, or else in the batch's first."""
        self.ctx.state.report(diagnostic, lane[0])

    def flag(self, name: str, offsets: Array) -> None:
        """Tells the listeners of `flagged`."""
        if len(offsets) and (announce := self.ctx.walker.listeners.get("flagged")):
            announce(access=self, name=name, offsets=offsets)


def access(access: Access) -> None:
    """Called before each load, store and atomic, and before its bounds are checked. Other ops lower to those."""


def start(ctx: Ctx, arguments: list[Array]) -> None:
    """Called before a launch, with the values of the kernel's parameters. A listener may put shadowed ones there."""


def decide(ctx: Ctx, scalars: Arrays) -> None:
    """Called before control flow follows the condition of an `if` or a `while`, or the range of a `for`."""


def flagged(access: Access, name: str, offsets: Array) -> None:
    """Called with every element of an access that is in a "race" or holds a "nan". A finding names only the first."""


def finish(ctx: Ctx) -> None:
    """Called when a batch has come to the end of the kernel. `ctx` is that of the last op."""
