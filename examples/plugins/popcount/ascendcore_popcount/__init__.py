"""A new op. A Triton kernel imports `popcount` from here, and calls it on a tensor."""

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ascendcore import hookimpl, ops
from ascendcore.conformance import Case, edge_values
from ascendcore.diagnostics import require
from ascendcore.ir import OpSpec, TileType, Value, dtypes, op

ASCENDCORE_API = 1


@op()
def popcount(tile: Value) -> TileType:
    """How many bits of each lane are set, as int32."""
    require(tile.dtype.is_int, f"popcount is for integers, not {tile.dtype}")
    return tile.type.of(dtypes.int32)


@popcount.default
def _sum_of_bits(tile: Value) -> Value:
    """Backends with no hook for the op run this."""
    positions = ops.cast(ops.iota(tile.dtype.bits), tile.dtype)
    bits = ops.apply("and", ops.apply("shr", ops.reshape(tile, (*tile.shape, 1)), positions), 1)
    return ops.reduce("add", ops.cast(bits, dtypes.int32), tile.rank)


@popcount.cases
def _cases() -> Iterator[Case]:
    for dtype in (dtypes.int8, dtypes.uint16, dtypes.int32, dtypes.int64):
        x = edge_values(dtype)
        counts = [(lane % 2**dtype.bits).bit_count() for lane in x.tolist()]
        yield Case(str(dtype), popcount, [x], np.array(counts, np.int32))


@hookimpl
def ascendcore_ops() -> list[OpSpec[..., Any]]:
    return [popcount]


@hookimpl
def ascendcore_op_modules(backend: str) -> list[object]:
    """Only when `cpp` is chosen, so that this plugin works without it."""
    return [importlib.import_module(f"{__name__}.cpp")] if backend == "cpp" else []
