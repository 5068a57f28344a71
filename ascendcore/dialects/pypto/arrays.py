"""A tensor of the graph with its symbolic shapes, and the few graph ops from which all of PyPTO's are built."""

from collections.abc import Callable, Sequence

import attrs

from ascendcore import ops
from ascendcore.diagnostics import Refusal
from ascendcore.dialects.pypto import sizes
from ascendcore.dialects.pypto.options import vector_tiling
from ascendcore.dialects.pypto.sizes import Sizes
from ascendcore.ir import DType, Runs, TileType, Value, Values, dtypes, region
from ascendcore.ops import graph
from ascendcore.ops.memory import pointee


@attrs.frozen(eq=False)
class Array:
    value: Value
    shape: Sizes
    valid: Sizes
    """Only the positions below these hold data."""
    is_nz: bool = False
    """The device keeps it in the NZ format. Here its elements are in their logical order all the same."""
    has_gaps: bool = False
    """It is an argument that is not contiguous."""
    viewed: "tuple[Array, Sizes] | None" = None
    """For a view that is not written to: its source, and its offsets there."""

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"

    @property
    def dtype(self) -> DType:
        return pointee(self.value)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_full(self) -> bool:
        return sizes.all_same(self.valid, self.shape)

    @property
    def space(self) -> tuple[Values, Values]:
        """The `shape` and `extents` of a graph op."""
        return sizes.in_ir(self.shape), sizes.in_ir(self.valid)


def require_array(thing: object, what: str = "the input") -> Array:
    if not isinstance(thing, Array):
        raise Refusal(f"{what} must be a Tensor, not {thing!r}")
    return thing


def empty(dtype: DType, shape: Sizes, valid: Sizes | None = None, *, is_zeroed: bool = False) -> Array:
    return Array(graph.tensor_empty(dtype, sizes.in_ir(shape), is_zeroed), shape, valid or shape)


def positions(shape: Sizes, axis: int) -> Array:
    """Each element is its position along `axis`, as int64."""
    return Array(graph.tensor_positions(axis, sizes.in_ir(shape)), shape, shape)


def computed(shape: Sizes, valid: Sizes, fn: Callable[..., Value], *sources: Array) -> Array:
    """`fn` of the elements at each position of `sources`, which have this shape."""
    element = region(lambda *each: [fn(*each)], *(TileType(each.dtype) for each in sources), runs=Runs.REPEATEDLY)
    values = tuple(source.value for source in sources)
    return Array(
        graph.tensor_map(values, sizes.in_ir(shape), sizes.in_ir(valid), element, vector_tiling()), shape, valid
    )


def strided(source: Array, shape: Sizes, valid: Sizes, steps: graph.Steps, offsets: Sizes | None = None) -> Array:
    """The element at `p` is that of `source` at `offsets + steps @ p`."""
    origin = sizes.in_ir(offsets or (0,) * source.rank)
    value = graph.tensor_slice(source.value, sizes.in_ir(shape), sizes.in_ir(valid), origin, steps)
    return Array(value, shape, valid, source.is_nz)


def rearranged(
    source: Array, shape: Sizes, valid: Sizes, axes: Sequence[int | None], offsets: Sizes | None = None
) -> Array:
    """Axis `k` of `source` starts at `offsets[k]` and runs along `axes[k]` of the result, or stays there for None."""
    steps = tuple(tuple(int(axis == each) for each in range(len(shape))) for axis in axes)
    return strided(source, shape, valid, steps, offsets)


def every_nth(source: Array, shape: Sizes, valid: Sizes, axis: int, step: int, first: int) -> Array:
    """As `source[first::step]` on `axis`."""
    axes = range(source.rank)
    steps = tuple(tuple((step if k == axis else 1) * (k == each) for each in axes) for k in axes)
    return strided(source, shape, valid, steps, tuple(first * (k == axis) for k in axes))


def copied(source: Array) -> Array:
    return rearranged(source, source.shape, source.valid, range(source.rank))


def reshaped(source: Array, shape: Sizes, valid: Sizes, *, is_alias: bool = False) -> Array:
    """Every position below `valid` must be one that is valid in `source`."""
    value = graph.tensor_reshape(source.value, sizes.in_ir(shape), sizes.in_ir(valid), is_alias)
    return Array(value, shape, valid, source.is_nz)


def write(target: Array, offsets: Sizes, source: Array, *, accumulates: bool = False) -> None:
    """The valid part of `source` must fit."""
    graph.tensor_write(target.value, sizes.in_ir(offsets), source.value, *source.space, accumulates, vector_tiling())


def element(source: Array, position: Sequence[Value], mask: Value | None = None) -> Value:
    """Where `mask` holds, `position` must be valid. Elsewhere the result is 0."""
    return graph.tensor_load(source.value, tuple(position), mask)


def for_each(shape: Sizes, valid: Sizes, action: Callable[[Values], object]) -> None:
    """Builds `action` for each valid position. It may load and store elements."""

    def body(*position: Value) -> Values:
        action(position)
        return ()

    code = region(body, *[TileType(dtypes.int64)] * len(shape), runs=Runs.REPEATEDLY)
    ops.each_element(sizes.in_ir(valid), sizes.expected(shape), code, vector_tiling())
