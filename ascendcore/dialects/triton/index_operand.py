"""How A2 and A3 run a `tl.reduce` that picks a value and its index.

Their compiler knows such a combine function by its comparisons, and puts its own instruction in its place. That
instruction counts positions along the axis and never reads the tile of indices.
"""

import weakref

from ascendcore import config, ops
from ascendcore.ir import Region, Value, dtypes

HINT = "UseIndexInput"
hinted: weakref.WeakSet[Value] = weakref.WeakSet()
"""The tiles that were given `HINT`, which makes the device read them after all."""

_ORDERS = ("lt", "gt")
_PATTERNS = {
    *((order,) for order in _ORDERS),
    *(("eq", tie, order) for order in _ORDERS for tie in _ORDERS),
    *((order, "eq", tie) for order in _ORDERS for tie in _ORDERS),
}


def is_ignored(tiles: tuple[Value, ...], combine: Region) -> bool:
    if len(tiles) != 2 or not tiles[1].dtype.is_int or tiles[1] in hinted:
        return False
    comparisons = tuple(op.args["fn"] for op in combine.ops if op.spec is ops.compare)
    picked = {op.result for op in combine.ops if op.spec is ops.select and set(op.operands[1:]) <= {*combine.params}}
    if tuple(fn for fn in comparisons if fn in ("eq", *_ORDERS)) not in _PATTERNS or not picked >= {*combine.results}:
        return False
    return config.settings().chip.family in ("A2", "A3")


def positions_like(indices: Value, axis: int) -> Value:
    return ops.broadcast(ops.cast(ops.lanes(indices.shape, axis), indices.dtype), indices.shape)


def report_difference(position: Value, index: Value) -> None:
    text = "on A2 and A3 this reduction ignores its indices, so it gives the position {} and not the index {}"
    values = ops.cast(position, dtypes.int64), ops.cast(index, dtypes.int64)
    hint = "reduce with tl.arange along the axis, and look the index up afterwards"
    ops.check(ops.apply("eq", position, index), "device-differs", text, values, hint)
