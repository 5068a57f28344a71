"""Operations that rearrange a tensor's elements, or choose a part of them."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.pypto import sizes
from ascendcore.dialects.pypto.arrays import Array, Guard, formula, guarded, memory_of, packed, rearranged
from ascendcore.dialects.pypto.creation import new_shape, valid_part
from ascendcore.dialects.pypto.elementwise import expanded, joint_space, require_array, scalar
from ascendcore.dialects.pypto.sizes import Sizes
from ascendcore.dialects.pypto.symbolic import Size, ceildiv, lowered, size
from ascendcore.ir import Value, Values
from ascendcore.ir.builder import current


def view(
    input: Array, shape: Any = None, offsets: Any = None, *, valid_shape: Any = None, dtype: object = None
) -> Array:
    if dtype is not None:
        raise Refusal("a view as another dtype is valid on the device, and is not built", code="unsupported")
    rank = require_array(input).rank
    extents, starts = new_shape(shape, rank, if_late="compile"), sizes.sizes(offsets, "the offsets", rank)
    asked, valid = valid_part(extents, valid_shape), []
    for axis, start in enumerate(starts):
        sizes.demand(start >= 0, "out-of-bounds", f"the view starts at {{}} on axis {axis}", start)
        left = sizes.difference(input.valid[axis], start)
        valid.append(sizes.least(asked[axis], left) if sizes.same(start, 0) else sizes.clamped(left, asked[axis]))
        if valid_shape:
            fits = (start + asked[axis] <= input.shape[axis]) | (asked[axis] == 0)
            text = (
                f"valid_shape reaches {{}} on axis {axis}, whose extent is {{}}; it is clipped here, not on the device"
            )
            sizes.demand(
                fits, "device-differs", text, start + asked[axis], input.shape[axis], hint="limit it with .min()"
            )
    name = current().names.get(input.memory.buffer, "") if input.memory else ""
    ops.tensor_view(name, sizes.in_ir(extents), sizes.in_ir(starts), sizes.in_ir(valid))
    return rearranged(input, extents, tuple(valid), range(rank), starts)


def permute(input_tensor: Array, dims: Sequence[int]) -> Array:
    rank = require_array(input_tensor).rank
    order = [sizes.axis_of(dim, rank) for dim in dims]
    require(sorted(order) == list(range(rank)), f"{list(dims)} is not an order of the axes of {input_tensor}")
    shape, valid = (tuple(each[axis] for axis in order) for each in (input_tensor.shape, input_tensor.valid))
    return rearranged(input_tensor, shape, valid, [order.index(axis) for axis in range(rank)])


def transpose(input: Array, dim0: int, dim1: int) -> Array:
    order = list(range(require_array(input).rank))
    a, b = sizes.axis_of(dim0, input.rank), sizes.axis_of(dim1, input.rank)
    order[a], order[b] = b, a
    return permute(input, order)


def _wide_axes(shape: Sizes) -> list[int]:
    return [axis for axis, extent in enumerate(shape) if not sizes.is_one(extent)]


def _inferred(shape: Any, count: Size) -> Sizes:
    extents = sizes.sizes(shape, "the shape")
    others = [extent for extent in extents if not sizes.same(extent, -1)]
    if len(others) == len(extents) - 1:
        rest = sizes.product(others)
        require(isinstance(count, int) and isinstance(rest, int) and rest > 0, "-1 stands only among static extents")
        extents = tuple(count // rest if sizes.same(extent, -1) else extent for extent in extents)
    return new_shape(extents)


def _reshaped_valid(source: Array, shape: Sizes) -> Sizes:
    """Axes that stay keep their valid extent. Of those that merge or split, the first covers all that was valid."""
    valid, old, new = list(shape), _wide_axes(source.shape), _wide_axes(shape)
    for end in (0, -1):
        while old and new and sizes.same(source.shape[old[end]], shape[new[end]]):
            valid[new.pop(end)] = source.valid[old.pop(end)]
    if old and new and not sizes.same(source.valid[old[0]], source.shape[old[0]]):
        count = sizes.product([source.valid[old[0]], *(source.shape[axis] for axis in old[1:])])
        inner = sizes.product(shape[axis] for axis in new[1:])
        valid[new[0]] = count if sizes.is_one(inner) else size(ceildiv(count, inner))
    units = (live for extent, live in zip(source.shape, source.valid, strict=True) if sizes.is_one(extent))
    return (sizes.product([valid[0], *units]), *valid[1:])


def reshape(input: Array, shape: Any, *, valid_shape: Any = None) -> Array:
    count = sizes.product(require_array(input).shape)
    extents = _inferred(shape, count)
    text = f"{input} cannot be reshaped to {list(extents)}: it has {{}} elements, not {{}}"
    sizes.require_same(count, sizes.product(extents), text)
    valid = valid_part(extents, valid_shape) if valid_shape else _reshaped_valid(input, extents)
    old, new = _wide_axes(input.shape), _wide_axes(extents)
    if not valid_shape and sizes.all_same(tuple(input.shape[k] for k in old), tuple(extents[k] for k in new)):
        axes = dict(zip(old, new, strict=True))
        return rearranged(input, extents, valid, [axes.get(axis) for axis in range(input.rank)])
    source = packed(fillpad(input))
    memory = attrs.evolve(memory_of(source), strides=sizes.row_major(extents))
    return Array(input.dtype, extents, valid, memory, source.reads)


def unsqueeze(input: Array, dim: int) -> Array:
    axis = sizes.axis_of(dim, require_array(input).rank + 1)
    shape, valid = ((*each[:axis], 1, *each[axis:]) for each in (input.shape, input.valid))
    return rearranged(input, shape, valid, [each + (each >= axis) for each in range(input.rank)])


def clone(input: Array) -> Array:
    return require_array(input)


def expand_clone(input: Array, shape: Any, *, valid_shape: Any = None) -> Array:
    extents = new_shape(shape, require_array(input).rank)
    joint, valid = joint_space((extents, valid_part(extents, valid_shape)), (input.shape, input.valid))
    require(_wide_axes(joint) == _wide_axes(extents), f"{input} cannot be expanded to {list(extents)}")
    return expanded(input, extents, valid)


def fillpad(input: Array, mode: str = "constant", value: Any = 0) -> Array:
    require(mode == "constant", f'the only mode of padding is "constant", not {mode!r}')
    shape, padding = require_array(input).shape, scalar(value, input.dtype)
    ragged = [axis for axis in range(input.rank) if not sizes.same(input.valid[axis], shape[axis])]

    def rule(position: Values, guard: Guard) -> Value:
        inside = ops.all_of(*(ops.apply("lt", position[axis], lowered(input.valid[axis])) for axis in ragged))
        return ops.where(inside, input.element(position, guarded(guard, inside)), padding)

    return formula(shape, shape, rule, input) if ragged else input


def concat(tensors: Sequence[Array], dim: int = 0) -> Array:
    require(isinstance(tensors, list | tuple) and tensors, "concat takes a list of tensors")
    first = require_array(tensors[0])
    axis = sizes.axis_of(dim, first.rank)
    for other in map(require_array, tensors):
        text = f"{first} and {other} cannot be joined along axis {axis}"
        require(other.dtype is first.dtype and other.rank == first.rank, text)
        for each in set(range(first.rank)) - {axis}:
            sizes.require_same(first.shape[each], other.shape[each], f"{text}: {{}} is not {{}}")
    starts = list(itertools.accumulate((each.shape[axis] for each in tensors), initial=0))
    shape = sizes.replaced(first.shape, axis, size(starts[-1]))
    valid = [sizes.least(*column) for column in zip(*(each.valid for each in tensors), strict=True)]
    valid[axis] = size(starts[-2] + tensors[-1].valid[axis])

    def rule(position: Values, guard: Guard) -> Value:
        element = ops.constant(0, first.dtype)
        for part, start in zip(tensors, starts, strict=False):
            local = ops.apply("sub", position[axis], lowered(start))
            inside = ops.within(local, lowered(part.valid[axis]))
            chosen = part.element(sizes.replaced(position, axis, local), guarded(guard, inside))
            element = ops.where(inside, chosen, element)
        return element

    return formula(shape, tuple(valid), rule, *tensors)


def _triangle(keeps: str, input: Array, diagonal: Size = 0) -> Array:
    require(require_array(input).rank >= 2, f"{input} has no triangles")

    def rule(position: Values, guard: Guard) -> Value:
        kept = ops.apply(keeps, ops.apply("sub", position[-1], position[-2]), lowered(diagonal))
        return ops.where(kept, input.element(position, guard), 0)

    return formula(input.shape, input.valid, rule, input)


OPERATIONS: dict[str, Callable[..., Array]] = {
    **{fn.__name__: fn for fn in (view, permute, transpose, unsqueeze, clone, expand_clone, fillpad, concat)},
    "triu": functools.partial(_triangle, "ge"),
    "tril": functools.partial(_triangle, "le"),
}
