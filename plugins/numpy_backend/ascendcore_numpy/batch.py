"""The programs that run together, and the arrays that hold their values.

A value is an array with one axis more than its tile: the programs come first. Any axis may have extent 1 in
place of its full extent, when the value is the same all along it. No array is changed once it is a value,
except by its one reader when nothing else can see it.
"""

from collections.abc import Callable, Generator
from typing import Any, TypeAlias, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from ascendcore.backend import Block, Buffer, Context, Core, Launch, implements
from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import DType, Shape, TileType, Value
from ascendcore_numpy.shadows import along_with_shadows

T = TypeVar("T")

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = tuple[Array, ...]
Wrapping: TypeAlias = Generator[None, T, T]
"""What a hook wrapper is."""

hook = implements("numpy")


@attrs.frozen
class BoundBuffer:
    buffer: Buffer
    stable: bool
    """The kernel leaves it alone, so a load may be a view of it."""
    storage: Array


@attrs.frozen
class Run:
    """What stays the same when a batch is split."""

    launch: Launch
    stable: list[bool]
    memories: dict[tuple[int, DType | None], BoundBuffer]
    """By handle and element type. On-chip buffers have negative handles, and stand under None as allocated."""
    private: frozenset[Value]
    """The values whose arrays their reader may overwrite."""
    launch_notes: dict[object, Any]
    batch_notes: dict[object, Any]
    core: Core | None = None
    """In a kernel whose cores wait for each other, a batch is one core of one program."""

    def memory(self, handle: int, element: DType) -> BoundBuffer:
        if (handle, element) not in self.memories:
            is_argument = handle >= 0
            whole = self.launch.buffers[handle] if is_argument else self.memories[handle, None].buffer
            buffer = whole.retyped(element)
            self.memories[handle, element] = BoundBuffer(buffer, is_argument and self.stable[handle], buffer.storage())
        return self.memories[handle, element]


@attrs.frozen
class Batch:
    run: Run
    programs: Array
    """The number of each program in the launch."""
    block: Shape = ()
    """In the code for one element of a tensor, a scalar has these axes too: it holds a block of elements."""

    def __len__(self) -> int:
        return len(self.programs)

    def report(self, diagnostic: Diagnostic, row: int) -> None:
        self.run.launch.report(diagnostic, int(self.programs[row]))


Ctx: TypeAlias = Context[Batch]


def per_launch(ctx: Ctx, make: Callable[[Ctx], T]) -> T:
    """A plugin's state for this launch: what `make` gave when it was first asked for."""
    return _noted(ctx.state.run.launch_notes, ctx, make)


def per_batch(ctx: Ctx, make: Callable[[Ctx], T]) -> T:
    """Like `per_launch`, for as long as this batch's on-chip memory lives. The cores of a program share it."""
    return _noted(ctx.state.run.batch_notes, ctx, make)


def _noted(notes: dict[object, Any], ctx: Ctx, make: Callable[[Ctx], T]) -> T:
    if make not in notes:
        notes[make] = make(ctx)
    noted: T = notes[make]
    return noted


def mismatch(ctx: Ctx, given: object, wanted: TileType) -> str | None:
    """What `given` is, unless it is a value of the type `wanted`."""
    if not isinstance(given, np.ndarray):
        return f"a {type(given).__name__}, not an array"
    if given.dtype != wanted.dtype.numpy:
        return f"an array of {given.dtype}"
    shape = len(ctx.state), *ctx.state.block, *wanted.shape
    if given.ndim != len(shape) or any(have not in (1, want) for have, want in zip(given.shape, shape, strict=True)):
        return f"an array of shape {list(given.shape)}, whose first axis must be the programs"
    return None


def is_dead(ctx: Ctx, operand: Value) -> bool:
    """Whether the op may write its result over `operand`."""
    return operand in ctx.state.run.private and not ctx.walker.is_watched


def accessed(ctx: Ctx, handle: int) -> BoundBuffer:
    """The memory behind one handle of the op's `buffer`."""
    return ctx.state.run.memory(handle, ctx.op.args["buffer"].dtype.pointee)


def pick(array: Array, rows: Array | slice) -> Array:
    """The value for some of the programs."""
    return along_with_shadows(lambda each: each if len(each) == 1 else each[rows], array)


def copied(array: Array) -> Array:
    return along_with_shadows(np.copy, array)


def on_rows(block: Block, batch: Batch, rows: Array) -> Block:
    """`block` for some of the programs."""
    return block.rebound(Batch(batch.run, batch.programs[rows]), lambda array: pick(array, rows))


def expand(array: Array, shape: Shape, programs: int | None = None) -> Array:
    """`array` at its tile's full shape, and for that many programs if they are given."""
    full = (len(array) if programs is None else programs, *shape)
    return array if array.shape == full else np.broadcast_to(array, full)


def selector(live: Array | None, shape: Shape, programs: int) -> Callable[[Array], Array]:
    """Gives the elements of a value in the `live` lanes, flat. It looks only inside the box that holds them."""
    if live is None:
        return lambda array: expand(array, shape, programs).ravel()
    box = tuple(_span(live, axis) for axis in range(live.ndim))
    if live[box].all():
        return lambda array: expand(array, shape, programs)[box].ravel()
    chosen = expand(live, shape, programs)[box]
    return lambda array: expand(array, shape, programs)[box][chosen]


def _span(live: Array, axis: int) -> slice:
    if live.shape[axis] == 1:
        return slice(None)
    found = np.flatnonzero(live.any(tuple(other for other in range(live.ndim) if other != axis)))
    return slice(found[0], found[-1] + 1) if len(found) else slice(0)


def shared(array: Array) -> Any:
    """The Python value of a scalar that is the same in every program, or else None."""
    return array.item(0) if len(array) == 1 or (array == array[0]).all() else None


def first_true(mask: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))


def at(array: Array, lane: tuple[int, ...]) -> Any:
    """The Python value in one lane of one program."""
    return array.item(*(min(position, extent - 1) for position, extent in zip(lane, array.shape, strict=True)))
