"""Block pointers and tensor descriptors. Both name a window of a strided array, and become plain pointers."""

import math
from collections.abc import Sequence
from typing import Self

import attrs

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import refusals, types
from ascendcore.dialects.triton.indexing import indices
from ascendcore.dialects.triton.tensor import require_shape, static_axis, static_ints, tensor, to_tensor
from ascendcore.frontend import Traced
from ascendcore.ir import Shape, Value, Values, dtypes
from ascendcore.ops.indexing import positions
from ascendcore.ops.memory import pointee

__all__ = ["advance", "make_block_ptr"]


def _entries(given: object) -> Sequence[object]:
    return given if isinstance(given, tuple | list) else (given,)


def per_axis(entries: object, what: str, rank: int) -> Values:
    values = indices(_entries(entries), what)
    require(len(values) == rank, f"{what} needs {rank} entries, as block_shape has, not {len(values)}")
    return values


@attrs.frozen(eq=False, repr=False)
class BlockPointer(Traced):
    base: tensor
    block_shape: Shape
    extents: Values
    strides: Values
    offsets: Values
    order: tuple[int, ...] = ()
    """The axes as the device copies them, the innermost first. Empty stands for row-major."""
    is_narrow: bool = False
    """Whether the offsets wrap in int32, as those of the device's block pointers do. They are held as int64."""

    @classmethod
    def of(cls, base: object, shape: object, strides: object, block_shape: object) -> Self:
        """At the start of the array."""
        pointer, block = to_tensor(base), static_ints(block_shape, "block_shape")
        require(pointer.buffer and not pointer.shape, f"the base must be one pointer, not {pointer}")
        require_shape(block)
        start = (ops.constant(0, dtypes.int64),) * len(block)
        return cls(
            pointer, block, per_axis(shape, "shape", len(block)), per_axis(strides, "strides", len(block)), start
        )

    @property
    def element(self) -> types.dtype:
        assert self.base.buffer is not None
        return types.FROM_IR[pointee(self.base.buffer)]

    @property
    def dtype(self) -> types.pointer_type:
        return types.pointer_type(types.block_type(self.element, self.block_shape))

    type = dtype

    @property
    def ir_values(self) -> Values:
        return *self.offsets, *self.extents, *self.strides, *self.base.ir_values

    def with_ir_values(self, values: Values) -> Self:
        rank = len(self.block_shape)
        offsets, extents, strides = (values[k * rank : (k + 1) * rank] for k in range(3))
        base = self.base.with_ir_values(values[3 * rank :])
        return attrs.evolve(self, base=base, extents=extents, strides=strides, offsets=offsets)

    def type_name(self) -> str:
        return str(self.dtype)

    __repr__ = type_name

    def advance(self, offsets: object) -> Self:
        steps = per_axis(offsets, "offsets", len(self.block_shape))
        given = {to_tensor(entry).value.dtype for entry in _entries(offsets)}
        is_narrow = self.is_narrow and given == {dtypes.int32}
        for dtype in given - {dtypes.int32} if self.is_narrow else ():
            refusals.note("an offset of a block pointer", dtype)

        def moved(offset: Value, step: Value) -> Value:
            if not is_narrow or 0 in (ops.known(offset), ops.known(step)):
                return ops.apply("add", offset, step)
            return ops.cast(
                ops.apply("add", ops.cast(offset, dtypes.int32), ops.cast(step, dtypes.int32)), dtypes.int64
            )

        return attrs.evolve(self, offsets=tuple(map(moved, self.offsets, steps)), is_narrow=is_narrow)

    def lanes(self, boundary_check: object) -> tuple[tensor, tensor | None]:
        """A pointer for each lane, and which lanes are inside the array on the checked axes."""
        shape, rank, address = self.block_shape, len(self.block_shape), self.base.value
        checked = {static_axis(axis, rank) for axis in static_ints(boundary_check or (), "boundary_check")}
        axes = self.order[::-1] or tuple(range(rank))
        in_memory = tuple(shape[axis] for axis in axes)
        for place, axis in enumerate(axes):
            position = ops.apply("add", self.offsets[axis], positions(in_memory, place))
            address = ops.apply("add", address, ops.apply("mul", position, self.strides[axis]))
        address = ops.permute(ops.broadcast(address, in_memory), tuple(map(axes.index, range(rank))))
        inside = [
            ops.within(ops.apply("add", self.offsets[axis], positions(shape, axis)), self.extents[axis])
            for axis in sorted(checked)
        ]
        pointers = tensor(address, types.pointer_type(self.element), self.base.buffer)
        return pointers, tensor.of(ops.broadcast(ops.all_of(*inside), shape)) if inside else None

    def padding(self, option: str) -> float:
        require(option in ("", "zero", "nan"), f'padding_option is "zero" or "nan", not {option!r}')
        require(option != "nan" or self.element.is_floating(), f"{self.element} cannot be padded with NaN")
        return math.nan if option == "nan" else 0


def make_block_ptr(
    base: tensor, shape: object, strides: object, offsets: object, block_shape: object, order: Sequence[int]
) -> BlockPointer:
    pointer, axes = BlockPointer.of(base, shape, strides, block_shape), static_ints(order, "order")
    require(sorted(axes) == list(range(len(pointer.block_shape))), f"order must list each axis once, not {list(axes)}")
    return attrs.evolve(pointer, order=axes, is_narrow=True).advance(offsets)


def advance(base: BlockPointer, offsets: object) -> BlockPointer:
    require(isinstance(base, BlockPointer), f"advance moves a block pointer, not {base}")
    return base.advance(offsets)
