"""The update of a paged cache, as one assignment of rows."""

import math

import numpy as np

from ascendcore.backend import faults
from ascendcore.diagnostics import Diagnostic
from ascendcore_numpy.batch import Array, Arrays, Ctx, accessed, at, hook

_BLOCK_BYTES = 32


def _elements(ctx: Ctx, program: int, name: str, buffer: Array, base: Array, count: int) -> Array | None:
    """`count` elements of the op's buffer `name`, or None if they are not all in its storage."""
    memory = ctx.state.run.memory(at(buffer, (program,)), ctx.op.args[name].dtype.pointee)
    first = at(base, (program,)) - memory.buffer.start
    if 0 <= first <= len(memory.storage) - count:
        return memory.storage[first : first + count]
    text = f"{count} elements from offset {at(base, (program,))} reach outside the storage of {memory.buffer.name!r}"
    ctx.state.report(Diagnostic("out-of-bounds", text, ctx.location), program)
    return None


@hook
def index_out_cast(
    ctx: Ctx, mode: str, block_size: int, buffer: Array, base: Array, extents: Arrays, source: Array,
    source_base: Array, index: Array, index_base: Array, rows: Array, columns: Array, batch_rows: Array,
) -> None:  # fmt: skip
    for program in range(len(ctx.state)):
        count, used, batch, *outer, width = (at(each, (program,)) for each in (rows, columns, batch_rows, *extents))
        if count <= 0:
            continue
        if not (target := accessed(ctx, at(buffer, (program,))).buffer).writable:
            ctx.state.report(faults.read_only(ctx.op, target), program)
            continue
        cache = _elements(ctx, program, "buffer", buffer, base, math.prod(outer) * width)
        values = _elements(ctx, program, "source", source, source_base, count * width)
        slots = _elements(ctx, program, "index", index, index_base, count)
        if cache is None or values is None or slots is None:
            continue
        limit, slots = outer[-1] if mode == "PA_BNSD" else math.prod(outer), slots.astype(np.int64)
        if (beyond := slots >= limit).any():
            row = int(beyond.argmax())
            ctx.state.report(faults.outside_cache(ctx.op, int(slots[row]), row, limit), program)
        live = (slots >= 0) & ~beyond
        slots += np.arange(count) // batch * limit if mode == "PA_BNSD" else 0
        values, piece = values.reshape(count, width), _BLOCK_BYTES // cache.itemsize
        # Slots may repeat, and NumPy writes them in order. A row may also read what an earlier one wrote.
        all_at_once = slice(None) if live.all() else live
        for chosen in np.flatnonzero(live)[:, None] if np.may_share_memory(cache, values) else [all_at_once]:
            into = slots[chosen]
            if mode == "PA_NZ":
                pieces = values[chosen].reshape(len(into), width // piece, piece)[:, : used // piece]
                blocks = cache.reshape(outer[0] // block_size, width // piece, block_size, piece)
                blocks[into // block_size, : used // piece, into % block_size] = pieces
            else:
                cache.reshape(math.prod(outer), width)[into, :used] = values[chosen, :used]
