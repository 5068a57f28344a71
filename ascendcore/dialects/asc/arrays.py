"""Small arrays on a core's stack, and the shapes that are made of them."""

import math
import operator
from collections.abc import Iterator
from typing import Any, Self

import attrs

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.enums import DataFormat, name_in
from ascendcore.dialects.asc.objects import Unique, expect
from ascendcore.dialects.asc.scalar import PlainValue, converted, integer, is_number, number
from ascendcore.dialects.asc.types import DataType, element_type, int32
from ascendcore.frontend import Traced
from ascendcore.ir import Values
from ascendcore.ir.builder import current
from ascendcore.ops import instructions

__all__ = ["Array", "ShapeInfo", "array", "get_shape_size"]

MAX_LENGTH = 4096
_MAX_RANK = 8


class Array(Unique):
    def __init__(self, dtype: DataType, length: int) -> None:
        require(length > 0, f"an array needs a length above 0, not {length}")
        if length > MAX_LENGTH:
            raise Refusal(f"an array can have at most {MAX_LENGTH} elements", code="unsupported", hint="use a tensor")
        self.dtype, self.length = dtype, length
        self.place = instructions.array(current().unique_number(), element_type(dtype), length, core().banks)

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[PlainValue]:
        return map(self.__getitem__, range(self.length))

    def __getitem__(self, index: object) -> PlainValue:
        return PlainValue(instructions.array_get(self.place, self.length, integer(index)))

    def __setitem__(self, index: object, value: object) -> None:
        instructions.array_set(self.place, self.length, integer(index), converted(value, element_type(self.dtype)))

    def assigned_to(self, name: str) -> None:
        current().name(self.place[0], name)


def array(dtype: DataType, length_or_values: Any, fill_value: object = None) -> Array:
    if is_number(length_or_values) or isinstance(length_or_values, PlainValue):
        made = Array(dtype, operator.index(length_or_values))
        values = [] if fill_value is None else [fill_value] * len(made)
    else:
        require(fill_value is None, "an array takes its values or a fill_value, not both")
        made, values = Array(dtype, len(length_or_values)), length_or_values
    for index, value in enumerate(values):
        made[index] = value
    return made


@attrs.frozen(eq=False, init=False)
class ShapeInfo(Traced):
    """It copies the arrays."""

    extents: tuple[PlainValue, ...]
    original_extents: tuple[PlainValue, ...]
    data_format: str

    def __init__(self, shape: object = None, original_shape: object = None, data_format: object = None) -> None:
        def read(given: object) -> tuple[PlainValue, ...]:
            extents = () if given is None else tuple(number(each, int32) for each in expect("a shape", given, Array))
            require(len(extents) <= _MAX_RANK, f"a shape has at most {_MAX_RANK} axes, not {len(extents)}")
            return extents

        extents = read(shape)
        self.__attrs_init__(extents, read(original_shape) or extents, name_in(DataFormat, data_format or 0))

    def shape(self, dim: object) -> PlainValue:
        return _extent(self.extents, dim)

    def original_shape(self, dim: object) -> PlainValue:
        return _extent(self.original_extents, dim)

    @property
    def ir_values(self) -> Values:
        return tuple(extent.value for extent in (*self.extents, *self.original_extents))

    def with_ir_values(self, values: Values) -> Self:
        copy, extents, rank = object.__new__(type(self)), tuple(map(PlainValue, values)), len(self.extents)
        copy.__attrs_init__(extents[:rank], extents[rank:], self.data_format)
        return copy

    def type_name(self) -> str:
        return f"ShapeInfo of rank {len(self.extents)} in {self.data_format}"

    def assigned_to(self, name: str) -> None:
        """The name is the shape's, and not that of any extent."""


def _extent(extents: tuple[PlainValue, ...], dim: object) -> PlainValue:
    axis, rank = integer(dim), len(extents)
    require(rank, "this shape has no axes")
    ops.check(ops.within(axis, rank), "out-of-bounds", f"there is no axis {{}} in a shape of rank {rank}", (axis,))
    chosen = extents[0].value
    for k, extent in enumerate(extents):
        chosen = ops.where(ops.apply("eq", axis, k), extent.value, chosen)
    return PlainValue(chosen)


def get_shape_size(shape_info: ShapeInfo) -> PlainValue:
    extents = expect("shape_info", shape_info, ShapeInfo).extents
    return number(math.prod(extents) if extents else 0, int32)
