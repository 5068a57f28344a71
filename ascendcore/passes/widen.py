"""Does arithmetic on narrow floats in float32, so that a backend only moves them and casts to and from float32.

Rounding after each op gives the correctly rounded `+ - * /` and `sqrt`: float32 has over twice their precision.
"""

from collections.abc import Mapping
from typing import Any

from ascendcore import ops
from ascendcore.ir import DType, Kernel, Kind, Op, Value, dtypes
from ascendcore.ir.rewrite import rewrite
from ascendcore.ops import apply, bitcast, cast, where

_ARITHMETIC = (ops.unary, ops.binary, ops.compare, ops.reduce, ops.scan, ops.dot, ops.sort)


def widen_narrow_floats(kernel: Kernel) -> Kernel:
    return rewrite(kernel, _widen) if any(map(_is_narrow, kernel.body.walk())) else kernel


def _is_narrow(op: Op) -> bool:
    """Whether it is more than a move or a cast to or from float32."""
    types = {value.dtype for value in (*op.operands, *op.results)}
    computes = op.spec in _ARITHMETIC or (op.spec is ops.cast and dtypes.float32 not in types)
    return computes and any(dtype.is_narrow_float for dtype in types)


def _widen(op: Op, args: Mapping[str, Any]) -> Value | None:
    spec = op.spec
    if spec is ops.cast:
        return _cast_through_float32(**args)
    narrow = {name: arg for name, arg in args.items() if isinstance(arg, Value) and arg.dtype.is_narrow_float}
    if spec not in _ARITHMETIC or not narrow:
        return None
    wide = {name: cast(arg, dtypes.float32) for name, arg in narrow.items()}
    return cast(spec(**{**args, **wide}), spec.type_rule(**args).dtype)


def _cast_through_float32(tile: Value, dtype: DType) -> Value | None:
    if dtypes.float32 in (tile.dtype, dtype) or not (tile.dtype.is_narrow_float or dtype.is_narrow_float):
        return None
    # An integer that float32 must round is beyond float16 anyway.
    rounds_once = tile.dtype.bits <= 16 or (tile.dtype.is_int and dtype is dtypes.float16)
    return cast(cast(tile, dtypes.float32) if rounds_once else _round_to_odd(tile), dtype)


def _round_to_odd(tile: Value) -> Value:
    """As float32, with the last bit set if any was lost. Rounding that again is the same as rounding once."""
    if tile.dtype.is_int and tile.dtype.bits == 64:
        tile = fit_float64(tile)
    exact = cast(tile, dtypes.float64)
    nearest = cast(exact, dtypes.float32)
    wanted, got = ops.unary("abs", exact), ops.unary("abs", cast(nearest, dtypes.float64))
    bits = bitcast(nearest, dtypes.uint32)
    truncated = where(apply("gt", got, wanted), apply("sub", bits, 1), bits)
    return bitcast(apply("or", truncated, cast(apply("ne", got, wanted), dtypes.uint32)), dtypes.float32)


def fit_float64(tile: Value) -> Value:
    """A 64-bit integer, rounded to odd at bit 11 if it has more bits than float64 holds."""
    large = apply("gt", tile, 2**53)
    if tile.dtype.kind is Kind.SIGNED:
        large = apply("or", large, apply("lt", tile, -(2**53)))
    sticky = apply("add", apply("and", tile, 0x7FF), 0x7FF)
    return where(large, apply("and", apply("or", tile, sticky), ~0x7FF), tile)
