"""The update of a paged key-value cache."""

import functools

from ascendcore.diagnostics import Refusal, require, unknown_name
from ascendcore.ir import Runs, Shape, TileType, Value, Values, dtypes, op, region
from ascendcore.ops._rules import INDEX, require_type
from ascendcore.ops.control import branch, check, for_loop
from ascendcore.ops.conversion import cast
from ascendcore.ops.creation import constant
from ascendcore.ops.elementwise import apply, within
from ascendcore.ops.memory import load, pointee
from ascendcore.ops.strided import map_tensors

CACHE_MODES = ("PA_BNSD", "PA_NZ", "PA_BSND")
"""The layouts of a cache. The position of each is its flag on the device."""

BLOCK_BYTES = 32
OUTSIDE_CACHE = "index {} of source row {} is outside the cache, whose slots are 0 to {}"
OUTSIDE_CACHE_HINT = "give each row a slot inside the cache, or a negative one to skip it"

_ELEMENTS = (
    dtypes.float32, dtypes.float16, dtypes.bfloat16, dtypes.int32, dtypes.int16, dtypes.int8, dtypes.uint8,
    dtypes.float8_e4m3fn, dtypes.float8_e5m2,
)  # fmt: skip
_INDICES = (dtypes.int64, dtypes.int32, dtypes.int16)
_LIKELY_ROW = 128


@op(reads=("source", "index"), writes=("buffer",), observable=True)
def index_out_cast(
    mode: str, block_size: int, buffer: Value, base: Value, extents: Values, source: Value, source_base: Value,
    index: Value, index_base: Value, rows: Value, columns: Value, batch_rows: Value, source_shape: Shape,
    index_shape: Shape, tiling: Shape = (),
) -> None:  # fmt: skip
    """Copies the first `columns` of each of `rows` source rows, in order, to the slots that `index` gives for them.

    All three are row-major from their bases, and the cache has `extents`, whose last is the length `d` of a row. Slot
    `t` of source row `r` is, in "PA_BSND", row `t` of the cache, and in "PA_BNSD", row `t` of its matrix number
    `r // batch_rows`. In "PA_NZ" it is row `t` of a cache that is stored as `[blocks, d / c, block_size, c]`, where `c`
    elements make 32 bytes. A negative slot is skipped, and one past the end is `out-of-bounds`.

    The two shapes, which have 0 for a dynamic axis, and `tiling` are for the device's text.
    """
    if mode not in CACHE_MODES:
        raise Refusal(unknown_name("cache mode", mode, CACHE_MODES))
    for what, given, allowed in (("a cache", buffer, _ELEMENTS), ("the index", index, _INDICES)):
        require(pointee(given) in allowed, f"{what} must be {' or '.join(map(str, allowed))}, not {pointee(given)}")
    require(source.dtype is buffer.dtype, f"rows of {pointee(source)} cannot go into a cache of {pointee(buffer)}")
    ranks = (2,) if mode == "PA_NZ" else (2, 4)
    require(len(extents) in ranks, f"a cache in {mode} has rank {' or '.join(map(str, ranks))}, not {len(extents)}")
    require(mode != "PA_NZ" or block_size > 0, f"the block size must be positive, not {block_size}")
    require_type("each base and extent", INDEX, base, *extents, source_base, index_base, rows, columns, batch_rows)


@index_out_cast.default
def _copy_rows(
    mode: str, block_size: int, buffer: Value, base: Value, extents: Values, source: Value, source_base: Value,
    index: Value, index_base: Value, rows: Value, columns: Value, batch_rows: Value, source_shape: Shape,
    index_shape: Shape, tiling: Shape = (),
) -> None:  # fmt: skip
    add, mul = functools.partial(apply, "add"), functools.partial(apply, "mul")
    zero, one, width = constant(0, dtypes.int64), constant(1, dtypes.int64), extents[-1]
    slots = extents[-2] if mode == "PA_BNSD" else functools.reduce(mul, extents[:-1])
    likely, piece = source_shape[-1] or _LIKELY_ROW, BLOCK_BYTES // pointee(buffer).size

    def copy(row: Value, slot: Value) -> Values:
        if mode == "PA_NZ":
            inner = apply("rem", slot, block_size)
            start = add(mul(apply("sub", slot, inner), width), mul(inner, piece))
            space = (apply("div", columns, piece), constant(piece, dtypes.int64)), (likely // piece, piece)
        else:
            start = mul(add(mul(apply("div", row, batch_rows), slots), slot) if mode == "PA_BNSD" else slot, width)
            space = (one, columns), (1, likely)
        same = region(lambda _part, _column, x: [x], INDEX, INDEX, TileType(pointee(source)), runs=Runs.REPEATEDLY)
        origin = (add(source_base, mul(row, width)), constant(piece, dtypes.int64), one)
        map_tensors(
            *space, (source,), origin, same, buffer, (add(base, start), constant(block_size * piece, dtypes.int64), one)
        )
        return ()

    def trip(row: Value) -> Values:
        slot = cast(load(index, add(index_base, row)), dtypes.int64)
        last = apply("sub", slots, 1)
        check(apply("lt", slot, slots), "out-of-bounds", OUTSIDE_CACHE, (slot, row, last), OUTSIDE_CACHE_HINT)
        return branch(within(slot, slots), region(lambda: copy(row, slot)), region(tuple))

    for_loop(zero, rows, one, (), region(trip, INDEX, runs=Runs.REPEATEDLY), ("tiles",))
