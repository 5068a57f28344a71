import numpy as np

from ascendcore.backend import Buffer
from ascendcore.ir import DType
from ascendcore_numpy.batch import Arrays, BoundBuffer, Ctx, hook


@hook
def alloc(ctx: Ctx, key: int, dtype: DType, space: str, size: int, banks: int) -> Arrays:
    """One array holds the memory of every program in the batch."""
    run, programs, each = ctx.state.run, len(ctx.state), banks * size
    if run.core:
        storage = np.frombuffer(run.core.memory(key, each * dtype.size), dtype.numpy)
    else:
        storage = np.zeros(programs * each, dtype.numpy)
    buffer = Buffer(space, dtype, storage.ctypes.data, 0, len(storage), writable=True, owner=storage)
    for stale in [entry for entry in run.memories if entry[0] == ~key]:  # the batch before had its own
        del run.memories[stale]
    run.memories[~key, None] = BoundBuffer(buffer, stable=False, storage=storage)
    return np.array([~key], np.int32), np.arange(programs) * each
