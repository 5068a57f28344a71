"""Operations whose positions come from a tensor of indices."""

from collections.abc import Callable
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.pypto import sizes
from ascendcore.dialects.pypto.arrays import Array, Guard, copied, each, formula, memory_of
from ascendcore.dialects.pypto.elementwise import filled, require_array, scalar
from ascendcore.dialects.pypto.symbolic import Size, lowered
from ascendcore.ir import Value, Values, dtypes


def _require_index(index: Array) -> None:
    dtype = require_array(index, "the index").dtype
    require(dtype in (dtypes.int32, dtypes.int64), f"the index must be DT_INT32 or DT_INT64, not {dtype}")


def _checked(index: Value, extent: Size, axis: int, guard: Guard) -> tuple[Value, Value]:
    """The index as int64, or 0 if it is outside `extent`, and whether it is inside."""
    index = ops.cast(index, dtypes.int64)
    inside = ops.within(index, lowered(extent))
    holds = ops.apply("or", inside, ops.unary("not", guard)) if guard else inside
    text = f"index {{}} is outside axis {axis}, whose valid extent is {{}}"
    ops.check(holds, "out-of-bounds", text, (index, lowered(extent)))
    return ops.where(inside, index, 0), inside


def _part_within(index: Array, source: Array, skipped: int | None) -> sizes.Sizes:
    """The valid positions of `index` that are also valid in `source`, on every axis but one."""
    require(index.rank == source.rank, f"the index must have the rank of {source}, not {index.rank}")
    valid = list(index.valid)
    for axis in set(range(index.rank)) - {skipped}:
        text = f"the index has {{}} entries on axis {axis}, where {source} has {{}}"
        sizes.demand(index.shape[axis] <= source.shape[axis], "compile", text, index.shape[axis], source.shape[axis])
        valid[axis] = sizes.least(valid[axis], source.valid[axis])
    return tuple(valid)


def gather(input: Array, dim: int, index: Array) -> Array:
    axis = sizes.axis_of(dim, require_array(input).rank)
    _require_index(index)

    def rule(position: Values, guard: Guard) -> Value:
        picked, inside = _checked(index.element(position, guard), input.valid[axis], axis, guard)
        return ops.where(inside, input.element(sizes.replaced(position, axis, picked), guard), 0)

    return formula(index.shape, _part_within(index, input, axis), rule, input, index)


def index_select(input: Array, dim: int, index: Array) -> Array:
    axis = sizes.axis_of(dim, require_array(input).rank)
    _require_index(index)
    after = axis + index.rank

    def rule(position: Values, guard: Guard) -> Value:
        picked, inside = _checked(index.element(position[axis:after], guard), input.valid[axis], axis, guard)
        return ops.where(inside, input.element((*position[:axis], picked, *position[after:]), guard), 0)

    shape, valid = sizes.replaced(input.shape, axis, *index.shape), sizes.replaced(input.valid, axis, *index.valid)
    return formula(shape, valid, rule, input, index)


def scatter(input: Array, dim: int, index: Array, src: Any, *, reduce: str | None = None) -> Array:
    axis = sizes.axis_of(dim, require_array(input).rank)
    _require_index(index)
    require(reduce in (None, "add", "multiply"), f'reduce must be "add" or "multiply", not {reduce!r}')
    if reduce == "multiply":
        raise Refusal('scatter with reduce="multiply" is valid on the device, and is not built', code="unsupported")
    if not isinstance(src, Array):
        number = int(src) if isinstance(src, float) and input.dtype.is_int else src
        src = filled(index.shape, index.valid, scalar(number, input.dtype))
    require(src.dtype is input.dtype, f"{src.dtype} cannot be scattered into {input.dtype}", "use pypto.cast")
    valid = tuple(map(sizes.least, _part_within(index, input, axis), _part_within(index, src, None)))
    result = copied(input)
    target = memory_of(result)

    def put(position: Values) -> None:
        picked, inside = _checked(index.element(position, None), input.valid[axis], axis, None)
        offset, value = target.offset(sizes.replaced(position, axis, picked)), src.element(position, None)
        if reduce:
            ops.atomic("add", target.buffer, offset, value, inside)
        else:
            ops.store(target.buffer, offset, value, inside)

    each(Array(index.dtype, index.shape, valid, index.element), put)
    return result


OPERATIONS: dict[str, Callable[..., Array]] = {fn.__name__: fn for fn in (gather, index_select, scatter)}
