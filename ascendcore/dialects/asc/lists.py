"""Lists of tensors, and the descriptors of their members."""

from typing import Any

from ascendcore.diagnostics import Refusal
from ascendcore.dialects.asc.arrays import Array
from ascendcore.dialects.asc.objects import State, Unique, expect
from ascendcore.dialects.asc.scalar import PlainValue, integer, integers, is_number
from ascendcore.dialects.asc.tensors import GlobalAddress, GlobalTensor
from ascendcore.dialects.asc.types import DataType, element_type, float32
from ascendcore.frontend import Cell
from ascendcore.ir import Values
from ascendcore.ops import instructions
from ascendcore.ops.instructions.lists import UNCHECKED

__all__ = ["ListTensorDesc", "TensorDesc"]


class TensorDesc(Unique):
    def __init__(self, dtype: DataType = float32) -> None:
        self.dtype = dtype
        self._state = Cell(State(instructions.tensor_desc(element_type(dtype))))
        self._shape: Cell[Array | None] = Cell(None)

    def assigned_to(self, name: str) -> None:
        self._shape.name = self._shape.name or f"the shape array of {name}"
        super().assigned_to(name)

    @property
    def _values(self) -> Values:
        return self._state.get().values

    @property
    def _operands(self) -> tuple[Values, Values, int]:
        """The descriptor, the array for its extents, and the room in that."""
        shape = self._shape.get()
        return self._values, shape.place if shape else (), len(shape or ())

    def set_shape_addr(self, shape_ptr: Any) -> None:
        if is_number(shape_ptr) and shape_ptr == 0:  # a null pointer
            self._shape.set(None)
            return
        if is_number(shape_ptr) or isinstance(shape_ptr, PlainValue):
            text = "a shape at an address that is given as a number is not built"
            raise Refusal(text, code="unsupported", hint="pass asc.array(asc.uint64, rank)")
        instructions.tensor_desc_set_shape_addr(self._values, expect("shape_ptr", shape_ptr, Array).place)
        self._shape.set(shape_ptr)

    def get_dim(self) -> PlainValue:
        return PlainValue(instructions.tensor_desc_get_dim(self._values))

    def get_index(self) -> PlainValue:
        return PlainValue(instructions.tensor_desc_get_index(self._values))

    def get_shape(self, offset: object) -> PlainValue:
        return PlainValue(instructions.tensor_desc_get_shape(*self._operands, integer(offset)))

    def get_data_ptr(self) -> GlobalAddress:
        return GlobalAddress(instructions.tensor_desc_get_data_ptr(self._values, element_type(self.dtype)))

    def get_data_obj(self) -> GlobalTensor:
        return GlobalTensor.holding(*instructions.tensor_desc_get_data_obj(*self._operands, element_type(self.dtype)))


class ListTensorDesc(Unique):
    def __init__(self, data: object = None, length: object = UNCHECKED, shape_size: object = UNCHECKED) -> None:
        place = () if data is None else expect("data", data, GlobalAddress).place
        self._state = Cell(State(instructions.list_tensor_desc(place, *integers(length, shape_size))))

    @property
    def _values(self) -> Values:
        return self._state.get().values

    def init(self, data: GlobalAddress, length: object = UNCHECKED, shape_size: object = UNCHECKED) -> None:
        place = expect("data", data, GlobalAddress).place
        self._state.set(State(instructions.list_tensor_desc_init(self._values, place, *integers(length, shape_size))))

    def get_size(self) -> PlainValue:
        return PlainValue(instructions.list_tensor_desc_get_size(self._values))

    def get_data_ptr(self, index: object, dtype: DataType) -> GlobalAddress:
        element = element_type(dtype)
        return GlobalAddress(instructions.list_tensor_desc_get_data_ptr(self._values, integer(index), element))

    def get_desc(self, desc: TensorDesc, index: object) -> None:
        operands = expect("desc", desc, TensorDesc)._operands
        desc._state.set(State(instructions.list_tensor_desc_get_desc(self._values, *operands, integer(index))))
