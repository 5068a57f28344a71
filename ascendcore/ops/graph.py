"""The tensor graph: what a dialect of whole tensors builds. `passes/tensors` lowers it, so no backend sees these ops.

The ops behave as those of an eager array library. Each gives a new tensor, which later ops may write to. A tensor is a
handle with the type of a buffer. `shape` holds its extents, which are known at the launch. `extents` is its valid
shape: only the positions below it hold data, and no op reads any other. `tiling` is the tile shape that the kernel set
for the device, and changes no value.
"""

from typing import TypeAlias

from ascendcore.diagnostics import require
from ascendcore.ir import DType, Region, Shape, TileType, Value, Values, dtypes, op
from ascendcore.ops._rules import INDEX, require_type
from ascendcore.ops.linalg import dot
from ascendcore.ops.memory import pointee
from ascendcore.ops.reduce import reduce

Steps: TypeAlias = tuple[tuple[int, ...], ...]
"""For each axis of a source, how far one step along each axis of the result moves on it."""

_tensor_op = op(observable=True)  # so that the builder never shares or hoists a tensor, which may be written later


def _tensor(dtype: DType) -> TileType:
    return TileType(dtypes.buffer_of(dtype))


def is_tensor(value: Value) -> bool:
    return value.dtype.pointee is not None


@_tensor_op
def tensor_argument(buffer: Value, shape: Values, strides: Values, group: int) -> TileType:
    """The tensor in a parameter. With no `strides` it is row-major. Arguments of one `group` may share memory."""
    return buffer.type


@_tensor_op
def tensor_empty(dtype: DType, shape: Values, is_zeroed: bool) -> TileType:
    """A tensor to be written."""
    return _tensor(dtype)


@_tensor_op
def tensor_positions(axis: int, shape: Values) -> TileType:
    """Each element is its own position along `axis`."""
    return _tensor(dtypes.int64)


@_tensor_op
def tensor_slice(source: Value, shape: Values, extents: Values, origin: Values, steps: Steps) -> TileType:
    """A copy whose element `p` is `source[origin + steps @ p]`: a view, a transpose or a broadcast."""
    return source.type


@_tensor_op
def tensor_reshape(source: Value, shape: Values, extents: Values, is_alias: bool) -> TileType:
    """The elements of `source` in row-major order. An alias is the same tensor under another shape, and no copy."""
    return source.type


@_tensor_op
def tensor_map(sources: Values, shape: Values, extents: Values, element: Region, tiling: Shape) -> TileType:
    """`element(*sources)` at each position. `element` is scalar code, and may hold `tensor_load` and `check`."""
    (result,) = element.results
    return _tensor(result.dtype)


@_tensor_op
def tensor_reduce(fn: str, axis: int, source: Value, shape: Values, extents: Values, tiling: Shape) -> TileType:
    """`reduce` along `axis`, whose extent becomes 1. `shape` and `extents` are those of the source."""
    return _tensor(reduce.type_rule(fn, Value(TileType(pointee(source), (1,))), 0).dtype)


@_tensor_op
def tensor_scan(fn: str, source: Value, shape: Values, extents: Values) -> TileType:
    """As `scan_tensor`."""
    return source.type


@_tensor_op
def tensor_argsort(descending: bool, most: Value, source: Value, shape: Values, extents: Values) -> TileType:
    """As `argsort_tensor`. `shape` and `extents` are the source's, and the result's last axis has the extent `most`."""
    return _tensor(dtypes.int32)


@_tensor_op
def tensor_matmul(lhs: Value, rhs: Value, shape: Values, extents: Values, tiling: Shape) -> TileType:
    """As `multiply_tensors`: `shape` and `extents` are `(*batch, m, k, n)`."""
    return _tensor(dot.type_rule(*(Value(TileType(pointee(each), (1, 1))) for each in (lhs, rhs))).dtype)


@_tensor_op
def tensor_write(
    target: Value, origin: Values, source: Value, shape: Values, extents: Values, accumulates: bool, tiling: Shape
) -> None:
    """Sets `target[origin + p]` to `source[p]`, or adds to it atomically."""
    require(target.dtype is source.dtype, f"{pointee(source)} cannot be written into {pointee(target)}")


@_tensor_op
def tensor_load(source: Value, position: Values, mask: Value | None) -> TileType:
    """One element, or 0 where `mask` is false."""
    return TileType(pointee(source))


@_tensor_op
def tensor_store(target: Value, position: Values, element: Value, mask: Value | None, accumulates: bool) -> None:
    """Sets one element, or adds to it atomically, unless `mask` is false."""
    require_type("the element", TileType(pointee(target)), element)


@_tensor_op
def tensor_address(tensor: Value, is_written: bool) -> tuple[TileType, ...]:
    """A buffer and an offset at which the tensor lies in row-major order, for an op that works on memory."""
    return tensor.type, INDEX


@_tensor_op
def temporary(dtype: DType, count: Value) -> tuple[TileType, ...]:
    """A buffer and the offset of `count` elements, until the last use of the buffer. Memory planning replaces it."""
    return _tensor(dtype), INDEX
