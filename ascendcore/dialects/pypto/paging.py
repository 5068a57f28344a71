"""`scatter_update`: checks the shapes of each cache mode, and builds `index_out_cast`."""

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require, unknown_name
from ascendcore.dialects.pypto import sizes
from ascendcore.dialects.pypto.arrays import Array, copied
from ascendcore.dialects.pypto.options import vector_tiling
from ascendcore.dialects.pypto.shape import fillpad, view
from ascendcore.dialects.pypto.sizes import Sizes
from ascendcore.dialects.pypto.symbolic import Size, lowered
from ascendcore.ops.graph import tensor_address
from ascendcore.ops.paging import BLOCK_BYTES


def _shapes(mode: str, cache: Array, index: Array) -> tuple[Sizes, Sizes]:
    """Those that the cache and the source must have."""
    (b, s), d = index.shape, cache.shape[-1]
    if cache.rank == 2:
        return cache.shape, (s if mode == "PA_BNSD" else sizes.product((b, s)), d)
    if mode == "PA_BNSD":
        return (b, 1, cache.shape[2], d), (b, 1, s, d)
    return (*cache.shape[:2], 1, d), (b, s, 1, d)


def _block_size(mode: str, cache: Array, given: int | None) -> int:
    """0 if it is dynamic."""
    require(given is None or (isinstance(given, int) and given > 0), f"block_size must be at least 1, not {given!r}")
    if mode == "PA_NZ":
        require(given, "PA_NZ needs the block_size of the cache")
        piece, (rows, d) = BLOCK_BYTES // cache.dtype.size, cache.shape
        sizes.demand(rows % (given or 1) == 0, "compile", f"{{}} rows are not whole blocks of {given}", rows)
        sizes.demand(d % piece == 0, "compile", f"a row in PA_NZ has a multiple of {piece} elements, not {{}}", d)
    elif mode == "PA_BSND" and cache.rank == 4:
        if given is None:
            return sizes.expected(cache.shape)[1]
        sizes.require_same(cache.shape[1], given, "the blocks of the cache have {} rows, but block_size is {}")
    return given or 1


def _live_rows(mode: str, index: Array, source: Array) -> tuple[Array, Size]:
    """The index with -1 where it or the source is not valid, and how many rows to look at."""
    (_, s), (batches, width) = index.shape, index.valid
    if source.rank == 4:
        outer, *inner, _ = source.valid
        batches, width = sizes.least(batches, outer), sizes.least(width, sizes.product(inner))
    if not sizes.same(width, s):
        index = fillpad(view(index, index.shape, (0, 0), valid_shape=(batches, width)), value=-1)
    rows = sizes.product((batches, s))
    return index, rows if source.rank == 4 else sizes.least(rows, source.valid[0])


def update_cache(cache: Array, dim: int, index: Array, source: Array, mode: str, block_size: int | None) -> None:
    if mode not in ops.CACHE_MODES:
        raise Refusal(unknown_name("cache mode", mode, ops.CACHE_MODES))
    require(dim == -2, f"scatter_update works along dim -2, not {dim!r}")
    ranks = (2,) if mode == "PA_NZ" else (2, 4)
    require(cache.rank in ranks, f"a cache in {mode} has rank {' or '.join(map(str, ranks))}, not {cache.rank}")
    require(index.rank == 2, f"the index must have rank 2, not {index.rank}")
    require(source.rank == cache.rank, f"the source must have the cache's rank, {cache.rank}, not {source.rank}")
    for what, array, shape in zip(("cache", "source"), (cache, source), _shapes(mode, cache, index), strict=True):
        for axis, pair in enumerate(zip(array.shape, shape, strict=True)):
            text = f"in {mode} the {what} must be {list(shape)}, but its axis {axis} is {{}}, not {{}}"
            sizes.require_same(*pair, text)
    if cache.has_gaps:
        raise Refusal("the cache is not contiguous", code="unsupported", hint="pass a contiguous tensor")
    block_size = _block_size(mode, cache, block_size)
    slots, rows = _live_rows(mode, index, source)
    source_copy, slots_copy = copied(source), copied(slots)  # they may be part of the cache
    buffer, base = tensor_address(cache.value, True)
    (values, values_base), (places, places_base) = (
        tensor_address(each.value, False) for each in (source_copy, slots_copy)
    )
    ops.index_out_cast(
        mode,
        block_size,
        buffer,
        base,
        sizes.in_ir(cache.shape),
        values,
        values_base,
        places,
        places_base,
        lowered(rows),
        lowered(source.valid[-1]),
        lowered(index.shape[1]),
        sizes.expected(source.shape),
        sizes.expected(index.shape),
        vector_tiling(),
    )
