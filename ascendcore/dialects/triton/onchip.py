"""The buffer language, `triton.extension.buffer.language`."""

import enum
import math
from collections.abc import Sequence
from typing import Self

import attrs

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.triton import types
from ascendcore.dialects.triton.conversion import number_type
from ascendcore.dialects.triton.indexing import indices
from ascendcore.dialects.triton.tensor import require_shape, static_ints, tensor
from ascendcore.dialects.triton.tensor import to_tensor as as_tensor
from ascendcore.frontend import Traced
from ascendcore.ir import Shape, Value, Values, dtypes
from ascendcore.ir.builder import current
from ascendcore.ops.memory import pointee
from ascendcore.ops.onchip import View

__all__ = ["address_space", "alloc", "buffer", "subview", "to_buffer", "to_tensor"]

_BLOCK_BYTES = 32

address_space = enum.Enum("address_space", "UB L1 L0A L0B L0C")


@attrs.frozen(eq=False, repr=False)
class buffer(Traced):
    handle: Value
    origin: Values
    view: View
    loop_depth: int
    """An allocation in a loop is one memory for all trips, so it cannot be carried from one to the next."""

    @property
    def operands(self) -> tuple[Value, Values, View]:
        return self.handle, self.origin, self.view

    @property
    def dtype(self) -> types.dtype:
        return types.FROM_IR[pointee(self.handle)]

    @property
    def shape(self) -> Shape:
        return self.view.shape

    @property
    def type(self) -> types.block_type:
        return types.block_type(self.dtype, self.shape)

    @property
    def space(self) -> address_space:
        return address_space[self.view.space]

    @property
    def strides(self) -> Shape:
        """In elements of the allocation."""
        return tuple(step * math.prod(self.view.whole[axis + 1 :]) for axis, step in enumerate(self.view.strides))

    @property
    def ir_values(self) -> Values:
        return self.handle, *self.origin

    def with_ir_values(self, values: Values) -> Self:
        return attrs.evolve(self, handle=values[0], origin=values[1:])

    def type_name(self) -> str:
        view = self.view
        part = "" if view.shape == view.whole else f", a part of {list(view.whole)} with strides {list(view.strides)}"
        return f"buffer<{self.dtype}{list(view.shape)} in {view.space}{part}{', made in a loop' * self.loop_depth}>"

    __repr__ = type_name

    def subview(self, offsets: Sequence[object], sizes: object, strides: object) -> "buffer":
        return subview(self, offsets, sizes, strides)

    def to_tensor(self, writable: bool = True, target_shape: object = None) -> tensor:
        return to_tensor(self, writable, target_shape)


def as_buffer(thing: object) -> buffer:
    if not isinstance(thing, buffer):
        raise Refusal(f"expected an on-chip buffer, not {thing!r}", hint="make one with bl.alloc or bl.to_buffer")
    return thing


def alloc(etype: types.dtype, shape: object, _address_space: object = None, is_mem_unique: bool = False) -> buffer:
    element, extents, space = number_type(etype), static_ints(shape, "a shape"), _address_space or address_space.UB
    if not isinstance(space, address_space):
        raise Refusal(f"expected a member of ascend_address_space, not {space!r}")
    require(element is not dtypes.bool_, "a buffer cannot hold int1", "use int8")
    require(extents, "a buffer cannot hold a scalar")
    require_shape(extents)
    view = View(space.name, extents, extents, (1,) * len(extents))
    handle, base = ops.alloc(current().unique_number(), element, view.space, math.prod(extents), view.banks)
    return buffer(handle, (base, *(ops.constant(0, dtypes.int64),) * len(extents)), view, current().loop_depth)


def to_buffer(tensor: object, space: object = None, bind_buffer: object = None) -> buffer:
    tile = as_tensor(tensor)
    target = alloc(tile.dtype, tile.shape, space) if bind_buffer is None else as_buffer(bind_buffer)
    ops.to_buffer(*target.operands, tile.numbers)
    return target


def to_tensor(memref: buffer, writable: bool = True, target_shape: object = None) -> tensor:
    if target_shape is not None:
        raise Refusal("the order of elements under target_shape is not documented", code="unsupported")
    return tensor.of(ops.to_tensor(*as_buffer(memref).operands))


def subview(src: buffer, offsets: Sequence[object], sizes: object, strides: object) -> buffer:
    view, starts = as_buffer(src).view, indices(offsets, "offsets")
    shape, steps = static_ints(sizes, "sizes"), static_ints(strides, "strides")
    origin = ops.subview(src.origin, view, starts, shape, steps)
    constants = [offset for offset in offsets if isinstance(offset, int)]
    require(min(constants, default=0) >= 0, f"the offsets of a subview cannot be negative: {constants}")
    if len(constants) == len(offsets):
        _check_constant_subview(src, constants, shape, steps)
    scaled = tuple(outer * inner for outer, inner in zip(view.strides, steps, strict=True))
    return attrs.evolve(src, origin=origin, view=attrs.evolve(view, shape=shape, strides=scaled))


def _check_constant_subview(src: buffer, offsets: Sequence[int], shape: Shape, steps: Shape) -> None:
    require(set(steps) == {1}, f"a subview at constant offsets needs strides of 1, not {list(steps)}")
    first = sum(offset * stride for offset, stride in zip(offsets, src.strides, strict=True))
    rows = [first, first + src.strides[-2]] if len(shape) > 1 and min(shape[1], shape[-2]) > 1 else [first]
    for byte in (row * src.dtype.itemsize for row in rows):
        if byte % _BLOCK_BYTES:
            text = f"a row of this subview starts at byte {byte}, which is not a multiple of {_BLOCK_BYTES}"
            current().note("misaligned", text, "pad the buffer's last axis, and move the offsets to a boundary")
