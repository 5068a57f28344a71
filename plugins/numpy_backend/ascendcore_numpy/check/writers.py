"""Which store and which program last wrote each element. It outlasts the launch, for as long as the memory lives."""

import hashlib
import itertools
import weakref
from collections.abc import Hashable, Iterator
from typing import Any

import attrs
import numpy as np

from ascendcore.backend import Buffer, Store, Writers
from ascendcore.ir import Trait
from ascendcore_numpy.batch import Array, Ctx, per_launch
from ascendcore_numpy.check import hook
from ascendcore_numpy.check.elements import Elements
from ascendcore_numpy.events import Access, AccessKind
from ascendcore_numpy.layouts import Layout
from ascendcore_numpy.packing import Packed
from ascendcore_numpy.spans import Budget, Spans

_STAMPS = "stamps"
_MOST_STAMPS = 1 << 32


class _Log:
    """Of one storage. Each store has a run of stamps, one for each program, and 0 stands for no store."""

    def __init__(self, span: range, holder: object) -> None:
        self.span = span
        self.holder = weakref.ref(holder, lambda _: _logs.pop(span.start, None))
        self.view: Layout | None = None
        self._clear()

    def _clear(self) -> None:
        self._elements, self._firsts, self._next = Elements(self.span, np.uint8), dict[Store, int](), 1
        self._unstamped: dict[Hashable, tuple[Buffer, Packed, int]] = {}
        """The latest stores, by the bytes that they cover. Few are ever asked about, so they stay as spans."""
        self._budget = Budget(len(self.span))

    def note(self, access: Access, store: Store) -> None:
        if store not in self._firsts:
            programs = access.ctx.state.run.launch.programs
            if self._next + programs > _MOST_STAMPS:
                self._clear()
            self._firsts[store], self._next = self._next, self._next + programs
        spans, buffer = access.spans, attrs.evolve(access.buffer, owner=None)
        if not self._budget.spend(spans):
            self._catch_up()
            self._stamp(buffer, spans, self._firsts[store])
            return
        self._keep(buffer, spans, self._firsts[store])

    def _keep(self, buffer: Buffer, spans: Spans, first: int) -> None:
        for last, earlier, its_first in itertools.islice(reversed(self._unstamped.values()), 1):
            is_alike = (last.address, last.dtype, its_first) == (buffer.address, buffer.dtype, first)
            if is_alike and (both := Spans.unpack(earlier).extended(spans)):
                self._unstamped.popitem()
                self._budget.refund(spans := both)
        key = buffer.address, buffer.dtype, hashlib.blake2b(spans.starts.tobytes() + spans.stops.tobytes()).digest()
        if self._unstamped.pop(key, None):
            self._budget.refund(spans)
        self._unstamped[key] = buffer, spans.packed, first

    def _stamp(self, buffer: Buffer, spans: Spans, first: int) -> None:
        self._elements.widen(first + int(spans.programs.max(initial=0)))
        stamps = spans.spread((spans.programs + first).astype(np.uint32))
        for cells in self._elements.cells(buffer, spans.offsets()):
            self._elements[_STAMPS][cells] = stamps

    def _catch_up(self) -> None:
        for buffer, spans, first in self._unstamped.values():
            self._stamp(buffer, Spans.unpack(spans), first)
        self._unstamped, self._budget = {}, Budget(len(self.span))

    def writers(self, buffer: Buffer, offsets: Array, *, is_copy: bool = False) -> Writers:
        self._catch_up()
        cells = next(self._elements.cells(buffer, offsets.ravel()))
        stamps = self._elements[_STAMPS][cells].reshape(offsets.shape).astype(np.int64)
        firsts = np.array([0, *self._firsts.values()])
        numbers = np.searchsorted(firsts, stamps, "right") - 1
        assert self.view
        found = self.view.positions(self.view.own_offsets(offsets, buffer))
        position = np.where((found >= 0) & (found < self.view.size), found, -1)
        return Writers(tuple(self._firsts), numbers - 1, stamps - firsts[numbers], is_copy, self.view.shape, position)


_logs: dict[int, _Log] = {}
"""By the address of the storage."""
_launches = itertools.count()


def _holder(buffer: Buffer) -> object:
    """What lives as long as the memory does. The argument itself may be a short-lived view."""
    holder: Any = buffer.owner
    if not isinstance(holder, np.ndarray):
        return holder.untyped_storage() if hasattr(holder, "untyped_storage") else holder
    while isinstance(holder.base, np.ndarray):
        holder = holder.base
    return holder


def _log_of(buffer: Buffer) -> _Log | None:
    log = _logs.get(buffer.bytes.start)
    return log if log and log.span == buffer.bytes else None


def _launch_number(_: Ctx) -> int:
    return next(_launches)


def _sites(_: Ctx) -> dict[object, tuple[_Log, Store]]:
    return {}


def _site(access: Access) -> tuple[_Log, Store]:
    launch, op = access.ctx.state.run.launch, access.ctx.op
    passed = launch.buffers[access.handle]
    if not (log := _log_of(passed)):
        log = _logs[passed.bytes.start] = _Log(passed.bytes, _holder(passed))
    log.view = Layout.of(passed)
    tile = op.origin.args["offsets"].shape if op.origin.has(Trait.ACCESS) else ()
    name, number = access.ctx.walker.source.name, per_launch(access.ctx, _launch_number)
    return log, Store(name, passed.name, op.location, launch.grid, tile, number)


@hook
def access(access: Access) -> None:
    buffer = access.buffer
    if access.kind is AccessKind.LOAD or access.is_on_chip or buffer.is_temporary or not buffer.bytes:
        return
    sites, key = per_launch(access.ctx, _sites), (access.ctx.op, access.handle)
    if key not in sites:
        sites[key] = _site(access)
    log, store = sites[key]
    log.note(access, store)


def history(buffer: Buffer, offset: int) -> Iterator[str]:
    """A line for a diagnostic, if a kernel is known to have written this element."""
    if (log := _log_of(buffer)) and (writer := log.writers(buffer, np.array([offset])).describe((0,))):
        yield f"that element was last written by {writer}"


def of(buffer: Buffer) -> Writers | None:
    """For memory that no kernel wrote, they are those of a live output with the same values, if there is just one."""
    view = Layout.of(buffer)
    offsets = view.offsets()
    if log := _log_of(buffer):
        return log.writers(buffer, offsets)
    values = buffer.storage()[offsets - buffer.start]
    originals = [(log, log.view) for log in list(_logs.values()) if log.view and _holds(log, log.view, values)]
    if len(originals) != 1:
        return None
    ((log, original),) = originals
    return log.writers(original.buffer, original.offsets().reshape(values.shape), is_copy=True)


def _holds(log: _Log, view: Layout, values: Array) -> bool:
    holder = log.holder()
    if holder is None or view.size != values.size or not _still_spans(holder, log.span):
        return False
    own = attrs.evolve(view.buffer, owner=holder).storage()[view.offsets() - view.buffer.start]
    with np.errstate(all="ignore"):
        converted = own.astype(values.dtype).reshape(values.shape)
    return bool(((converted == values) | ((converted != converted) & (values != values))).all())


def _still_spans(holder: Any, span: range) -> bool:
    """Resizing moves the memory of an array or a storage that lives on."""
    if isinstance(holder, np.ndarray):
        return holder.ctypes.data in span and holder.nbytes == len(span)
    return hasattr(holder, "data_ptr") and (holder.data_ptr(), holder.nbytes()) == (span.start, len(span))
