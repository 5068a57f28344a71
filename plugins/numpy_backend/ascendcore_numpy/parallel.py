"""The trips of a parallel loop run in lockstep, each as a row of the batch."""

import numpy as np

from ascendcore.backend import Block
from ascendcore_numpy.batch import Array, Ctx, at, hook, on_rows


@hook
def parallel_loop(ctx: Ctx, start: Array, stop: Array, step: Array, slots: int, body: Block) -> None:
    for row in range(len(ctx.state)):
        first, end, stride = (at(bound, (row,)) for bound in (start, stop, step))
        trips = range(first, end, stride) if stride else range(0)
        for done in range(0, len(trips), slots):
            indices = np.array(trips[done : done + slots], np.int64)
            on_rows(body, ctx.state, np.full(len(indices), row))(indices, np.arange(len(indices)))
