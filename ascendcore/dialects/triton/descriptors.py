"""Tensor descriptors: block pointers that take their offsets at each access, and always check their bounds."""

import functools
from typing import Self

import attrs

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import atomics, memory, types
from ascendcore.dialects.triton.blocks import BlockPointer
from ascendcore.dialects.triton.tensor import tensor
from ascendcore.frontend import Traced
from ascendcore.ir import Shape, Values, dtypes

__all__ = ["load_tensor_descriptor", "make_tensor_descriptor", "store_tensor_descriptor", "tensor_descriptor"]

_MAX_RANK, _MIN_ROW_BYTES = 5, 16


@attrs.frozen(eq=False, repr=False)
class tensor_descriptor(Traced):
    _start: BlockPointer
    _padding: float

    @property
    def dtype(self) -> types.dtype:
        return self._start.element

    @property
    def block_shape(self) -> Shape:
        return self._start.block_shape

    @property
    def block_type(self) -> types.block_type:
        return types.block_type(self.dtype, self.block_shape)

    @property
    def shape(self) -> tuple[tensor, ...]:
        return tuple(tensor.of(ops.cast(extent, dtypes.int32)) for extent in self._start.extents)

    @property
    def strides(self) -> tuple[tensor, ...]:
        return tuple(map(tensor.of, self._start.strides))

    @property
    def ir_values(self) -> Values:
        return self._start.ir_values

    def with_ir_values(self, values: Values) -> Self:
        return type(self)(self._start.with_ir_values(values), self._padding)

    def type_name(self) -> str:
        return f"tensor_descriptor<{self.block_type}, padded with {self._padding}>"

    __repr__ = type_name

    def _lanes(self, offsets: object) -> tuple[tensor, tensor | None]:
        return self._start.advance(offsets).lanes(tuple(range(len(self.block_shape))))

    def load(self, offsets: object) -> tensor:
        return memory.load(*self._lanes(offsets), self._padding)

    def _write(self, name: str, offsets: object, value: tensor) -> None:
        require(value.shape == self.block_shape, f"a block of {self.block_type} cannot take {value}")
        pointers, mask = self._lanes(offsets)
        (memory.store if name == "store" else getattr(atomics, name))(pointers, value, mask)

    store = functools.partialmethod(_write, "store")
    atomic_add = functools.partialmethod(_write, "atomic_add")
    atomic_min = functools.partialmethod(_write, "atomic_min")
    atomic_max = functools.partialmethod(_write, "atomic_max")
    atomic_and = functools.partialmethod(_write, "atomic_and")
    atomic_or = functools.partialmethod(_write, "atomic_or")
    atomic_xor = functools.partialmethod(_write, "atomic_xor")


def make_tensor_descriptor(
    base: tensor, shape: object, strides: object, block_shape: object, padding_option: str = "zero"
) -> tensor_descriptor:
    start = BlockPointer.of(base, shape, strides, block_shape)
    require(1 <= len(start.block_shape) <= _MAX_RANK, f"a descriptor has 1 to {_MAX_RANK} axes")
    row_bytes = start.block_shape[-1] * start.element.itemsize
    require(row_bytes >= _MIN_ROW_BYTES, f"a block's last axis must span {_MIN_ROW_BYTES} bytes, not {row_bytes}")
    last = start.strides[-1]
    require(ops.known(last) in (1, None), f"a descriptor's last stride must be 1, not {ops.known(last)}")
    ops.check(ops.apply("eq", last, 1), "bad-operand", "a descriptor's last stride must be 1, not {}", (last,))
    return tensor_descriptor(start, start.padding(padding_option))


def load_tensor_descriptor(desc: tensor_descriptor, offsets: object) -> tensor:
    return desc.load(offsets)


def store_tensor_descriptor(desc: tensor_descriptor, offsets: object, value: tensor) -> None:
    desc.store(offsets, value)
