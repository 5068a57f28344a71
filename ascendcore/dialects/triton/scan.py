"""Running totals."""

from collections.abc import Callable, Sequence
from typing import Any

from ascendcore import ops
from ascendcore.dialects.triton import refusals, types
from ascendcore.dialects.triton.conversion import number_type
from ascendcore.dialects.triton.reduce import combine_region
from ascendcore.dialects.triton.tensor import static, static_axis, tensor, to_tensor
from ascendcore.ir import Kind, Value, dtypes

__all__ = ["associative_scan", "cumprod", "cumsum"]


def _along(tiles: Sequence[Value], axis: object, reverse: object, scan: Callable[..., Sequence[Value]]) -> list[tensor]:
    which, backwards = static_axis(axis, tiles[0].rank), static(reverse, "reverse")

    def turned(tile: Value) -> Value:
        return ops.flip(tile, which) if backwards else tile

    return [tensor.of(turned(result)) for result in scan(which, *map(turned, tiles))]


def associative_scan(input: Any, axis: object, combine_fn: Callable[..., Any], reverse: object = False) -> Any:
    is_many = isinstance(input, tuple | list)
    tiles = [to_tensor(tile).numbers for tile in (input if is_many else (input,))]
    results = _along(
        tiles, axis, reverse, lambda which, *each: ops.scan_with(each, which, combine_region(combine_fn, each))
    )
    return tuple(results) if is_many else results[0]


def _by(fn: str, tile: Value, axis: object, reverse: object) -> tensor:
    return _along([tile], axis, reverse, lambda which, turned: [ops.scan(fn, turned, which)])[0]


def _without_bfloat16(input: tensor) -> Value:
    tile = to_tensor(input).numbers
    return ops.cast(tile, dtypes.float32) if tile.dtype is dtypes.bfloat16 else tile


def cumsum(input: tensor, axis: object = 0, reverse: object = False, dtype: types.dtype | None = None) -> tensor:
    tile = _without_bfloat16(input)
    refusals.note("cumsum", tile.dtype)
    if dtype is not None:
        refusals.note("dtype= in a sum or cumsum")
        tile = ops.cast(tile, number_type(dtype))
    elif tile.dtype.kind in Kind.BITS and tile.dtype.bits < 32:
        tile = ops.cast(tile, dtypes.integer(32, signed=tile.dtype.kind is Kind.SIGNED))
    return _by("add", tile, axis, reverse)


def cumprod(input: tensor, axis: object = 0, reverse: object = False) -> tensor:
    tile = _without_bfloat16(input)
    return _by("and" if tile.dtype is dtypes.bool_ else "mul", tile, axis, reverse)
