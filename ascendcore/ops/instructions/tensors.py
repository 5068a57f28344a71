"""Tensors in global memory and on chip, arrays on a core's stack, and their single elements."""

from ascendcore.ir import DType, TileType, Value, Values, dtypes, op
from ascendcore.ir.dtypes import Space
from ascendcore.ops._rules import require_type
from ascendcore.ops.instructions.handles import (
    BLOCK_BYTES,
    UB,
    Global,
    Local,
    element,
    global_type,
    in_words,
    local_type,
    require_memory,
    view_of,
)
from ascendcore.ops.instructions.numbers import Like, Num, demand, num, values
from ascendcore.ops.instructions.operands import Operand, on_chip, on_stack
from ascendcore.ops.instructions.sync import use_pipe


def local_at(dtype: DType, space: Space, address: Num, size: Like) -> Local:
    return values(on_chip(space, dtype)[0], address // dtype.size, 0, size)


@op()
def global_tensor(address: Global, size: Value | None) -> tuple[TileType, ...]:
    """The tensor at an address. Its `size` bounds nothing: the argument's storage does."""
    return global_type(element(address))


@op()
def global_address(tensor: Global) -> tuple[TileType, ...]:
    """The address of a tensor."""
    return global_type(element(tensor))


global_tensor.default_rule = lambda address, size: address
global_address.default_rule = lambda tensor: tensor


@op(observable=True)
def local_tensor(dtype: DType, position: str, address: Value, size: Value, space: Space = UB) -> tuple[TileType, ...]:
    """`size` elements at a byte address of `space`. Several positions share one space, so tensors may alias."""
    return local_type(dtype, space)


@local_tensor.default
def _at_address(dtype: DType, position: str, address: Value, size: Value, space: Space = UB) -> Local:
    start, count = Num(address), Num(size)
    text = f"a tensor's address must be a multiple of {BLOCK_BYTES} bytes, not {{}}"
    demand((start % BLOCK_BYTES).eq(0), "misaligned", text, start, hint="addr counts bytes, and tile_size elements")
    demand((start >= 0) & (count >= 0), "bad-operand", "a tensor cannot have address {} and size {}", start, count)
    end = start + count * dtype.size
    text = f"this tensor ends at byte {{}}, but {in_words(space)} has {space.size}"
    demand(end <= space.size, "ub-overflow", text, end, hint="use smaller tiles")
    start = start.clamp(0, space.size) // BLOCK_BYTES * BLOCK_BYTES
    return local_at(dtype, space, start, count.clamp(0, (space.size - start) // dtype.size))


@op(observable=True)
def auto_tensor(dtype: DType, address: Value, size: Value, space: Space = UB) -> tuple[TileType, ...]:
    """A `local_tensor` whose address was not chosen by the user, so that a backend may choose another."""
    return local_type(dtype, space)


@auto_tensor.default
def _as_placed(dtype: DType, address: Value, size: Value, space: Space = UB) -> Local:
    text = f"the kernel's automatic tensors need {{}} bytes up to here, but the unified buffer has {space.size}"
    demand(Num(address) >= 0, "ub-overflow", text, space.size - Num(address), hint="use smaller tiles")
    return local_tensor(dtype, "VECCALC", Num(address).max(0).value, size, space)


@op()
def local_address(tensor: Local) -> TileType:
    """The byte address of a view in its memory, as uint64."""
    return TileType(dtypes.uint64)


local_address.default_rule = lambda tensor: Operand.of("", tensor).address.to(dtypes.uint64).value


@op(observable=True)
def reinterpret_tensor(tensor: Local, dtype: DType) -> tuple[TileType, ...]:
    """The same bytes as elements of `dtype`."""
    return local_type(dtype, view_of(tensor)[1])


@reinterpret_tensor.default
def _rescale(tensor: Local, dtype: DType) -> Local:
    view, space = view_of(tensor)
    origin, offset, extent = (Num(each) * element(tensor).size for each in (view.origin, view.offset, view.extent))
    text = f"a view that starts {{}} bytes into its tensor cannot hold {dtype}"
    demand((offset % dtype.size).eq(0), "misaligned", text, offset)
    return values(on_chip(space, dtype)[0], *(each // dtype.size for each in (origin, offset, extent)))


@op()
def resize_tensor(tensor: Local, size: Value) -> tuple[TileType, ...]:
    """The view with `size` elements, as far as its memory goes."""
    return tuple(value.type for value in tensor)


@resize_tensor.default
def _move_end(tensor: Local, size: Value) -> Local:
    view, space = view_of(tensor)
    room = space.size // element(tensor).size - Num(view.origin)
    return view._replace(extent=(Num(view.offset) + size).clamp(0, room).value)


def _element_of(tensor: Values, index: Value) -> Operand:
    use_pipe("S")
    operand = Operand.of("the tensor", tensor)
    if operand.extent is not None:
        place, text = operand.offset + index, "element {} is outside a tensor of {}"
        demand(place.within(operand.extent), "out-of-bounds", text, place, operand.extent)
    return operand


@op(reads=("tensor",), observable=True)
def get_value(tensor: Global | Local, index: Value) -> TileType:
    """One element."""
    require_memory("a tensor whose elements a core reads", tensor, "GM", "UB")
    return TileType(element(tensor))


@op(writes=("tensor",), observable=True)
def set_value(tensor: Global | Local, index: Value, value: Value) -> None:
    """Sets one element."""
    require_memory("a tensor whose elements a core sets", tensor, "GM", "UB")
    require_type("the value", TileType(element(tensor)), value)


get_value.default_rule = lambda tensor, index: _element_of(tensor, index).load(Num(index)).value
set_value.default_rule = lambda tensor, index, value: _element_of(tensor, index).store(Num(index), value)


def _tag_of(tensor: Local) -> tuple[Operand, Num]:
    view, space = view_of(tensor)
    tags = on_stack(f"tags of {space.name}", dtypes.int32, space.size // BLOCK_BYTES + 1, space.banks)
    return Operand.of("", tags), Num(view.origin) * element(tensor).size // BLOCK_BYTES


@op(observable=True)
def set_user_tag(tensor: Local, tag: Value) -> None:
    """Puts an int32 on a tensor's buffer, where it stays as the buffer goes through a queue."""
    require_type("the tag", TileType(dtypes.int32), tag)


@op(observable=True)
def get_user_tag(tensor: Local) -> TileType:
    """The tag on a tensor's buffer."""
    return TileType(dtypes.int32)


set_user_tag.default_rule = lambda tensor, tag: Operand.store(*_tag_of(tensor), tag)
get_user_tag.default_rule = lambda tensor: Operand.load(*_tag_of(tensor)).value


@op(observable=True)
def array(key: int, dtype: DType, length: int, banks: int = 1) -> tuple[TileType, ...]:
    """An array on the core's stack, as a buffer and an offset. Each `key` from 0 on is one array.

    `banks` is as in a `Space`.
    """
    return global_type(dtype)


array.default_rule = lambda length, **args: on_stack(size=length, **args)


def _in_array(length: int, index: Value) -> Num:
    inside = Num(index).within(length)
    demand(inside, "out-of-bounds", f"index {{}} is outside an array of {length}", index)
    return inside


@op(reads=("array",), observable=True)
def array_get(array: Global, length: int, index: Value) -> TileType:
    """`array[index]`."""
    return TileType(element(array))


@array_get.default
def _load_member(array: Global, length: int, index: Value) -> Value:
    return Operand.of("", array).load(num(index), _in_array(length, index)).value


@op(writes=("array",), observable=True)
def array_set(array: Global, length: int, index: Value, value: Value) -> None:
    """Sets `array[index]`."""
    require_type("the value", TileType(element(array)), value)


@array_set.default
def _store_member(array: Global, length: int, index: Value, value: Value) -> None:
    Operand.of("", array).store(num(index), value, _in_array(length, index))
