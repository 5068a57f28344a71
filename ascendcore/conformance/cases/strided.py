"""Each source is read transposed, from a base that is not 0."""

from functools import partial
from typing import Any

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Array, Case, Memory
from ascendcore.conformance.cases import Cases, in_numpy, index, indices
from ascendcore.conformance.samples import small_values
from ascendcore.ir import Region, Runs, TileType, Value, dtypes, region
from ascendcore.ops.memory import pointee

_SHAPE = _ROWS, _COLUMNS = 3, 70
_INDEX = TileType(dtypes.int64)


def _stored(values: Array) -> Memory:
    return Memory(np.append(values[0, :1], values.T))


def _result(values: Array) -> Memory:
    return Memory(np.ones_like(values), values)


def _source_layout(base: int = 1) -> Any:
    return indices(base, 1, _ROWS)


def _plus_column(source: Value) -> Region:
    def element(_: Value, column: Value, x: Value) -> list[Value]:
        return [ops.binary("add", x, ops.cast(column, x.dtype))]

    return region(element, _INDEX, _INDEX, TileType(pointee(source)), runs=Runs.REPEATEDLY)


def _map(columns: int, base: int, source: Value, out: Value) -> None:
    operands = (source,), _source_layout(base), _plus_column(source)
    ops.map_tensors(indices(_ROWS, columns), _SHAPE, *operands, out, indices(0, _COLUMNS, 1))


def map_tensors() -> Cases:
    for dtype, columns in (dtypes.float32, _COLUMNS), (dtypes.bfloat16, 5), (dtypes.int64, 0):
        x, at = small_values(dtype, _SHAPE), np.arange(_COLUMNS)
        expected = np.where(at < columns, x + at.astype(x.dtype), np.ones_like(x))
        yield Case(f"{columns} columns of {dtype}", partial(_map, columns, 1), (_stored(x), _result(expected)))
    x = small_values(dtypes.int32, _SHAPE)
    yield Case("a source outside its storage", partial(_map, 1, -9), (_stored(x), Memory(x[:0])), fault="out-of-bounds")


def _reduce(fn: str, axis: int, columns: int, source: Value, out: Value) -> None:
    operands = (source,), _source_layout(), _plus_column(source)
    ops.reduce_tensors(fn, axis, indices(_ROWS, columns), _SHAPE, *operands, out, indices(0, 1, 1))


def reduce_tensors() -> Cases:
    x = small_values(dtypes.float32, _SHAPE)
    x[1, 66] = np.nan
    elements = x + np.arange(_COLUMNS, dtype=x.dtype)
    for fn, axis, columns in (
        ("add", 0, 70),
        ("add", 1, 65),
        ("max", 1, 70),
        ("min", 0, 70),
        ("mul", 1, 3),
        ("max", 1, 0),
    ):
        expected = in_numpy(fn).reduce(elements[:, :columns], axis, initial=ops.identity(fn, dtypes.float32))
        build = partial(_reduce, fn, axis, columns)
        yield Case(f"{fn} of {columns} columns along {axis}", build, (_stored(x), _result(expected)), ulps=0)


def _scan(fn: str, source: Value, out: Value) -> None:
    ops.scan_tensor(fn, indices(*_SHAPE), _SHAPE, source, _source_layout(), out, indices(0, _COLUMNS, 1))


def scan_tensor() -> Cases:
    for fn, dtype in ("add", dtypes.float32), ("mul", dtypes.int32):
        x = small_values(dtype, _SHAPE)
        expected = in_numpy(fn).accumulate(x, 1, x.dtype)
        yield Case(f"{fn} of {dtype}", partial(_scan, fn), (_stored(x), _result(expected)), ulps=0)


def _argsort(descending: bool, count: int, source: Value, out: Value) -> None:
    space = indices(*_SHAPE), _SHAPE
    ops.argsort_tensor(descending, index(count), *space, source, _source_layout(), out, indices(0, count, 1))


def argsort_tensor() -> Cases:
    x = small_values(dtypes.float32, _SHAPE)
    x[0, [3, 40]] = np.nan
    keys = np.nan_to_num(x, nan=99)
    for descending, count in (False, _COLUMNS), (True, _COLUMNS), (True, 9), (False, 1):
        expected = np.argsort(-keys if descending else keys, kind="stable")[:, :count].astype(np.int32)
        name = f"the first {count}, {'descending' if descending else 'ascending'}"
        yield Case(name, partial(_argsort, descending, count), (_stored(x), _result(expected)))
