"""Operations that rearrange a tensor's elements, or choose a part of them."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.pypto import arrays, device_rules, sizes, types
from ascendcore.dialects.pypto.arrays import Array, rearranged, require_array
from ascendcore.dialects.pypto.conversion import reinterpret
from ascendcore.dialects.pypto.creation import new_shape, valid_part
from ascendcore.dialects.pypto.elementwise import expanded, filled, joint_space, mapped, scalar
from ascendcore.dialects.pypto.options import without_vector_tiles
from ascendcore.dialects.pypto.sizes import Sizes
from ascendcore.dialects.pypto.symbolic import Size, ceildiv, lowered, size
from ascendcore.ir import Value, dtypes
from ascendcore.ir.builder import current
from ascendcore.ops.graph import tensor_argument, tensor_reshape, tensor_slice


def _argument_name(tensor: Value) -> str:
    """Of the argument that this tensor is a part of, if any."""
    while (source := current().definition(tensor)) and source.spec in (tensor_slice, tensor_reshape):
        tensor = source.args["source"]
    return current().names.get(source.args["buffer"], "") if source and source.spec is tensor_argument else ""


def view(
    input: Array, shape: Any = None, offsets: Any = None, *, valid_shape: Any = None, dtype: object = None
) -> Array:
    if dtype is not None:
        device_rules.check_aligned_rows("a view as another dtype", require_array(input))
        return reinterpret(input, types.in_ir(dtype))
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
    ops.tensor_view(_argument_name(input.value), sizes.in_ir(extents), sizes.in_ir(starts), sizes.in_ir(valid))
    return attrs.evolve(rearranged(input, extents, tuple(valid), range(rank), starts), viewed=(input, starts))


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
    return input if a == b else permute(input, order)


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


def _reshaped_valid(source: Array, shape: Sizes) -> tuple[Sizes, bool]:
    """The valid shape, and whether it holds valid elements only.

    An axis that stays keeps its valid extent. Of the axes that merge or split, the first covers all that was valid.
    """
    valid, old, new = list(shape), _wide_axes(source.shape), _wide_axes(shape)
    for end in (0, -1):
        while old and new and sizes.same(source.shape[old[end]], shape[new[end]]):
            valid[new.pop(end)] = source.valid[old.pop(end)]
    is_exact = all(sizes.same(source.valid[axis], source.shape[axis]) for axis in old[1:])
    if old and not sizes.same(source.valid[old[0]], source.shape[old[0]]):
        is_exact &= len(new) == 1
        if new:
            count = sizes.product([source.valid[old[0]], *(source.shape[axis] for axis in old[1:])])
            inner = sizes.product(shape[axis] for axis in new[1:])
            valid[new[0]] = count if sizes.is_one(inner) else size(ceildiv(count, inner))
    units = (live for extent, live in zip(source.shape, source.valid, strict=True) if sizes.is_one(extent))
    return (sizes.product([valid[0], *units]), *valid[1:]), is_exact


def _reshaped_extents(input: Array, shape: Any) -> Sizes:
    count = sizes.product(require_array(input).shape)
    extents = _inferred(shape, count)
    text = f"{input} cannot be reshaped to {list(extents)}: it has {{}} elements, not {{}}"
    sizes.require_same(count, sizes.product(extents), text)
    return extents


def reshape(input: Array, shape: Any, *, valid_shape: Any = None) -> Array:
    extents = _reshaped_extents(input, shape)
    valid, is_exact = _reshaped_valid(input, extents)
    asked = valid_part(extents, valid_shape) if valid_shape else valid
    old, new = _wide_axes(input.shape), _wide_axes(extents)
    with without_vector_tiles():
        if not (input.is_full or (is_exact and sizes.all_same(asked, valid))):
            return _repacked(input, extents, asked) if valid_shape else arrays.reshaped(fillpad(input), extents, valid)
    if sizes.all_same(tuple(input.shape[k] for k in old), tuple(extents[k] for k in new)):
        axes = dict(zip(old, new, strict=True))
        return rearranged(input, extents, asked, [axes.get(axis) for axis in range(input.rank)])
    return arrays.reshaped(input, extents, asked)


def _repacked(input: Array, shape: Sizes, valid: Sizes) -> Array:
    """If both have equally many valid elements, those keep their order. Otherwise each element keeps its position."""
    is_packed = sizes.product(input.valid) == sizes.product(valid)
    memory = arrays.empty(input.dtype, (sizes.product(shape),), is_zeroed=True)

    def laid_out(whole: Sizes, live: Sizes) -> Array:
        extents = tuple(
            a if sizes.same(a, b) else size(a + (b - a) * is_packed) for a, b in zip(whole, live, strict=True)
        )
        return arrays.reshaped(memory, extents, live, is_alias=True)

    arrays.write(laid_out(input.shape, input.valid), (0,) * input.rank, input)
    return rearranged(laid_out(shape, valid), shape, valid, range(len(shape)))


def alias(input: Array, shape: Any, valid_shape: Any) -> Array | None:
    """A reshape that shares the memory of `input`, or None if it needs a copy."""
    extents = _reshaped_extents(input, shape)
    valid, is_exact = _reshaped_valid(input, extents)
    if valid_shape:
        valid = tuple(map(sizes.least, valid, valid_part(extents, valid_shape)))
    return arrays.reshaped(input, extents, valid, is_alias=True) if is_exact and not input.has_gaps else None


def unsqueeze(input: Array, dim: int) -> Array:
    axis = sizes.axis_of(dim, require_array(input).rank + 1)
    shape, valid = ((*each[:axis], 1, *each[axis:]) for each in (input.shape, input.valid))
    return rearranged(input, shape, valid, [each + (each >= axis) for each in range(input.rank)])


def clone(input: Array) -> Array:
    return arrays.copied(require_array(input))


def expand_clone(input: Array, shape: Any, *, valid_shape: Any = None) -> Array:
    extents = new_shape(shape, require_array(input).rank)
    joint, valid = joint_space((extents, valid_part(extents, valid_shape)), (input.shape, input.valid))
    require(_wide_axes(joint) == _wide_axes(extents), f"{input} cannot be expanded to {list(extents)}")
    return expanded(input, extents, valid)


def _padded(input: Array, shape: Sizes, mode: str, value: Any) -> Array:
    require(mode == "constant", f'the only mode of padding is "constant", not {mode!r}')
    padding = scalar(value, input.dtype)
    if sizes.all_same(input.valid, shape):
        return input
    result = filled(shape, shape, padding)
    arrays.write(result, (0,) * input.rank, input)
    return result


def fillpad(input: Array, mode: str = "constant", value: Any = 0) -> Array:
    return _padded(require_array(input), input.shape, mode, value)


def pad(input: Array, padding: Any, mode: str = "constant", value: Any = 0) -> Array:
    amounts, rank = sizes.sizes(padding, "the padding"), require_array(input).rank
    require(len(amounts) in (2, 4) and len(amounts) <= 2 * rank, f"{list(amounts)} is no padding for {input}")
    is_after = all(sizes.same(each, 0) for each in amounts[::2]) and all(int(each) >= 0 for each in amounts[1::2])
    require(is_after, f"padding can only be added at the end of an axis, not as {list(amounts)}")
    added = (*(0,) * (rank - len(amounts) // 2), *amounts[::-2])
    return _padded(input, tuple(size(a + b) for a, b in zip(input.shape, added, strict=True)), mode, value)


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
    has_gaps = not all(sizes.same(each.valid[axis], each.shape[axis]) for each in tensors[:-1])
    result = arrays.empty(first.dtype, shape, tuple(valid), is_zeroed=has_gaps)
    for part, start in zip(tensors, starts, strict=False):
        arrays.write(result, sizes.replaced((0,) * first.rank, axis, size(start)), part)
    return result


def _triangle(keeps: str, input: Array, diagonal: Size = 0) -> Array:
    require(require_array(input).rank >= 2, f"{input} has no triangles")
    offset = lowered(diagonal)

    def kept(x: Value, row: Value, column: Value) -> Value:
        return ops.where(ops.apply(keeps, ops.apply("sub", column, row), offset), x, 0)

    return mapped(kept, input, *(arrays.positions(input.shape, input.rank - back) for back in (2, 1)))


def _lanes(input: Array, step: int, first: int) -> Array:
    """As `input[..., first::step]`."""
    text = f"the last axis must be a multiple of {step}, not {{}}"
    sizes.demand(require_array(input).shape[-1] % step == 0, "compile", text, input.shape[-1])
    shape = (*input.shape[:-1], size(input.shape[-1] // step))
    valid = (*input.valid[:-1], size((input.valid[-1] + (step - 1 - first)) // step))
    return arrays.every_nth(input, shape, valid, input.rank - 1, step, first)


_PATTERNS = {1: (2, 0), 2: (2, 1), 3: (4, 0), 4: (4, 1), 5: (4, 2), 6: (4, 3), 7: (1, 0)}
"""The step and the first lane of each `pattern_mode`."""


def gathermask(input: Array, pattern_mode: int) -> Array:
    require(pattern_mode in _PATTERNS, f"pattern_mode must be from 1 to 7, not {pattern_mode!r}")
    return _lanes(input, *_PATTERNS[pattern_mode])


def deinterleave(input: Array, other: Array | None = None) -> tuple[Array, Array]:
    stream = input if other is None else concat([input, other], -1)
    return _lanes(stream, 2, 0), _lanes(stream, 2, 1)


def interleave(input: Array, other: Array) -> tuple[Array, Array]:
    """The two halves of the stream `input[0], other[0], input[1], ...`."""
    pairs = concat([unsqueeze(input, -1), unsqueeze(other, -1)], -1)
    stream = reshape(pairs, [*input.shape[:-1], input.shape[-1] * 2])
    first, second = (view(stream, input.shape, [*[0] * (input.rank - 1), start]) for start in (0, input.shape[-1]))
    return first, second


def pack(input: Array) -> Array:
    return reinterpret(reshape(input, [sizes.product(require_array(input).shape)]), dtypes.uint8)


def unpack(input: Array, dtype: object) -> Array:
    require(require_array(input).dtype is dtypes.uint8, f"unpack takes DT_UINT8, not {input.dtype}")
    return reinterpret(reshape(input, [sizes.product(input.shape)]), types.in_ir(dtype))


_AS_NAMED: tuple[Callable[..., Any], ...] = (
    view, permute, transpose, unsqueeze, clone, expand_clone, fillpad, pad, concat, gathermask, interleave,
    deinterleave, pack, unpack,
)  # fmt: skip

OPERATIONS: dict[str, Callable[..., Any]] = {
    **{fn.__name__: fn for fn in _AS_NAMED},
    "triu": functools.partial(_triangle, "ge"),
    "tril": functools.partial(_triangle, "le"),
}
