"""The constraints of PyAsc's instructions that change no result here, and would on the device."""

import collections
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import DType, Op, dtypes
from ascendcore.ir.dtypes import Space
from ascendcore.ops import instructions
from ascendcore.ops.instructions import BLOCK_BYTES, MAX_BYTES, Form, LocalView, element, lanes_in_repeat, view_of
from ascendcore_numpy.batch import Array, Ctx, Wrapping, expand, per_launch
from ascendcore_numpy.check import hook, wrapper
from ascendcore_numpy.check.order import Order
from ascendcore_numpy.events import Access

_CACHE_LINE = 64
_TENSORS_AT_ONCE = 8
_SELECT_SCRATCH = 8 << 10
_IN_PLACE = ("round", "trunc")
_ACCUMULATING = ("add", "sub", "mul", "max", "min", "add_relu", "sub_relu")


class _Walk(NamedTuple):
    """How a vector instruction goes through one operand."""

    size: int
    address: int
    block_stride: int
    repeat_stride: int

    def addresses(self, repeats: Array, lanes: Array) -> Array:
        blocks, inner = np.divmod(lanes * self.size, BLOCK_BYTES)
        found: Array = self.address + (repeats * self.repeat_stride + blocks * self.block_stride) * BLOCK_BYTES + inner
        return found


def _live_lanes(form: Form, lanes: Sequence[int], width: int) -> tuple[Array, ...]:
    """The repeat and the lane of each."""
    if form is Form.COUNT or form.is_counter:
        return np.divmod(np.arange(min(lanes[0], MAX_BYTES)), width)
    bits = (1 << min(max(lanes[0], 0), width)) - 1 if form is Form.LENGTH else lanes[0] | lanes[1] << 64
    return np.nonzero(np.tile([bits >> lane & 1 for lane in range(width)], (min(max(lanes[-1], 0), 255), 1)))


@functools.lru_cache(4096)
def _overlap(form: Form, lanes: tuple[int, ...], width: int, dst: _Walk, src: _Walk) -> str | None:
    """What is wrong with how the two overlap."""
    repeats, live = _live_lanes(form, lanes, width)
    written, read = dst.addresses(repeats, live), src.addresses(repeats, live)
    if not len(live) or written.max() + dst.size <= read.min() or read.max() + src.size <= written.min():
        return None
    unit = max(dst.size, src.size)
    cells, first = np.unique(written // unit, return_index=True)
    places = np.minimum(np.searchsorted(cells, read // unit), len(cells) - 1)
    is_shared, writer = cells[places] == read // unit, first[places]
    if len(late := np.flatnonzero(is_shared & (repeats[writer] < repeats))):
        return f"repeat {repeats[late[0]]} reads from {{}} what repeat {repeats[writer[late[0]]]} writes to dst"
    is_shifted = is_shared & (repeats[writer] == repeats) & (written != read)
    if form is not Form.COUNT and dst.size >= src.size and is_shifted.any():
        return f"in repeat {repeats[is_shifted][0]}, dst and {{}} overlap in part"
    return None


def _rows(numbers: Sequence[Array]) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each different choice of some scalars, with a row of the batch that has it."""
    height = max(map(len, numbers))
    columns = (expand(each, (), height).tolist() for each in numbers)
    return ((row, choice) for choice, row in {each: k for k, each in enumerate(zip(*columns, strict=True))}.items())


def _may_accumulate(fn: str, dtype: DType, dst: _Walk, src1: _Walk) -> bool:
    is_one = dst.address == src1.address and 0 in (dst.repeat_stride, src1.repeat_stride)
    return is_one and fn in _ACCUMULATING and dtype is not dtypes.int16


def _placed(ctx: Ctx, **tensors: Sequence[Array]) -> tuple[list[DType], list[Array]]:
    """The type and the address of each of the op's tensors that is given."""
    views = [(element(ctx.op.args[name]), LocalView(*each)) for name, each in tensors.items() if each]
    return [dtype for dtype, _ in views], [(view.origin + view.offset) * dtype.size for dtype, view in views]


def _check_lanes(
    ctx: Ctx, fn: str, form: Form, lanes: Sequence[Array], strides: Sequence[Array], **tensors: Sequence[Array]
) -> None:
    types, starts = _placed(ctx, **tensors)
    width, count = lanes_in_repeat(*types), len(types)
    dense = (*[1] * count, *(width * dtype.size // BLOCK_BYTES for dtype in types))
    for row, numbers in _rows([*lanes, *starts, *strides]):
        chosen, places = numbers[: len(lanes)], numbers[len(lanes) :] + dense * (not strides)
        target, *sources = (_Walk(dtype.size, *places[k::count]) for k, dtype in enumerate(types))
        for name, source in zip(("src0", "src1") if count == 3 else ("src",), sources, strict=False):
            if name == "src1" and _may_accumulate(fn, types[0], target, source):
                continue
            if text := _overlap(form, chosen, width, target, source):
                hint = "give dst bytes of its own, or the same address and strides as the source"
                ctx.state.report(Diagnostic("bad-operand", text.format(name), ctx.location, hint), row)
                return


@wrapper
def vector(
    ctx: Ctx, fn: str, dst: Sequence[Array], src0: Sequence[Array], src1: Sequence[Array], form: Form,
    lanes: Sequence[Array], strides: Sequence[Array],
) -> Wrapping[None]:  # fmt: skip
    yield
    if src0 and not (fn == "copy" and form.is_counter):
        _check_lanes(ctx, fn, form, lanes, strides, dst=dst, src0=src0, src1=src1)


def _check_apart(ctx: Ctx, fn: str, count: Array, **tensors: Sequence[Array]) -> None:
    """A routine is many instructions, and may write dst before it has done with its sources."""
    types, starts = _placed(ctx, **tensors)
    for row, (elements, *addresses) in _rows([count, *starts]):
        (start, end), *sources = ((at, at + elements * each.size) for at, each in zip(addresses, types, strict=True))
        if any(max(start, low) < min(end, high) for low, high in sources):
            text, hint = f"dst overlaps a source, which adv.{fn} does not allow", "give dst bytes of its own"
            ctx.state.report(Diagnostic("bad-operand", text, ctx.location, hint), row)
            return


@wrapper
def math_function(
    ctx: Ctx, fn: str, dst: Sequence[Array], src0: Sequence[Array], src1: Sequence[Array], count: Array
) -> Wrapping[None]:
    yield
    if fn not in _IN_PLACE:
        _check_apart(ctx, fn, count, dst=dst, src0=src0, src1=src1)


@wrapper
def scaled_add(ctx: Ctx, dst: Sequence[Array], src: Sequence[Array], count: Array) -> Wrapping[None]:
    yield
    _check_apart(ctx, "axpy", count, dst=dst, src=src)


@attrs.define
class _Holdings:
    """What a core has taken of its memories."""

    tensors: dict[str, Array] = attrs.Factory(lambda: collections.defaultdict(lambda: np.zeros(1, np.int64)))
    """At each position, for each program."""
    bytes: dict[str, int] = attrs.Factory(lambda: collections.defaultdict(int))
    """Of the unified buffer: by the pipe or by address from its start, and automatically from its end."""


def _all_holdings(_: Ctx) -> dict[int | None, _Holdings]:
    return collections.defaultdict(_Holdings)


def _holdings(ctx: Ctx) -> _Holdings:
    core = ctx.state.run.core
    return per_launch(ctx, _all_holdings)[core.index if core else None]


def _count_tensors(ctx: Ctx, positions: tuple[str, ...], change: int) -> Array:
    counts = _holdings(ctx).tensors
    held = counts[positions[-1]] = np.array(expand(counts[positions[-1]], (), ctx.state.run.launch.programs))
    held[ctx.state.programs] += change
    return held[ctx.state.programs]


@wrapper
def alloc_tensor(ctx: Ctx, positions: tuple[str, ...]) -> Wrapping[object]:
    result = yield
    for row in np.flatnonzero(_count_tensors(ctx, positions, 1) > _TENSORS_AT_ONCE)[:1].tolist():
        text = f"the queues at {positions[-1]} can hand out {_TENSORS_AT_ONCE} tensors at once, and this is one more"
        hint = "free a tensor first, or take several as views of one buffer"
        ctx.state.report(Diagnostic("bad-operand", text, ctx.location, hint), row)
    return result


@wrapper
def free_tensor(ctx: Ctx, positions: tuple[str, ...]) -> Wrapping[object]:
    _count_tensors(ctx, positions, -1)
    return (yield)


@wrapper
def pipe_reset(ctx: Ctx) -> Wrapping[object]:
    for counts in _holdings(ctx).tensors.values():
        counts[ctx.state.programs] = 0
    _holdings(ctx).bytes["start"] = 0
    return (yield)


def _take(ctx: Ctx, space: Space, side: str, amounts: Array) -> None:
    if space.name == "UB":
        taken = _holdings(ctx).bytes
        taken[side] = max(taken[side], int(amounts.max()))


@wrapper
def init_buffer(ctx: Ctx, space: Space) -> Wrapping[Sequence[Array]]:
    result = yield
    _take(ctx, space, "start", result[0])
    return result


@wrapper
def local_tensor(ctx: Ctx, dtype: DType, address: Array, size: Array, space: Space) -> Wrapping[object]:
    if ctx.op.origin.spec is instructions.auto_tensor:
        _take(ctx, space, "end", space.size - address)
    else:
        _take(ctx, space, "start", address + size * dtype.size)
    return (yield)


@wrapper
def vector_select(
    ctx: Ctx, dst: Sequence[Array], src0: Sequence[Array], src1: Sequence[Array], reuses_bits: bool, form: Form,
    lanes: Sequence[Array], strides: Sequence[Array],
) -> Wrapping[None]:  # fmt: skip
    free = view_of(ctx.op.args["dst"])[1].size - sum(_holdings(ctx).bytes.values())
    if not reuses_bits and free < _SELECT_SCRATCH:
        text = f"in this mode select needs the last {_SELECT_SCRATCH} bytes of the unified buffer, and {free} are free"
        ctx.state.report(Diagnostic("ub-overflow", text, ctx.location, "use smaller tiles"), 0)
    yield
    used = [stride for k, stride in enumerate(strides) if src1 or k % 3 != 2]
    _check_lanes(ctx, "select", form, lanes, used, dst=dst, src0=src0, src1=src1)


def _lines(_: Ctx) -> dict[tuple[int, int], tuple[int, int, Op]]:
    """For each cache line of each storage, the actor that last set an element of it, the time, and the op."""
    return {}


@hook
def access(access: Access) -> None:
    """A scalar store goes through the core's data cache, which writes whole lines back."""
    ctx, buffer = access.ctx, access.buffer
    if access.is_on_chip or ctx.op.origin.spec is not instructions.set_value:
        return
    order, lines = per_launch(ctx, Order), per_launch(ctx, _lines)
    actors, offsets = access.lanes(np.asarray(order.actor(access.programs, access.core))), access.lanes(access.offsets)
    for actor, offset in zip(actors.tolist(), offsets.tolist(), strict=True):
        line = buffer.bytes.start, (offset - buffer.start) * buffer.dtype.size // _CACHE_LINE
        other, time, op = lines.get(line, (actor, 0, ctx.op))
        lines[line] = actor, order.history.time, ctx.op
        if other != actor and not order.history.is_ordered(other, time, actor):
            text = (
                f"this sets element {offset} of {buffer.name!r}, and another core sets one in the same cache line "
                f"at line {op.location.line}, so one of the two may be lost"
            )
            hint = f"keep the cores' elements {_CACHE_LINE} bytes apart, or write them with data_copy_pad"
            race = Diagnostic("race", text, ctx.location, hint, related=(op.location,))
            ctx.state.run.launch.report(race, actor // len(order.cores))
            return
