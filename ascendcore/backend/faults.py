"""The faults that ops meet at run time, worded once so that every backend says the same."""

from collections.abc import Sequence

from ascendcore import ops
from ascendcore.backend.buffers import Buffer
from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import Kernel, Op, Trait
from ascendcore.ops.gather import OUTSIDE_SOURCE_HINT, outside_source_text
from ascendcore.ops.indexing import OUTSIDE_TILE_HINT, outside_tile_text
from ascendcore.ops.paging import OUTSIDE_CACHE, OUTSIDE_CACHE_HINT

__all__ = [
    "failed_check",
    "outside_cache",
    "outside_operand",
    "outside_source",
    "outside_storage",
    "outside_tile",
    "read_only",
]


def outside_storage(
    op: Op, buffer: Buffer, offset: int, source: Kernel | None = None, *, operand: str = "buffer"
) -> Diagnostic:
    """With `source`, the kernel as the front end built it, the hint can say more. `operand` holds the buffer."""
    reads, writes = operand in op.spec.effects.reads, operand in op.spec.effects.writes
    verb = "load from" if not writes else "atomic update of" if reads else "store to"
    buffer = buffer.retyped(op.args[operand].dtype.pointee)
    if buffer.owner is None:
        text = f"{verb} the address {offset * buffer.dtype.size % 2**64:#x}, which is in no tensor that is known"
        hint = "pass the array as an argument too, or take the address with data_ptr() and keep the tensor alive"
        return Diagnostic("out-of-bounds", text, op.location, hint)
    text = f"{verb} {buffer.name!r} at offset {offset}, outside its storage"
    details = (_extent_of(buffer),)
    hint = "mask off the lanes that lie outside, and check the grid, sizes and strides that were passed"
    if source and _only_feeds_where(op.origin, source):
        hint = "both arms of a `where` are computed, so give the load the condition as its mask"
    return Diagnostic("out-of-bounds", text, op.location, hint, details=details)


def outside_operand(op: Op, buffer: Buffer, offset: int, is_written: bool) -> Diagnostic:
    """For the ops on whole tensors. `offset` is the operand's lowest or highest."""
    text = f"{'store to' if is_written else 'load from'} {buffer.name!r} at offset {offset}, outside its storage"
    hint = "check the offsets of the view, and the shape of the tensor that was passed"
    return Diagnostic("out-of-bounds", text, op.location, hint, details=(_extent_of(buffer),))


def _extent_of(buffer: Buffer) -> str:
    extent = f"offsets {buffer.start} to {buffer.stop - 1}" if buffer.stop > buffer.start else "no elements"
    return f"the storage of {buffer.name!r} holds {extent} of {buffer.dtype}"


def _only_feeds_where(load: Op, kernel: Kernel) -> bool:
    if load.spec is not ops.load:
        return False
    made, is_arm = {load.result}, False
    for op in kernel.body.walk():
        if any(not made.isdisjoint(region.results) for region in op.regions):
            return False
        if op.spec is ops.select and op.args["condition"] not in made:
            is_arm |= not made.isdisjoint(op.operands)
        elif not made.isdisjoint(op.operands):
            if not op.has(Trait.ELEMENTWISE | Trait.VIEW):
                return False
            made.add(op.result)
    return is_arm


def read_only(op: Op, buffer: Buffer) -> Diagnostic:
    text = f"store to {buffer.name!r}, which is a read-only array"
    return Diagnostic("bad-operand", text, op.location, f"pass a writable array, such as {buffer.name}.copy()")


def outside_tile(op: Op, offsets: Sequence[int]) -> Diagnostic:
    """For `extract_scalar`, `extract_slice` and `insert_slice`."""
    shape = op.args["tile"].shape
    ones = (1,) * len(shape)
    sizes = op.args["part"].shape if "part" in op.args else op.args.get("sizes", ones)
    text = outside_tile_text(shape, sizes, op.args.get("strides", ones))
    return Diagnostic("out-of-bounds", text.format(*offsets), op.location, OUTSIDE_TILE_HINT)


def outside_source(op: Op, index: int, extent: int) -> Diagnostic:
    """For `index_select_simd`."""
    text = outside_source_text(op.args["axis"]).format(index, extent)
    return Diagnostic("out-of-bounds", text, op.location, OUTSIDE_SOURCE_HINT)


def outside_cache(op: Op, slot: int, row: int, slots: int) -> Diagnostic:
    """For `index_out_cast`."""
    return Diagnostic("out-of-bounds", OUTSIDE_CACHE.format(slot, row, slots - 1), op.location, OUTSIDE_CACHE_HINT)


def failed_check(op: Op, values: Sequence[int]) -> Diagnostic:
    return Diagnostic(op.args["code"], op.args["text"].format(*values), op.location, op.args["hint"])
