"""Reductions."""

from collections.abc import Callable, Sequence
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import index_operand, math, refusals, types
from ascendcore.dialects.triton.shape import expand_dims, ravel, reshape
from ascendcore.dialects.triton.tensor import require_shape, static, static_axis, static_int, tensor, to_tensor, truth
from ascendcore.ir import Region, Runs, TileType, Value, dtypes, region
from ascendcore.ir.builder import current
from ascendcore.ops.reduce import REDUCTIONS

__all__ = ["argmax", "argmin", "histogram", "max", "min", "reduce", "reduce_or", "softmax", "sum", "xor_sum"]


def _along(
    tiles: Sequence[tensor], axis: object, keep_dims: object, build: Callable[..., Sequence[Value]]
) -> list[tensor]:
    """Handles `axis` and `keep_dims` around `build(axis, *values)`."""
    tiles = [to_tensor(tile) for tile in tiles]
    rank = len(tiles[0].shape)
    which = 0 if axis is None else static_axis(axis, rank)
    results = map(tensor.of, build(which, *((ravel(tile) if axis is None else tile).numbers for tile in tiles)))
    if not static(keep_dims, "keep_dims"):
        return list(results)
    return [reshape(result, (1,) * rank) if axis is None else expand_dims(result, which) for result in results]


def _by(fn: str, input: tensor, axis: object, keep_dims: object) -> tensor:
    return _along([input], axis, keep_dims, lambda which, tile: [ops.reduce(fn, tile, which)])[0]


def combine_region(combine_fn: Callable[..., Any], tiles: Sequence[Value]) -> Region:
    def combine(*scalars: Value) -> list[Value]:
        result = combine_fn(*map(tensor.of, scalars))
        return [to_tensor(part).numbers for part in (result if isinstance(result, tuple | list) else (result,))]

    scalars = [TileType(tile.dtype) for tile in tiles]
    return region(combine, *scalars, *scalars, runs=Runs.REPEATEDLY)


def _as_named_reduction(combine: Region) -> str | None:
    """The function of a region that is one plain op, which backends do faster and narrow floats more exactly."""
    if len(combine.ops) != 1 or (only := combine.ops[0]).spec is not ops.binary or only.results != combine.results:
        return None
    return only.args["fn"] if only.args["fn"] in REDUCTIONS and set(only.operands) == set(combine.params) else None


def reduce(input: Any, axis: object, combine_fn: Callable[..., Any], keep_dims: object = False) -> Any:
    def build(which: int, *tiles: Value) -> Sequence[Value]:
        combine = combine_region(combine_fn, tiles)
        if fn := _as_named_reduction(combine):
            return [ops.reduce(fn, tiles[0], which)]
        as_written = ops.reduce_with(tiles, which, combine)
        if not index_operand.is_ignored(tiles, combine):
            return as_written
        counted = tiles[0], index_operand.positions_like(tiles[1], which)
        on_device = ops.reduce_with(counted, which, combine_region(combine_fn, tiles))
        index_operand.report_difference(on_device[1], as_written[1])
        return on_device

    if isinstance(input, tuple | list):
        return tuple(_along(input, axis, keep_dims, build))
    return _along([input], axis, keep_dims, build)[0]


def sum(input: tensor, axis: object = None, keep_dims: object = False, dtype: types.dtype | None = None) -> tensor:
    """Unlike Triton's own, it keeps the input's type."""
    own = to_tensor(input).dtype
    if dtype is not None:
        refusals.note("dtype= in a sum or cumsum")
    if own.is_bool() or dtype not in (None, own):
        text = f"on Ascend, tl.sum of {own} gives {own}, whatever dtype= says"
        current().note(
            "device-differs", text, f"convert first: tl.sum(x.to({'tl.int32' if dtype is None else 'dtype'}))"
        )
    return _by("xor" if own.is_bool() else "add", input, axis, keep_dims)


def xor_sum(input: tensor, axis: object = None, keep_dims: object = False) -> tensor:
    return _by("xor", input, axis, keep_dims)


def reduce_or(input: tensor, axis: object = None, keep_dims: object = False) -> tensor:
    return _by("or", input, axis, keep_dims)


def _extreme(fn: str, input: tensor, axis: object, indices: object, keep_dims: object, propagate_nan: object) -> Any:
    with_indices = static(indices, "return_indices")
    require(axis is not None or not with_indices or len(input.shape) == 1, f"arg{fn} needs an axis")
    passes_nan = static(propagate_nan, "propagate_nan") not in (False, None, types.PropagateNan.NONE)

    def build(which: int, tile: Value) -> list[Value]:
        if tile.dtype is dtypes.bool_:
            refusals.note("argmax or argmin" if with_indices else "maximum or minimum", tile.dtype)
        widens = tile.dtype is dtypes.bfloat16 or (tile.dtype.is_narrow_float and not with_indices)
        dtype = dtypes.float32 if widens else tile.dtype
        tile = ops.cast(tile, dtypes.uint8 if dtype is dtypes.bool_ else dtype)
        skips_nan = dtype.is_float and (with_indices or not passes_nan)
        best = ops.cast(ops.reduce(f"f{fn}" if skips_nan else fn, tile, which), dtype)
        return [best, ops.arg_reduce(fn, tile, which)] if with_indices else [best]

    results = _along([input], axis, keep_dims, build)
    return tuple(results) if with_indices else results[0]


def max(
    input: tensor,
    axis: object = None,
    return_indices: object = False,
    return_indices_tie_break_left: object = True,
    keep_dims: object = False,
    propagate_nan: object = False,
) -> Any:
    return _extreme("max", input, axis, return_indices, keep_dims, propagate_nan)


def min(
    input: tensor,
    axis: object = None,
    return_indices: object = False,
    return_indices_tie_break_left: object = True,
    keep_dims: object = False,
) -> Any:
    return _extreme("min", input, axis, return_indices, keep_dims, propagate_nan=False)


def argmax(input: tensor, axis: object, tie_break_left: object = True, keep_dims: object = False) -> Any:
    return max(input, axis, return_indices=True, keep_dims=keep_dims)[1]


def argmin(input: tensor, axis: object, tie_break_left: object = True, keep_dims: object = False) -> Any:
    return min(input, axis, return_indices=True, keep_dims=keep_dims)[1]


def softmax(x: tensor, dim: object = None, keep_dims: object = False, ieee_rounding: bool = False) -> tensor:
    axis = 0 if dim is None else dim
    grown = math.exp(x - max(x, axis, keep_dims=keep_dims))
    return math.fdiv(grown, sum(grown, axis, keep_dims))


def histogram(input: tensor, num_bins: object, mask: object = None) -> tensor:
    require(to_tensor(input).dtype.is_int(), f"histogram counts integers, not {input}")
    refusals.note("histogram", input.numbers.dtype)
    bins, values = static_int(num_bins, "num_bins"), ops.cast(input.value, dtypes.int64)
    require_shape((bins,))
    return tensor.of(ops.histogram(values if mask is None else ops.where(truth(mask), values, -1), bins))
