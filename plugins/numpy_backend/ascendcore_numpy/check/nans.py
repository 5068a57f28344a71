"""`nan-origin`: a NaN is stored, and this line made it or loaded it.

A mark stands for one lane of one run of an op. Earlier runs have greater marks, so the greatest is the first cause.
A NaN that the kernel spells out as a constant has no mark, since it is meant.
"""

import bisect
import functools
import math
from collections.abc import Callable, Iterable, Iterator

import attrs
import numpy as np

from ascendcore import ops
from ascendcore.backend import Buffer
from ascendcore.diagnostics import Diagnostic, Location
from ascendcore.ir import Op, Shape, dtypes
from ascendcore_numpy.batch import Array, Arrays, Ctx, Wrapping, accessed, at, expand, per_launch
from ascendcore_numpy.check import hook, wrapper, writers
from ascendcore_numpy.check.elements import element_state
from ascendcore_numpy.events import Access, AccessKind
from ascendcore_numpy.layouts import Layout
from ascendcore_numpy.shadows import shadowed, shadows

_NAME = "nan-origin"
_FIRST_MARK = 1 << 62
_SIGN_OF_16_BITS = 1 << 15
_OPERAND_BYTES_KEPT = 64 << 20
_elements = element_state(np.int64)

_INFINITIES = "keep infinities of both signs out of one sum"
_OVERFLOWED = "find what overflowed before this: subtract the maximum before exp, and sum in float32"
_HINTS = {
    "div": "replace a divisor of 0, or add a small number to it",
    "mul": "select in place of multiplying by a mask: 0 times infinity is NaN",
    "dot": "set masked-off lanes to 0 before the product: 0 times infinity is NaN",
    "sub": "replace an infinite maximum by 0 before subtracting it, and guard the sum that follows",
    "add": _INFINITIES,
}
_SPELLINGS = {"add": "{} + {}", "sub": "{} - {}", "mul": "{} * {}", "div": "{} / {}", "rem": "{} % {}"}

_Spread = Callable[[Array], Array]
"""Takes marks or flags of an operand to the lanes of the result that they affect."""


@attrs.frozen
class _Cause:
    """One run of an op that gave NaNs."""

    op: Op
    shape: Shape
    """Of its result, with the programs first."""
    operands: Arrays = ()
    """Of an elementwise op. For a load, the handles and the offsets."""
    argument: str | None = None
    """The scalar argument that is the NaN. The op then means nothing."""


class _Causes:
    def __init__(self, _: Ctx) -> None:
        self._causes: list[_Cause] = []
        self._starts = [0]
        self._bytes = 0
        self.told: set[Op | str] = set()
        self.stored_to: set[int] = set()
        """The handles of the buffers that have been given a NaN."""

    def marks(self, cause: _Cause, fresh: Array) -> Array:
        operands = tuple(_shrunk(operand, fresh) for operand in cause.operands)
        self._bytes += sum(operand.nbytes for operand in operands if operand.size > 1)
        is_kept = self._bytes <= _OPERAND_BYTES_KEPT or all(operand.size == 1 for operand in operands)
        self._causes.append(attrs.evolve(cause, operands=operands if is_kept else ()))
        first = _FIRST_MARK - self._starts[-1]
        self._starts.append(self._starts[-1] + fresh.size)
        marks: Array = np.arange(first, first - fresh.size, -1).reshape(fresh.shape) * fresh
        return marks

    def find(self, mark: int) -> tuple[_Cause, tuple[int, ...]]:
        """With the lane, whose first entry is the row of the batch."""
        index = bisect.bisect(self._starts, number := _FIRST_MARK - mark) - 1
        cause = self._causes[index]
        return cause, tuple(map(int, np.unravel_index(number - self._starts[index], cause.shape)))


def _shrunk(operand: Array, lanes: Array) -> Array:
    """One value, if the operand has only that in these lanes. Harmless NaNs are mostly so, and then take no memory."""
    values = np.broadcast_to(operand, lanes.shape)[lanes]
    return values[:1].reshape((1,) * lanes.ndim).copy() if (values == values[0]).all() else operand


def _marks(array: Array | None) -> Array | None:
    return shadows(array).get(_NAME)


def has_any(array: Array) -> bool:
    if array.dtype.kind in "biu":
        return False
    if array.dtype.char in "fd":
        return math.isnan(array.item() if array.size == 1 else array.max())
    if array.itemsize == 2:  # NumPy has no fast arithmetic for these. A NaN's bits are above those of an infinity.
        infinity = np.array(np.inf, array.dtype).view(np.int16).item()
        return bool(array.view(np.int16).max() > infinity or array.view(np.uint16).max() > infinity | _SIGN_OF_16_BITS)
    return bool(np.isnan(array).any())


def _nans(array: Array) -> Array | None:
    """None if there are none."""
    return np.isnan(array) if has_any(array) else None


def _earliest(marks: Iterable[Array | None]) -> Array | None:
    found = [each for each in marks if each is not None]
    return functools.reduce(np.maximum, found) if found else None


@hook
def start(ctx: Ctx, arguments: list[Array]) -> None:
    source = ctx.walker.source
    for k, param in enumerate(source.body.params):
        if param.dtype.is_float and (nans := _nans(arguments[k])) is not None:
            cause = _Cause(ctx.op, nans.shape, argument=source.names.get(param, ""))
            arguments[k] = shadowed(arguments[k], {_NAME: per_launch(ctx, _Causes).marks(cause, nans)})


def _traced(ctx: Ctx, result: Array, inputs: Iterable[tuple[Array, _Spread]], shown: Arrays = ()) -> Array:
    """`result`, with each NaN marked: as the NaN that it came from, or else as made here."""
    if (nans := _nans(result)) is None:
        return result
    inherited, passed_on = [], np.zeros((1,) * result.ndim, bool)
    for operand, spread in inputs:
        if (found := _nans(operand)) is not None:
            passed_on = passed_on | spread(found)
            inherited += [] if (own := _marks(operand)) is None else [spread(own * found)]
    marks, causes = _earliest(inherited), per_launch(ctx, _Causes)
    if (made := nans & ~passed_on).any():
        marks = _earliest([marks, causes.marks(_Cause(ctx.op, made.shape, shown), made)])
    return shadowed(result, {_NAME: None if marks is None else marks * nans})


def _lanewise(ctx: Ctx, result: Array, *operands: Array) -> Array:
    if not ctx.op.result.dtype.is_float:  # the bits of a NaN, on their way back to a float
        marks = _earliest(map(_marks, operands))
        return result if marks is None else shadowed(result, {_NAME: marks})
    return _traced(ctx, result, ((operand, np.asarray) for operand in operands), operands)


@wrapper
def unary(ctx: Ctx, tile: Array) -> Wrapping[Array]:
    return _lanewise(ctx, (yield), tile)


erfinv = lgamma = gamma = erfc = bessel_i0 = unary


@wrapper
def binary(ctx: Ctx, lhs: Array, rhs: Array) -> Wrapping[Array]:
    return _lanewise(ctx, (yield), lhs, rhs)


@wrapper
def cast(ctx: Ctx, tile: Array) -> Wrapping[Array]:
    result, dtype = (yield), ctx.op.result.dtype
    if dtype is dtypes.float8_e4m3fn:  # it has no infinity to overflow to
        return _lanewise(ctx, result, tile)
    marks = _marks(tile)
    return result if marks is None or not dtype.is_float else shadowed(result, {_NAME: marks})


@wrapper
def bitcast(tile: Array) -> Wrapping[Array]:
    result, marks = (yield), _marks(tile)
    return result if marks is None else shadowed(result, {_NAME: marks})


@wrapper
def reduce(ctx: Ctx, tile: Array, axis: int) -> Wrapping[Array]:
    return _traced(ctx, (yield), [(tile, lambda lanes: lanes.max(axis + 1))])


@wrapper
def reduce_with(ctx: Ctx, tiles: Arrays, axis: int) -> Wrapping[Arrays]:
    inputs = [(tile, lambda lanes: lanes.max(axis + 1)) for tile in tiles]
    return tuple(_traced(ctx, result, inputs) for result in (yield))


@wrapper
def scan(ctx: Ctx, tile: Array, axis: int) -> Wrapping[Array]:
    return _traced(ctx, (yield), [(tile, lambda lanes: np.maximum.accumulate(lanes, axis + 1))])


@wrapper
def scan_with(ctx: Ctx, tiles: Arrays, axis: int) -> Wrapping[Arrays]:
    inputs = [(tile, lambda lanes: np.maximum.accumulate(lanes, axis + 1)) for tile in tiles]
    return tuple(_traced(ctx, result, inputs) for result in (yield))


def _along(axis: int) -> _Spread:
    return lambda lanes: lanes.max(axis, keepdims=True)


@wrapper
def sort(ctx: Ctx, tile: Array) -> Wrapping[Array]:
    return _traced(ctx, (yield), [(tile, _along(-1))])


@wrapper
def dot(ctx: Ctx, lhs: Array, rhs: Array, acc: Array | None) -> Wrapping[Array]:
    summand = [] if acc is None else [(acc, np.asarray)]
    return _traced(ctx, (yield), [(lhs, _along(-1)), (rhs, _along(-2)), *summand])


def _is_inside_the_kernel(access: Access) -> bool:
    """A NaN in such memory may yet be dropped."""
    return access.is_on_chip or access.buffer.is_temporary


def _accesses(ctx: Ctx, handles: Array, offsets: Array, lanes: Array) -> Iterator[Access]:
    for handle in np.unique(handles).tolist():
        buffer = accessed(ctx, handle).buffer
        yield Access(ctx, AccessKind.LOAD, buffer, handle, offsets, lanes & (handles == handle), None)


@wrapper
def load(ctx: Ctx, buffer: Array, offsets: Array, mask: Array | None, other: Array | None) -> Wrapping[Array]:
    if (nans := _nans(result := (yield))) is None:
        return result
    shape, programs = ctx.op.result.shape, len(ctx.state)
    handles = buffer.reshape(*buffer.shape, *(1,) * (offsets.ndim - buffer.ndim))
    marks = np.zeros((programs, *shape), np.int64)
    if mask is not None and (padding := _marks(other)) is not None:
        marks += padding * ~mask
    for access in _accesses(ctx, handles, offsets, expand(nans if mask is None else nans & mask, shape, programs)):
        lanes = np.ones(marks.shape, bool) if access.reaching is None else access.reaching
        if not lanes.any():
            continue
        if not _is_inside_the_kernel(access):
            access.flag("nan", access.lanes(offsets))
            marks += per_launch(ctx, _Causes).marks(_Cause(ctx.op, marks.shape, (handles, offsets)), lanes)
        elif _NAME in (memory := _elements(access)):
            cells = next(memory.cells(access.buffer, access.lanes(offsets)))
            marks[lanes] = memory[_NAME][cells]
    return shadowed(result, {_NAME: marks})


@hook
def access(access: Access) -> None:
    if access.kind is AccessKind.LOAD or access.values is None:
        return
    marks = _marks(access.values)
    if _is_inside_the_kernel(access):
        memory = _elements(access)
        if marks is not None or _NAME in memory:
            for cells in memory.cells(access.buffer, access.lanes(access.offsets)):
                kept = memory[_NAME][cells] if access.kind is AccessKind.ATOMIC else 0
                memory[_NAME][cells] = kept if marks is None else np.maximum(kept, access.lanes(marks))
        return
    is_flagging = "flagged" in access.ctx.walker.listeners
    if (marks is None and not is_flagging) or (nans := _nans(access.values)) is None:
        return
    access.flag("nan", access.lanes(access.offsets)[access.lanes(nans)])
    if marks is not None and (stored := access.lanes(marks * nans)).any():
        per_launch(access.ctx, _Causes).stored_to.add(access.handle)
        _report(access, stored)


@wrapper
def atomic(ctx: Ctx, buffer: Array, offsets: Array, tile: Array, mask: Array | None) -> Wrapping[Array]:
    """Its result is in memory, where no mark follows it."""
    if not ctx.op.result.dtype.is_float:
        return (yield)
    handles = buffer.reshape(*buffer.shape, *(1,) * (offsets.ndim - buffer.ndim))
    live = np.ones((1,) * offsets.ndim, bool) if mask is None else np.asarray(mask)
    updates = [
        (each, each.held()) for each in _accesses(ctx, handles, offsets, live) if not _is_inside_the_kernel(each)
    ]
    result = yield
    for access, old in updates:
        if len(old) and (nans := _nans(access.held())) is not None:
            _judge_update(access, nans, np.isnan(old), np.isnan(access.lanes(tile)))
    return result


def _judge_update(access: Access, nans: Array, was_nan: Array, brings_nan: Array) -> None:
    """The arrays are flat, over the lanes that reach memory. A NaN that a lane brings has been reported."""
    ctx, causes, places = access.ctx, per_launch(access.ctx, _Causes), access.lanes(access.offsets)
    access.flag("nan", places[nans])
    is_echo = was_nan if access.handle in causes.stored_to else False
    unexplained = np.flatnonzero(nans & ~(np.isin(places, places[brings_nan]) | is_echo))
    causes.stored_to.add(access.handle)
    if len(unexplained) and ctx.op not in causes.told:
        causes.told.add(ctx.op)
        first = unexplained[0]
        element = _element(ctx, access.handle, access.buffer, places.item(first))
        text, hint = f"this atomic makes a NaN in {element}, from infinities of both signs", _OVERFLOWED
        if was_nan[first]:
            text, hint = f"this atomic finds a NaN in {element}, and keeps it", "fill that tensor before the launch"
        ctx.state.run.launch.report(Diagnostic(_NAME, text, access.location, hint), _program(access, int(first)))


def _program(access: Access, lane: int) -> int:
    """Of one of the lanes that reach memory."""
    return int(access.lanes(access.programs.reshape(-1, *(1,) * (access.offsets.ndim - 1))).item(lane))


def _report(access: Access, stored: Array) -> None:
    """`stored` has the mark of each lane that reaches memory."""
    causes, first = per_launch(access.ctx, _Causes), int(stored.argmax())
    cause, lane = causes.find(stored.item(first))
    if (key := cause.argument or cause.op) in causes.told:
        return
    causes.told.add(key)
    location = access.ctx.walker.source.location if cause.argument else cause.op.location
    where = _line(access.location, location)
    element = _element(access.ctx, access.handle, access.buffer, access.lanes(access.offsets).item(first))
    text, hint, *details = _describe(access.ctx, cause, lane)
    details.append(f"{where} stores it to {element}: {access.location.source}")
    finding = Diagnostic(_NAME, text, location, hint, None, tuple(details), (access.location,))
    access.ctx.state.run.launch.report(finding, _program(access, first))


def _element(ctx: Ctx, handle: int, seen_as: Buffer, offset: int) -> str:
    return Layout.of(ctx.state.run.launch.buffers[handle]).name_of(offset, seen_as)


def _line(location: Location, seen_from: Location) -> str:
    return f"line {location.line}" if location.file == seen_from.file else str(location)


def _describe(ctx: Ctx, cause: _Cause, lane: tuple[int, ...]) -> tuple[str, ...]:
    """The message, the hint, and any details."""
    op, values = cause.op, [at(operand, lane) for operand in cause.operands]
    place = f" in lane {list(lane[1:])}" if len(lane) > 1 else ""
    if cause.argument is not None:
        return f"the argument {cause.argument!r} is a NaN", "look at how the host computes it"
    if op.spec is ops.load:
        hint = "look at what filled that tensor, or mask those elements off"
        if not values:
            return f"this loads a NaN{place}", hint
        buffer = ctx.state.run.memory(values[0], op.result.dtype).buffer
        return (
            f"this loads a NaN from {_element(ctx, values[0], buffer, values[1])}",
            hint,
            *writers.history(buffer, values[1]),
        )
    name = op.args["fn"] if op.spec in (ops.unary, ops.binary, ops.reduce, ops.scan) else op.name
    hint = _HINTS.get(name, f"clamp the operand to the range where {name} is defined")
    if op.spec is ops.dot:
        return f"this product makes a NaN{place}, from an infinity times 0 or from infinities of both signs", hint
    if op.spec in (ops.reduce, ops.scan, ops.reduce_with, ops.scan_with):
        return f"this {op.name.removesuffix('_with')} makes a NaN{place}, from lanes that held none", _INFINITIES
    if name in ("div", "sub") and math.inf in values:
        hint = _OVERFLOWED
    shown = [f"{float(value):g}" for value in values]
    formula = (
        _SPELLINGS[name].format(*shown) if shown and name in _SPELLINGS else f"{name}({', '.join(shown) or '...'})"
    )
    return f"this makes a NaN{place}: {formula}", hint
