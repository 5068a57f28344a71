"""What subscripts mean: a view, one element, or the place to which `assemble` writes."""

from typing import Any

import attrs

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.pypto import arrays, sizes
from ascendcore.dialects.pypto.arrays import Array
from ascendcore.dialects.pypto.elementwise import scalar
from ascendcore.dialects.pypto.shape import reshape, view
from ascendcore.dialects.pypto.sizes import Sizes
from ascendcore.dialects.pypto.symbolic import Size, SymbolicScalar, lowered, size, truth
from ascendcore.ir import Value, dtypes
from ascendcore.ops.graph import tensor_store


def is_whole(key: object) -> bool:
    entries = key if isinstance(key, tuple) else (key,)
    return all(isinstance(entry, slice) and entry.start is entry.stop is entry.step is None for entry in entries)


def _entries(key: object, array: Array) -> list[Any]:
    """One for each axis."""
    entries = list(key) if isinstance(key, tuple) else [key]
    dots = [k for k, entry in enumerate(entries) if entry is ...]
    require(len(dots) <= 1, "a subscript can have only one `...`")
    missing = array.rank - len(entries) + len(dots)
    require(missing >= 0, f"{array} has too few axes for {len(entries) - len(dots)} indices")
    at = dots[0] if dots else len(entries)
    entries[at : at + 1] = [slice(None)] * missing
    for entry in entries:
        require(not isinstance(entry, slice) or sizes.is_one(entry.step or 1), "the step of a slice must be 1")
    return entries


def _from_start(position: Any, extent: Size) -> Size:
    position = size(position)
    return size(extent + position) if isinstance(position, int) and position < 0 else position


def _starts(entries: list[Any], array: Array) -> Sizes:
    firsts = (entry.start if isinstance(entry, slice) else entry for entry in entries)
    return tuple(0 if first is None else _from_start(first, n) for first, n in zip(firsts, array.shape, strict=True))


def _element_inside(array: Array, position: Sizes) -> Value:
    inside: Any = True
    for axis, (at, extent) in enumerate(zip(position, array.valid, strict=True)):
        inside = inside & (holds := (at >= 0) & (at < extent))
        sizes.demand(
            holds, "out-of-bounds", f"index {{}} is outside axis {axis}, whose valid extent is {{}}", at, extent
        )
    return truth(lowered(inside))


def read(array: Array, key: object, valid_shape: Any = None) -> Array | SymbolicScalar:
    entries = _entries(key, array)
    starts, kept = _starts(entries, array), [axis for axis, entry in enumerate(entries) if isinstance(entry, slice)]
    if not kept:
        require(not array.dtype.is_float, f"only an integer can be read out of a tensor, not a {array.dtype}")
        element = arrays.element(array, sizes.in_ir(starts), _element_inside(array, starts))
        return SymbolicScalar.of(ops.cast(element, dtypes.int64))
    shape: list[Size] = [1] * array.rank
    for axis in kept:
        stop, extent = entries[axis].stop, array.shape[axis]
        shape[axis] = sizes.difference(extent if stop is None else _from_start(stop, extent), starts[axis])
    part = view(array, shape, starts, valid_shape=valid_shape)
    return part if len(kept) == array.rank else reshape(part, [shape[axis] for axis in kept])


def assign(target: Array, key: object, value: Any) -> None:
    """The value's own shape says how much is written, not the slice's stop."""
    entries = _entries(key, target)
    starts, kept = _starts(entries, target), [axis for axis, entry in enumerate(entries) if isinstance(entry, slice)]
    if not kept:
        inside = _element_inside(target, starts)
        tensor_store(target.value, sizes.in_ir(starts), scalar(value, target.dtype), inside, False)
        return
    if not isinstance(value, Array):
        raise Refusal(f"only a Tensor can be assigned to a slice, not {value!r}", hint="make one with pypto.full")
    require(value.rank == len(kept), f"{len(kept)} slices cannot take {value}")
    extents = dict(zip(kept, value.shape, strict=True))
    if len(kept) < target.rank:
        value = reshape(value, [extents.get(axis, 1) for axis in range(target.rank)])
    assemble(value, starts, target)


def assemble(source: Array, offsets: Any, target: Array, *, accumulates: bool = False) -> None:
    """Writes the valid part of `source`, or adds it."""
    require(source.rank == target.rank, f"{source} cannot be written into {target}: their ranks differ")
    require(source.dtype is target.dtype, f"{source.dtype} cannot be written into {target.dtype}", "use pypto.cast")
    starts, valid = sizes.sizes(offsets, "the offsets", target.rank), list(source.valid)
    is_empty = sizes.product(source.valid) == 0
    for axis, (start, count, extent) in enumerate(zip(starts, source.valid, target.shape, strict=True)):
        if not (sizes.same(start, 0) and sizes.same(source.shape[axis], extent)):
            text = f"{{}} valid elements from offset {{}} reach outside axis {axis} of the target, whose extent is {{}}"
            fits = is_empty | ((start >= 0) & (start + count <= extent))
            hint = "give the source a valid_shape, or check the offsets"
            sizes.demand(fits, "out-of-bounds", text, count, start, extent, hint=hint)
            valid[axis] = sizes.least(count, sizes.difference(extent, start))
    arrays.write(target, starts, attrs.evolve(source, valid=tuple(valid)), accumulates=accumulates)
