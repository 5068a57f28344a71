"""`undefined-value`: a lane that the device leaves open reaches a store, an address or a decision.

A mark numbers the lane's source. A reduction passes marks on and takes the blame, but is reported only once its
result is used, since rows that are masked off as a whole are often reduced and then dropped.
The lanes of a slice that overhang its tile are followed in the same way, and their use is `out-of-bounds`.
"""

import collections
import functools

import attrs
import numpy as np

from ascendcore import ops
from ascendcore.backend import faults, implements
from ascendcore.diagnostics import Diagnostic, Location
from ascendcore.ir import Op, Shape
from ascendcore_numpy import indexing
from ascendcore_numpy.batch import Array, Arrays, Ctx, Wrapping, at, expand, first_true, per_launch
from ascendcore_numpy.check import hook, wrapper
from ascendcore_numpy.check.elements import element_state
from ascendcore_numpy.events import Access, AccessKind
from ascendcore_numpy.shadows import shadowed, shadows

_NAME = "undefined-value"
_UNWRITTEN = -1  # on-chip cells hold their mark plus one, so that a fresh one holds this
_ZERO_FILL = "this holds only for toolchain latest, or under care_padding=False: 3.2 fills those lanes with 0"
_USES = {"offsets": "the address", "mask": "the mask", "values": "the value"}
_SCANNED_PER_LANE = 32  # scanning this many elements costs about as much as looking one up
_SCANNED_AT_ONCE = 1 << 20
_elements = element_state(np.int32)


@attrs.frozen
class _Source:
    load: Op
    memory: str | None = None
    """The memory that it found unwritten. Without one, the lane was masked off."""
    allocated_at: Location | None = None
    """For global memory, which is then named by `memory`, the line of `torch.empty`."""
    reduction: Op | None = None
    overhang: tuple[int, ...] = ()
    """For a slice that reaches outside its tile, its offsets."""


class _Sources:
    def __init__(self, _: Ctx) -> None:
        self._marks: dict[_Source, int] = {}
        self.faulted: set[Location] = set()
        """Lines whose lanes are masked off because of a fault that has been reported."""
        self.read_unwritten: list[Array] = []
        """The marks that the running load has found."""
        self.overhanging: Array | None = None
        """Those of the running slice."""

    def mark(self, source: _Source) -> np.int32:
        return np.int32(self._marks.setdefault(source, len(self._marks) + 1))

    def source(self, mark: int) -> _Source:
        return list(self._marks)[mark - 1]

    def through(self, reduction: Op, marks: Array) -> Array:
        renamed = np.zeros(len(self._marks) + 1, np.int32)
        for mark in filter(None, np.unique(marks).tolist()):
            source = self.source(mark)
            renamed[mark] = self.mark(attrs.evolve(source, reduction=source.reduction or reduction))
        return renamed.take(marks)


def _marks(array: Array | None) -> Array | None:
    return shadows(array).get(_NAME)


def _either(*marks: Array | None) -> Array | None:
    found = [each for each in marks if each is not None]
    return functools.reduce(np.maximum, found) if found else None


def _marked(result: Array, *marks: Array | None) -> Array:
    either = _either(*marks)
    return result if either is None else shadowed(result, {_NAME: either})


def _chosen_by(result: Array, *choices: Array) -> Array:
    """A lane that was moved is also undefined if what chose it is. A choice is a scalar, or has the result's shape."""
    if (marks := _either(*map(_marks, choices))) is None:
        return result
    return _marked(result, _marks(result), marks.reshape(*marks.shape, *(1,) * (result.ndim - marks.ndim)))


def _use(ctx: Ctx, use: str, marks: Array | None) -> None:
    if marks is not None and marks.any():
        for mark in filter(None, np.unique(marks).tolist()):  # since an error must not hide behind a warning
            source = per_launch(ctx, _Sources).source(mark)
            ctx.state.report(_explain(ctx, source, use), first_true(marks == mark)[0])


@wrapper
def load(ctx: Ctx, mask: Array | None, other: Array | None) -> Wrapping[Array]:
    return loaded(ctx, (yield), mask, other)


def loaded(ctx: Ctx, result: Array, mask: Array | None, other: Array | None) -> Array:
    """The `result` of the load that has just been announced, with its marks."""
    sources, filler = per_launch(ctx, _Sources), _marks(other)
    if mask is not None and other is None and ctx.location not in sources.faulted and not mask.all():
        filler = np.asarray(sources.mark(_Source(ctx.op)))
    found, sources.read_unwritten = sources.read_unwritten, []
    return _marked(result, None if mask is None or filler is None else filler * ~mask, *found)


@wrapper
def atomic(ctx: Ctx, mask: Array | None) -> Wrapping[Array]:
    result = yield
    return result if mask is None else _marked(result, per_launch(ctx, _Sources).mark(_Source(ctx.op)) * ~mask)


@wrapper
def atomic_cas(ctx: Ctx, expected: Array, mask: Array | None) -> Wrapping[Array]:
    if (marks := _marks(expected)) is not None:
        _use(ctx, "the comparison of the atomic", marks if mask is None else marks * mask)
    return (yield from atomic(ctx, mask))


@wrapper
def check(ctx: Ctx, condition: Array) -> Wrapping[None]:
    if not condition.all():
        per_launch(ctx, _Sources).faulted.add(ctx.location)
    return (yield)


@wrapper
def unary(tile: Array) -> Wrapping[Array]:
    return _marked((yield), _marks(tile))


cast = bitcast = unary


@wrapper
def compare(lhs: Array, rhs: Array) -> Wrapping[Array]:
    return _marked((yield), _marks(lhs), _marks(rhs))


@wrapper
def binary(fn: str, lhs: Array, rhs: Array) -> Wrapping[Array]:
    result, marks = (yield), _either(_marks(lhs), _marks(rhs))
    # An integer can settle the result alone. A float cannot: the other may be NaN.
    if marks is not None and fn in ("and", "or", "mul") and result.dtype.kind in "biu":
        zero = result.dtype.type(0)
        for operand in (lhs, rhs):
            own, settles = _marks(operand), operand == (~zero if fn == "or" else zero)
            marks = marks * ~(settles if own is None else settles & (own == 0))
    return _marked(result, marks)


@wrapper
def select(condition: Array) -> Wrapping[Array]:
    return _chosen_by((yield), condition)


@wrapper
def take(indices: Array) -> Wrapping[Array]:
    return _chosen_by((yield), indices)


@implements("check", "extract_slice")
def slice_that_may_overhang(ctx: Ctx, tile: Array, offsets: Arrays, sizes: Shape, strides: Shape) -> Array:
    part, inside = indexing.sliced(ctx, tile, offsets, sizes, strides)
    if inside is None or inside.all():
        return part
    sources, marks = per_launch(ctx, _Sources), np.zeros(inside.shape, np.int32)
    for row in np.flatnonzero(~inside.reshape(len(inside), -1).all(1)).tolist():
        overhang = tuple(at(offset, (row,)) for offset in offsets)
        marks[row] = sources.mark(_Source(ctx.op, overhang=overhang)) * ~inside[row]
    sources.overhanging = marks
    return part


@wrapper
def extract_slice(ctx: Ctx, offsets: Arrays) -> Wrapping[Array]:
    result, sources = (yield), per_launch(ctx, _Sources)
    overhanging, sources.overhanging = sources.overhanging, None
    return _chosen_by(_marked(result, _marks(result), overhanging), *offsets)


@wrapper
def extract_scalar(offsets: Arrays) -> Wrapping[Array]:
    return _chosen_by((yield), *offsets)


insert_slice = extract_scalar


def _spread(ctx: Ctx, marks: Array | None, axis: int, *, keepdims: bool = False) -> Array | None:
    return None if marks is None else per_launch(ctx, _Sources).through(ctx.op, marks.max(axis, keepdims=keepdims))


def _onward(ctx: Ctx, marks: Array | None, axis: int) -> Array | None:
    return None if marks is None else per_launch(ctx, _Sources).through(ctx.op, np.maximum.accumulate(marks, axis))


@wrapper
def reduce(ctx: Ctx, tile: Array, axis: int) -> Wrapping[Array]:
    return _marked((yield), _spread(ctx, _marks(tile), axis + 1))


@wrapper
def reduce_with(ctx: Ctx, tiles: Arrays, axis: int) -> Wrapping[Arrays]:
    marks = _spread(ctx, _either(*map(_marks, tiles)), axis + 1)
    return tuple(_marked(result, marks) for result in (yield))


@wrapper
def scan(ctx: Ctx, tile: Array, axis: int) -> Wrapping[Array]:
    return _marked((yield), _onward(ctx, _marks(tile), axis + 1))


@wrapper
def scan_with(ctx: Ctx, tiles: Arrays, axis: int) -> Wrapping[Arrays]:
    marks = _onward(ctx, _either(*map(_marks, tiles)), axis + 1)
    return tuple(_marked(result, marks) for result in (yield))


@wrapper
def sort(ctx: Ctx, tile: Array) -> Wrapping[Array]:
    return _marked((yield), _spread(ctx, _marks(tile), -1, keepdims=True))


@wrapper
def histogram(ctx: Ctx, vector: Array) -> Wrapping[Array]:
    return _marked((yield), _spread(ctx, _marks(vector), -1, keepdims=True))


@wrapper
def dot(ctx: Ctx, lhs: Array, rhs: Array, acc: Array | None) -> Wrapping[Array]:
    rows, columns = (_spread(ctx, _marks(side), axis, keepdims=True) for side, axis in ((lhs, -1), (rhs, -2)))
    return _marked((yield), rows, columns, _marks(acc))


@hook
def decide(ctx: Ctx, scalars: Arrays) -> None:
    use = "the range of the loop" if ctx.op.spec is ops.for_loop else "the condition"
    _use(ctx, use, _either(*map(_marks, scalars)))


def _follow_on_chip(access: Access) -> None:
    ctx, memory, sources = access.ctx, _elements(access), per_launch(access.ctx, _Sources)
    for cells in memory.cells(access.buffer, access.lanes(access.offsets)):
        if access.kind is not AccessKind.LOAD:
            marks = _marks(access.values)
            memory[_NAME][cells] = 1 if marks is None else access.lanes(marks) + 1
        elif (found := memory[_NAME][cells] - 1).any():
            found[found == _UNWRITTEN] = sources.mark(_Source(ctx.op, access.buffer.name))
            sources.read_unwritten.append(_in_place(access, found))


def _in_place(access: Access, found: Array) -> Array:
    """The marks of the lanes that reach memory, as those of the whole tile."""
    shape, programs = access.ctx.op.result.shape, len(access.programs)
    marks = np.zeros((programs, *shape), np.int32)
    marks[expand(np.ones((1,), bool) if access.reaching is None else access.reaching, shape, programs)] = found
    return marks


class _Empties:
    """Scans a buffer from `torch.empty` once its loads have cost as much. If all is written, it stays so."""

    def __init__(self, _: Ctx) -> None:
        self._lanes: collections.Counter[int] = collections.Counter()
        self._is_written: dict[int, bool] = {}

    def is_all_written(self, access: Access) -> bool:
        handle, buffer = access.handle, access.buffer
        if handle not in self._is_written:
            self._lanes[handle] += len(access.programs) * access.ctx.op.result.size
            if self._lanes[handle] * _SCANNED_PER_LANE < buffer.stop - buffer.start:
                return False
            starts = range(buffer.start, buffer.stop, _SCANNED_AT_ONCE)
            parts = (attrs.evolve(buffer, start=at, stop=min(at + _SCANNED_AT_ONCE, buffer.stop)) for at in starts)
            self._is_written[handle] = not any(part.unwritten().any() for part in parts)
        return self._is_written[handle]


def _follow_empty(access: Access) -> None:
    """Memory from `torch.empty` shows by its contents whether anything has written it."""
    ctx, buffer = access.ctx, access.buffer
    if per_launch(ctx, _Empties).is_all_written(access):
        return
    if (unwritten := buffer.unwritten(access.lanes(access.offsets))).any():
        sources = per_launch(ctx, _Sources)
        marks = _in_place(access, sources.mark(_Source(ctx.op, buffer.name, buffer.allocated_at)) * unwritten)
        if access.kind is AccessKind.LOAD:
            sources.read_unwritten.append(marks)
        elif ctx.op.spec is not ops.atomic or ctx.op.args["fn"] != "xchg":
            _use(ctx, "the old value of the atomic", marks)


@hook
def access(access: Access) -> None:
    if access.is_on_chip:
        _follow_on_chip(access)
    elif access.buffer.allocated_at and access.kind is not AccessKind.STORE:
        _follow_empty(access)
    for operand, use in _USES.items():
        if (marks := access.marks(operand).get(_NAME)) is not None and not (operand == "values" and access.is_on_chip):
            # A lane whose mask is undefined may be live on the device.
            live = marks if access.mask is None or operand == "mask" else marks * access.mask
            _use(access.ctx, f"{use} of the {access.kind}", live)


def _explain(ctx: Ctx, source: _Source, use: str) -> Diagnostic:
    load, location, notes = source.load.location, ctx.location, []
    if source.overhang:
        used = f"a lane from outside the tile reaches {use} at line {location.line}"
        return attrs.evolve(faults.outside_tile(source.load, source.overhang), details=(used,), related=(location,))
    if source.allocated_at:
        cause = f"line {load.line} reads elements of {source.memory!r} that nothing has written"
        hint = "allocate it with torch.zeros, or mask off what no kernel writes"
        notes.append(f"it comes from {source.allocated_at}: {source.allocated_at.source}")
    elif source.memory:
        cause = f"line {load.line} reads {source.memory} that nothing has written"
        hint = "fill the buffer first, or use only the part that was written"
    elif source.load.spec is not ops.load:
        cause = f"the atomic at line {load.line} gives nothing in the lanes that it masks off"
        hint = "replace those lanes with tl.where, or use the same mask here"
    else:
        cause = f"the load at line {load.line} has a mask and no `other`"
        hint = "give the load an `other`, or replace the masked-off lanes with tl.where"
        notes += [_ZERO_FILL] * (ctx.state.run.launch.settings.toolchain is None)
    details = [f"{cause}: {load.source}", *notes]
    if source.reduction is None:
        return Diagnostic(_NAME, f"an undefined lane reaches {use}", location, hint, None, tuple(details), (load,))
    details.append(f"the result reaches {use} at line {location.line}")
    text = "an undefined lane reaches this reduction"
    return Diagnostic(_NAME, text, source.reduction.location, hint, None, tuple(details), (load, location))
