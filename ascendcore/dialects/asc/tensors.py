"""Addresses and tensors. Indexing a tensor gives a view from that element on, never a number."""

import math
from typing import Any, Self

import attrs

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.asc.arrays import ShapeInfo
from ascendcore.dialects.asc.core import core
from ascendcore.dialects.asc.enums import CacheMode, CacheRwMode, Hardware, TPosition, chip_position, name_in
from ascendcore.dialects.asc.objects import State, Unique, expect
from ascendcore.dialects.asc.scalar import PlainValue, ceildiv, converted, integer
from ascendcore.dialects.asc.types import DataType, element_type
from ascendcore.frontend import Cell, Traced
from ascendcore.ir import DType, Value, Values, dtypes
from ascendcore.ir.builder import current
from ascendcore.ops import instructions
from ascendcore.ops.instructions.handles import BLOCK_BYTES, POSITIONS, LocalView, require_memory
from ascendcore.ops.onchip import BIAS_TABLE

__all__ = ["GlobalAddress", "GlobalTensor", "LocalMemAllocator", "LocalTensor", "LocalTensorAuto"]


def _as(dtype: DType, value: Value) -> PlainValue:
    return PlainValue(ops.cast(value, dtype))


def _position(name: str) -> Value:
    return ops.constant(TPosition[name].value, dtypes.int32)


@attrs.frozen(eq=False, repr=False)
class GlobalAddress(Traced):
    place: Values

    def __repr__(self) -> str:
        return f"a {self.type_name()}"

    @property
    def dtype(self) -> DataType:
        return DataType.of(instructions.element(self.place))

    def __add__(self, offset: object) -> "GlobalAddress":
        return GlobalAddress((self.place[0], ops.apply("add", self.place[1], integer(offset))))

    @property
    def ir_values(self) -> Values:
        return self.place

    def with_ir_values(self, values: Values) -> Self:
        return type(self)(values)

    def type_name(self) -> str:
        return f"GlobalAddress of {self.dtype}"

    def assigned_to(self, name: str) -> None:
        current().name(self.place[0], name)
        current().name(self.place[1], f"{name}_offset")


class _TensorState(State):
    def assigned_to(self, name: str) -> None:
        """A backend that has tensors keeps each in the value before its offset."""
        operand = self.values[:-1]
        current().name(LocalView(*operand).origin if instructions.is_local(operand) else operand[0], name)


class BaseTensor(Traced):
    """Its state is its operand, and then one more value that no instruction needs."""

    shape: tuple[int, ...] | None = None
    """Constant extents that it was made with. They change nothing in it."""

    def __init__(self, *values: Value) -> None:
        self._state: Cell[_TensorState | None] = Cell(self._state_of(values) if values else None)
        self._shape_info: Cell[ShapeInfo | None] = Cell(None)

    def __repr__(self) -> str:
        return f"a {self.type_name()}"

    @classmethod
    def holding(cls, *values: Value) -> Self:
        tensor = object.__new__(cls)
        BaseTensor.__init__(tensor, *values)
        return tensor

    def _state_of(self, values: Values) -> _TensorState:
        kind = "LocalTensor" if instructions.is_local(values[:-1]) else "GlobalTensor"
        memory = instructions.memory_of(values[:-1])
        return _TensorState(
            values, f"{kind} of {instructions.element(values)}" + f" in {memory}" * (memory not in ("GM", "UB"))
        )

    def _become(self, *values: Value) -> None:
        self._state.set(self._state_of(values))

    @property
    def _values(self) -> Values:
        if (state := self._state.get()) is None:
            raise Refusal("this tensor has no address", hint="call set_global_buffer first")
        return state.values

    @property
    def operand(self) -> Values:
        return self._values[:-1]

    @property
    def dtype(self) -> DataType:
        return DataType.of(instructions.element(self.operand))

    def __getitem__(self, start: object) -> Self:
        if isinstance(start, slice):
            require(start.stop is None and start.step is None, "a view has a start alone, with no stop or step")
            start = 0 if start.start is None else start.start
        view = self.holding(*self._moved(integer(start)))
        view.shape, view._shape_info = self.shape, Cell(self._shape_info.peek())  # type: ignore[arg-type]
        return view

    __call__ = __getitem__
    __iter__ = None

    def _moved(self, start: Value) -> Values:
        raise NotImplementedError

    def _get(self, index: object) -> PlainValue:
        return PlainValue(instructions.get_value(self.operand, integer(index)))

    def _set(self, index: object, value: object) -> None:
        instructions.set_value(self.operand, integer(index), converted(value, instructions.element(self.operand)))

    def set_shape_info(self, shape_info: ShapeInfo) -> None:
        self._shape_info.set(expect("shape_info", shape_info, ShapeInfo))

    def get_shape_info(self) -> ShapeInfo:
        return self._shape_info.get() or ShapeInfo()

    @property
    def ir_values(self) -> Values:
        return state.values if (state := self._state.get()) else ()

    def with_ir_values(self, values: Values) -> Self:
        if not values:
            return self
        tensor = self.holding(*values)
        tensor.shape = self.shape
        tensor._shape_info = self._shape_info if values == self._values else Cell(None)
        return tensor

    def type_name(self) -> str:
        return state.kind if (state := self._state.get()) else "GlobalTensor with no address"

    def assigned_to(self, name: str) -> None:
        self._state.name = self._state.name or name
        if isinstance(state := self._state.peek(), State):
            state.assigned_to(name)


class GlobalTensor(BaseTensor):
    def __init__(self) -> None:
        super().__init__()

    def set_global_buffer(self, buffer: GlobalAddress, buffer_size: object = None) -> None:
        place, size = expect("buffer", buffer, GlobalAddress).place, integer(0 if buffer_size is None else buffer_size)
        self._become(*instructions.global_tensor(place, None if buffer_size is None else size), size)

    def _moved(self, start: Value) -> Values:
        buffer, offset, size = self._values
        left = ops.where(ops.apply("eq", size, 0), size, ops.apply("sub", size, start))
        return buffer, ops.apply("add", offset, start), left

    def get_size(self) -> PlainValue:
        return _as(dtypes.uint64, self._values[-1])

    def get_phy_addr(self, offset: object = 0) -> GlobalAddress:
        return GlobalAddress(instructions.global_address(self.operand)) + offset

    def get_value(self, offset: object) -> PlainValue:
        return self._get(offset)

    def set_value(self, offset: object, value: object) -> None:
        self._set(offset, value)

    def set_l2_cache_hint(self, mode: object = 0, rw_mode: object = CacheRwMode.RW) -> None:
        instructions.cache_hint(self.operand, name_in(CacheMode, mode), name_in(CacheRwMode, rw_mode))


class LocalTensor(BaseTensor):
    def __init__(self, dtype: DataType, pos: object = TPosition.VECIN, addr: object = 0, tile_size: object = 0) -> None:
        position = chip_position(pos)
        operand = instructions.local_tensor(
            element_type(dtype), position, integer(addr), integer(tile_size), core().space(position)
        )
        super().__init__(*operand, _position(position))

    @staticmethod
    def at(position: str, operand: Values) -> "LocalTensor":
        return LocalTensor.holding(*operand, _position(position))

    def _moved(self, start: Value) -> Values:
        view = LocalView(*self.operand)
        return *view._replace(offset=ops.apply("add", view.offset, start)), self._values[-1]

    def get_size(self) -> PlainValue:
        view = LocalView(*self.operand)
        return _as(dtypes.int32, ops.apply("sub", view.extent, view.offset))

    def get_length(self) -> PlainValue:
        return _as(dtypes.uint32, (self.get_size() * self.dtype.sizeof()).value)

    def set_size(self, size: object = 0) -> None:
        self._become(*instructions.resize_tensor(self.operand, integer(size)), self._values[-1])

    def set_buffer_len(self, data_len: Any) -> None:
        self.set_size(data_len // self.dtype.sizeof())

    def get_position(self) -> PlainValue:
        return PlainValue(self._values[-1])

    def get_phy_addr(self, offset: object = 0) -> PlainValue:
        return PlainValue(instructions.local_address(self[offset].operand))

    def reinterpret_cast(self, dtype: DataType) -> "LocalTensor":
        if dtype == self.dtype:
            return self
        return self.holding(*instructions.reinterpret_tensor(self.operand, element_type(dtype)), self._values[-1])

    def set_addr_with_offset(self, src: "LocalTensor", offset: object) -> None:
        self._become(*expect("src", src, LocalTensor)[offset].reinterpret_cast(self.dtype)._values)

    def get_value(self, index: object) -> PlainValue:
        return self._get(index)

    def set_value(self, index: object, value: object) -> None:
        self._set(index, value)
        if isinstance(value, PlainValue) and (pointee := type_behind(value.value)):
            core().address_types[LocalView(*self.operand).origin] = pointee

    def get_user_tag(self) -> PlainValue:
        return PlainValue(instructions.get_user_tag(self.operand))

    def set_user_tag(self, tag: object = 0) -> None:
        instructions.set_user_tag(self.operand, integer(tag, dtypes.int32))


class LocalTensorAuto(LocalTensor):
    """Its address is chosen once the whole kernel is known."""

    def __init__(self, dtype: DataType, shape: object) -> None:
        extents: Any = shape if isinstance(shape, tuple | list) else (shape,)
        size = math.prod(PlainValue(integer(extent)) for extent in extents)
        operand = instructions.auto_tensor(element_type(dtype), integer(0), integer(size), core().space("VECCALC"))
        BaseTensor.__init__(self, *operand, _position("VECCALC"))
        self.shape = None if any(isinstance(extent, PlainValue) for extent in extents) else tuple(extents)


class LocalMemAllocator(Unique):
    """Hands out one memory from address 0."""

    def __init__(self, hard: object = Hardware.UB) -> None:
        self._memory = name_in(Hardware, hard).replace("BIAS", BIAS_TABLE)
        if self._memory not in POSITIONS.values():
            raise Refusal(f"an allocator of {self._memory} is not built", code="unsupported")
        self._next = Cell(PlainValue(integer(0)))

    def get_cur_addr(self) -> PlainValue:
        return _as(dtypes.uint32, self._next.get().value)

    def alloc(self, pos: object, data_type: DataType, tile_size: object) -> LocalTensor:
        position = chip_position(pos)
        require(POSITIONS[position] == self._memory, f"this allocator hands out {self._memory}, which lacks {position}")
        start, length = self._next.get(), PlainValue(integer(tile_size)) * data_type.sizeof()
        self._next.set(start + ceildiv(length, BLOCK_BYTES) * BLOCK_BYTES)
        return LocalTensor(data_type, pos, start, tile_size)


def type_behind(address: Value) -> DType | None:
    """What a number points at, if it is a tensor's address plus something."""
    while (op := current().definition(address)) and op.spec in (ops.binary, ops.cast):
        address = op.operands[0]
    return instructions.element(op.args["tensor"]) if op and op.spec is instructions.local_address else None


def local(what: str, given: object, *memories: str) -> Values:
    """The operand for an argument that must be in one of these `memories`, or else in the unified buffer."""
    operand = expect(what, given, LocalTensor).operand
    require_memory(what, operand, *memories or ["UB"])
    return operand


def local_or_none(what: str, given: object) -> Values:
    return () if given is None else local(what, given)


def anywhere(what: str, given: object) -> Values:
    kinds: tuple[type[BaseTensor], ...] = LocalTensor, GlobalTensor
    return expect(what, given, *kinds).operand
