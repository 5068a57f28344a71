"""Operations whose positions come from a tensor of indices."""

from collections.abc import Callable, Sequence
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.pypto import arrays, sizes
from ascendcore.dialects.pypto.arrays import Array, element, require_array
from ascendcore.dialects.pypto.elementwise import OPERATIONS as ELEMENTWISE
from ascendcore.dialects.pypto.elementwise import filled, mapped, scalar
from ascendcore.dialects.pypto.shape import unsqueeze
from ascendcore.dialects.pypto.sizes import Sizes
from ascendcore.dialects.pypto.symbolic import Size, lowered
from ascendcore.ir import Runs, TileType, Value, Values, dtypes, region
from ascendcore.ops import graph


def _require_index(index: Array) -> None:
    dtype = require_array(index, "the index").dtype
    require(dtype in (dtypes.int32, dtypes.int64), f"the index must be DT_INT32 or DT_INT64, not {dtype}")


def checked(index: Value, extent: Size, axis: int) -> tuple[Value, Value]:
    """The index as int64, or 0 if it is outside `extent`, and whether it is inside."""
    index = ops.cast(index, dtypes.int64)
    inside = ops.within(index, lowered(extent))
    text = f"index {{}} is outside axis {axis}, whose valid extent is {{}}"
    ops.check(inside, "out-of-bounds", text, (index, lowered(extent)))
    return ops.where(inside, index, 0), inside


def _part_within(index: Array, source: Array, skipped: int | None) -> Sizes:
    """The valid positions of `index` that are also valid in `source`, on every axis but one."""
    require(index.rank == source.rank, f"the index must have the rank of {source}, not {index.rank}")
    valid = list(index.valid)
    for axis in set(range(index.rank)) - {skipped}:
        text = f"the index has {{}} entries on axis {axis}, where {source} has {{}}"
        sizes.demand(index.shape[axis] <= source.shape[axis], "compile", text, index.shape[axis], source.shape[axis])
        valid[axis] = sizes.least(valid[axis], source.valid[axis])
    return tuple(valid)


def _gathered(input: Array, axis: int, index: Array, valid: Sizes, others: Sequence[int]) -> Array:
    """`index` has the result's shape. The other axes of `input` run along the result's axes `others`."""

    def picked(entry: Value, *position: Value) -> Value:
        at, inside = checked(entry, input.valid[axis], axis)
        return element(input, (*position[:axis], at, *position[axis:]), inside)

    return arrays.computed(index.shape, valid, picked, index, *(arrays.positions(index.shape, k) for k in others))


def gather(input: Array, dim: int, index: Array) -> Array:
    axis = sizes.axis_of(dim, require_array(input).rank)
    _require_index(index)
    others = [each for each in range(input.rank) if each != axis]
    return _gathered(input, axis, index, _part_within(index, input, axis), others)


def index_select(input: Array, dim: int, index: Array) -> Array:
    axis = sizes.axis_of(dim, require_array(input).rank)
    _require_index(index)
    own = range(axis, axis + index.rank)
    shape, valid = sizes.replaced(input.shape, axis, *index.shape), sizes.replaced(input.valid, axis, *index.valid)
    others = [each for each in range(len(shape)) if each not in own]
    return _gathered(input, axis, arrays.rearranged(index, shape, valid, own), valid, others)


def one_hot(input: Array, num_classes: int) -> Array:
    require(require_array(input).dtype.is_int, f"one_hot takes integers, not {input.dtype}")
    require(isinstance(num_classes, int) and num_classes > 0, f"num_classes must be at least 1, not {num_classes!r}")

    def is_own(x: Value, position: Value) -> Value:
        return ops.cast(ops.apply("eq", checked(x, num_classes, input.rank)[0], position), dtypes.int64)

    return mapped(is_own, unsqueeze(input, -1), arrays.positions((num_classes,), 0))


def scatter(input: Array, dim: int, index: Array, src: Any, *, reduce: str | None = None) -> Array:
    axis = sizes.axis_of(dim, require_array(input).rank)
    _require_index(index)
    require(reduce in (None, "add", "multiply"), f'reduce must be "add" or "multiply", not {reduce!r}')
    if not isinstance(src, Array):
        number = int(src) if isinstance(src, float) and input.dtype.is_int else src
        src = filled(index.shape, index.valid, scalar(number, input.dtype))
    require(src.dtype is input.dtype, f"{src.dtype} cannot be scattered into {input.dtype}", "use pypto.cast")
    valid = tuple(map(sizes.least, _part_within(index, input, axis), _part_within(index, src, None)))
    result = arrays.copied(input)

    def put(position: Values) -> None:
        at, inside = checked(element(index, position), input.valid[axis], axis)
        place, value = sizes.replaced(position, axis, at), element(src, position)
        if reduce == "multiply":
            value = ops.binary("mul", element(result, place, inside), value)
        graph.tensor_store(result.value, place, value, inside, reduce == "add")

    def put_layer(layer: Value) -> Values:
        """Positions that agree on `axis` reach different elements, so they can be updated together."""
        shape, extents = (sizes.replaced(each, axis, 1) for each in (index.shape, valid))
        arrays.for_each(shape, extents, lambda position: put(sizes.replaced(position, axis, layer)))
        return ()

    if reduce == "multiply":
        layers = region(put_layer, TileType(dtypes.int64), runs=Runs.REPEATEDLY)
        ops.for_loop(lowered(0), lowered(valid[axis]), lowered(1), (), layers)
    else:
        arrays.for_each(index.shape, valid, put)
    return result


def _put_rows(target: Array, first: int, indices: Sequence[Array], values: Array, *, accumulates: bool) -> None:
    """Axis `first` of `values` runs along the vectors `indices`, which give the target's axes from `first` on."""
    require(values.dtype is target.dtype, f"{values.dtype} cannot be put into {target.dtype}", "use pypto.cast")
    require(
        values.rank + len(indices) - 1 == target.rank, f"{values} does not fit {target} with {len(indices)} indices"
    )
    for index in indices:
        require(index.rank == 1 and index.dtype.is_int, f"an index must be a vector of integers, not {index}")
        sizes.require_same(index.shape[0], values.shape[first], "the index has {} entries, and the source has {}")
    room = (
        *target.shape[:first],
        sizes.least(*(each.valid[0] for each in indices)),
        *target.shape[first + len(indices) :],
    )
    for axis in set(range(values.rank)) - {first}:
        text = f"the source has {{}} entries on axis {axis}, where {target} has {{}}"
        sizes.demand(values.shape[axis] <= room[axis], "compile", text, values.shape[axis], room[axis])
    # Copies, since they may be the target itself.
    values, indices = arrays.copied(values), [arrays.copied(index) for index in indices]

    def put(position: Values) -> None:
        entries = (element(index, position[first : first + 1]) for index in indices)
        places, insides = zip(*(checked(x, target.shape[k], k) for k, x in enumerate(entries, first)), strict=True)
        place = sizes.replaced(position, first, *places)
        graph.tensor_store(target.value, place, element(values, position), ops.all_of(*insides), accumulates)

    arrays.for_each(values.shape, tuple(map(sizes.least, values.valid, room)), put)


def index_put_(input: Array, indices: Sequence[Array], values: Array, accumulate: bool = False) -> None:
    require(isinstance(indices, list | tuple) and indices, "the indices must be a tuple of tensors")
    vectors = [require_array(index, "an index") for index in indices]
    _put_rows(input, 0, vectors, require_array(values, "the values"), accumulates=bool(accumulate))


def index_add_(input: Array, dim: int, index: Array, source: Array, *, alpha: float = 1) -> None:
    _require_index(index)
    scaled = require_array(source, "the source") if alpha == 1 else ELEMENTWISE["mul"](source, alpha)
    _put_rows(input, sizes.axis_of(dim, input.rank), [index], scaled, accumulates=True)


def index_add_ub(input: Array, dim: int, index: Array, source: Array, *, alpha: float = 1) -> Array:
    index_add_(result := arrays.copied(require_array(input)), dim, index, source, alpha=alpha)
    return result


OPERATIONS: dict[str, Callable[..., Array]] = {
    fn.__name__: fn for fn in (gather, index_select, one_hot, scatter, index_add_ub)
}

IN_PLACE: dict[str, Callable[..., None]] = {
    "index_put_": index_put_,
    "index_add_": index_add_,
    "index_add": index_add_,  # it changes its input too
    "index_add__ub": index_add_,
}
