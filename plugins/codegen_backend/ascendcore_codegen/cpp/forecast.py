"""The value that a scalar will have a few trips later, so that a row at a loaded index can be prefetched.

A forecast only steers prefetches. It may be wrong, but it must be safe to compute.
"""

from collections.abc import Callable, Sequence

import attrs

from ascendcore import ops
from ascendcore_codegen.cpp.syntax import Expr, call, linear, type_name
from ascendcore_codegen.cpp.tiles import Forecast, Tile

SAFE_OPS = ops.binary, ops.cast, ops.select
"""Those whose C++ takes any operands. A plugin's might divide by zero."""
_MAX_OPS = 24


def counting(index: Tile, step: Expr, loop: object) -> Tile:
    """`index` grows by `step` in each trip of `loop`. The programs of a launch are the loop None."""

    def after(trips: int) -> Expr:
        return call(type_name(index.dtype), linear((index.expr, 1), (step, trips)))

    return attrs.evolve(index, forecast=Forecast(loop, after))


def forecast_in(loop: object, scalar: Tile) -> Forecast | None:
    return scalar.forecast if scalar.forecast and scalar.forecast.loop is loop else None


def following(
    loop: object, result: Tile, compute: Callable[..., Expr], operands: Sequence[Tile], *, loads: bool = False
) -> Tile:
    """`result`, which is `compute(*operands)`, with a forecast if one of them changes from trip to trip of `loop`."""
    forecasts = [forecast_in(loop, operand) for operand in operands]
    changing = [each for each in forecasts if each]
    size = 1 + sum(each.size for each in changing)
    if not changing or size > _MAX_OPS or not result.dtype.is_int:
        return result

    def after(trips: int) -> Expr:
        pairs = zip(forecasts, operands, strict=True)
        return compute(*(forecast.after(trips) if forecast else operand.expr for forecast, operand in pairs))

    is_indirect = loads or any(each.is_indirect for each in changing)
    return attrs.evolve(result, forecast=Forecast(loop, after, size, is_indirect))
