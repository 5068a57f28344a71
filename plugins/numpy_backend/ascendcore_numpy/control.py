"""Control flow in lockstep. The batch is split only where its programs really diverge."""

import functools

import attrs
import numpy as np

from ascendcore import ops
from ascendcore.backend import Block, faults
from ascendcore.ir import Shape
from ascendcore_numpy.batch import Array, Arrays, Batch, Ctx, at, copied, first_true, hook, on_rows, pick, shared
from ascendcore_numpy.shadows import moved


def _gather(ctx: Ctx, parts: list[tuple[Array, Arrays]]) -> Arrays:
    """The op's results for the whole batch, from those of each group of rows."""
    if len(parts) == 1:
        return parts[0][1]

    def gathered(shape: Shape, *pieces: Array) -> Array:
        whole = np.empty((len(ctx.state), *shape), pieces[0].dtype)
        for (rows, _), piece in zip(parts, pieces, strict=True):
            whole[rows] = piece
        return whole

    gathers = [functools.partial(gathered, result.shape) for result in ctx.op.results]
    columns = zip(gathers, *(values for _, values in parts), strict=True)
    return tuple(moved(gather(*pieces), gather, *pieces) for gather, *pieces in columns)


def _announce(ctx: Ctx, *scalars: Array, rows: Array | slice = slice(None)) -> None:
    if announce := ctx.walker.listeners.get("decide"):
        announce(ctx=attrs.evolve(ctx, state=Batch(ctx.state.run, ctx.state.programs[rows])), scalars=scalars)


@hook
def branch(ctx: Ctx, condition: Array, then: Block, otherwise: Block) -> Arrays:
    _announce(ctx, condition)
    if (choice := shared(condition)) is not None:
        return (then if choice else otherwise)()
    sides = ((then, np.flatnonzero(condition)), (otherwise, np.flatnonzero(~condition)))
    return _gather(ctx, [(rows, on_rows(side, ctx.state, rows)()) for side, rows in sides])


class _Loop:
    """The programs that are still in a loop, and the results of those that have left it."""

    def __init__(self, ctx: Ctx, carried: Arrays, body: Block) -> None:
        self._ctx = ctx
        self._left: list[tuple[Array, Arrays]] = []
        self.rows = np.arange(len(ctx.state))
        params = ops.carried_params(body.region)
        private = ctx.state.run.private
        self.carried = tuple(copied(a) if param in private else a for a, param in zip(carried, params, strict=True))

    def advance(self, body: Block, *index: Array) -> None:
        if core := self._ctx.state.run.core:  # Ctrl-C does not reach its thread
            core.stop_if_cancelled()
        self.carried = body(*index, *self.carried)

    def keep(self, staying: Array) -> None:
        self._left.append((self.rows[~staying], tuple(pick(array, ~staying) for array in self.carried)))
        self.rows = self.rows[staying]
        # What stays is copied, since a private array that is one for all programs may be overwritten.
        self.carried = tuple(pick(copied(array) if len(array) == 1 else array, staying) for array in self.carried)

    def narrowed(self, block: Block) -> Block:
        return on_rows(block, self._ctx.state, self.rows)

    def results(self) -> Arrays:
        return _gather(self._ctx, [*self._left, (self.rows, self.carried)])


def _trips(start: Array, stop: Array, step: Array) -> Array:
    rises = step > 0
    low, high = np.where(rises, start, stop), np.where(rises, stop, start)
    stride = np.where(rises, step.astype(np.uint64), -step.astype(np.uint64))
    counts = (high.astype(np.uint64) - low.astype(np.uint64) - 1) // stride + 1
    return np.where((low < high) & (step != 0), counts, 0)


@hook
def for_loop(ctx: Ctx, start: Array, stop: Array, step: Array, carried: Arrays, body: Block) -> Arrays:
    _announce(ctx, start, stop, step)
    loop, trips = _Loop(ctx, carried, body), _trips(start, stop, step)
    index, done, trip = start, 0, body
    while True:
        fewest = int(trips.min())
        for _ in range(fewest - done):
            loop.advance(trip, index)
            index = moved(index + step, lambda marks: marks, index)
        staying = trips > fewest
        if not staying.any():
            return loop.results()
        loop.keep(staying)
        index, step, trips = (pick(array, staying) for array in (index, step, trips))
        done, trip = fewest, loop.narrowed(body)


@hook
def while_loop(ctx: Ctx, carried: Arrays, condition: Block, body: Block) -> Arrays:
    loop, test, trip = _Loop(ctx, carried, body), condition, body
    while True:
        staying = test(*loop.carried)[0]
        _announce(ctx, staying, rows=loop.rows)
        if not staying.any():
            return loop.results()
        if not staying.all():
            loop.keep(staying)
            test, trip = loop.narrowed(condition), loop.narrowed(body)
        loop.advance(trip)


@hook
def check(ctx: Ctx, condition: Array, values: Arrays) -> None:
    if not condition.all():
        lane = first_true(~condition)
        ctx.state.report(faults.failed_check(ctx.op, [at(value, lane) for value in values]), lane[0])
