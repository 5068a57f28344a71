"""Lists of tensors in the device's layout, and descriptors of their members. Their state is int64 values.

A list is 64-bit words. The first is the distance in bytes to its table of addresses. Between them each tensor has a
header, with the rank in its low half, and its extents. The high half of the first header is the number of tensors,
or else that of each header is its index. A list of rank 0 has one header and one spare word.
"""

from typing import Generic, NamedTuple, TypeVar

import attrs

from ascendcore.ir import DType, Op, TileType, Value, Values, dtypes, op
from ascendcore.ops._rules import BOOL, INDEX
from ascendcore.ops.control import check
from ascendcore.ops.instructions.handles import Global, element, global_type, require_element
from ascendcore.ops.instructions.numbers import Like, Num, demand, grid, num, values
from ascendcore.ops.instructions.operands import Operand
from ascendcore.ops.instructions.sync import use_pipe
from ascendcore.ops.instructions.tensors import array_get
from ascendcore.ops.pointers import buffer_address, find_buffer

T = TypeVar("T")

UNCHECKED = 0xFFFFFFFF
_WORD = 8
_POINTERS_ONLY = 3 * _WORD
_NO_AXIS = "there is no axis {} in a tensor of rank {}"


class _List(NamedTuple):
    address: Num
    size: Num
    rank: Num
    table: Num


class Descriptor(NamedTuple, Generic[T]):
    """The int64 fields of a `desc`, as values of the IR or of a backend."""

    rank: T
    index_in_list: T
    address: T


def _misaligned(dtype: DType) -> str:
    return f"the address {{:#x}} is not a multiple of {dtype.size}, as one of {dtype} must be"


def descriptor_check(read: Op) -> Op:
    """The `check` in the default of a descriptor's read, for a direct hook to make in its place.

    Its values are the axis and the rank for `tensor_desc_get_shape`, and the address for the reads of the data.
    """
    is_axis = read.spec is tensor_desc_get_shape
    code, text = ("out-of-bounds", _NO_AXIS) if is_axis else ("misaligned", _misaligned(read.args["dtype"]))
    args = {"condition": Value(BOOL), "code": code, "text": text, "values": (), "hint": ""}
    return attrs.evolve(read, spec=check, args=args, outputs=())


def _resolve(address: Num, dtype: DType) -> Global:
    """The place in an argument that a byte address stands for."""
    demand((address % dtype.size).eq(0), "misaligned", _misaligned(dtype), address)
    buffer = find_buffer(address.value, dtype)
    return values(buffer, (address - buffer_address(buffer)) // dtype.size)


def _words(address: Num, places: Like, live: Like = True) -> Num:
    use_pipe("S")
    return Operand.of("", _resolve(address, dtypes.int64)).load(num(places), live)


def _storage(address: Num) -> Num:
    return Num(buffer_address(find_buffer(address.value, dtypes.uint8)))


def _decode(data: Global, length: Value, size: Value) -> Values:
    start = Num(buffer_address(data[0])) + Num(data[1]) * element(data).size

    def holds(bytes_: Num) -> Num:
        return bytes_.within(2**48) & _storage(start + bytes_ - 1).eq(_storage(start))

    def corrupt_unless(is_sound: Num, text: str, *shown: Like) -> None:
        hint = "pass a Python list of arrays, which is packed for you"
        demand(is_sound, "bad-operand", f"this is no list of tensors: {text}", *shown, hint=hint)

    table = _words(start, 0)
    is_sound = (table >= _POINTERS_ONLY) & (table % _WORD).eq(0) & holds(table)
    corrupt_unless(is_sound, "its first word puts the addresses at byte {}", table)
    header = _words(start, 1, is_sound)
    rank, stated = header & UNCHECKED, (header >> 32) & UNCHECKED
    record = rank.eq(0).where(_POINTERS_ONLY - _WORD, (rank + 1) * _WORD)
    records, is_whole = (table - _WORD) // record, ((table - _WORD) % record).eq(0)
    corrupt_unless(~is_sound | is_whole, "{} bytes of headers hold no whole number of rank {}", table - _WORD, rank)
    last = (_words(start, (table - record) // _WORD, is_sound & is_whole) >> 32) & UNCHECKED
    count = stated.ne(0).where(stated, rank.eq(0).where(1, last + 1))
    agrees = records.eq(rank.eq(0).where(1, count))
    corrupt_unless(~(is_sound & is_whole) | agrees, "it has {} headers, and claims {} tensors", records, count)
    is_sound, end = is_sound & is_whole & agrees, table + count * _WORD
    corrupt_unless(~is_sound | holds(end), "its {} addresses reach past the end of the array", count)
    is_described = Num(length).eq(UNCHECKED) | Num(size).eq(UNCHECKED) | end.eq(length) & count.eq(size)
    text = "the list has {} bytes and {} tensors, but length is {} and shape_size is {}"
    demand(is_described, "bad-operand", text, end, count, length, size, hint="leave both out")
    return values(start, is_sound.where(count, 0), rank, table)


@op(reads=("data",), observable=True, by_address=True)
def list_tensor_desc(data: Global, length: Value, size: Value) -> tuple[TileType, ...]:
    """The list at `data`, or an empty one if there is none. A corrupt header is a `bad-operand`.

    Unless one of them is 0xffffffff, `length` must be its size in bytes and `size` the number of its tensors.
    """
    return (INDEX,) * len(_List._fields)


@op(reads=("data",), observable=True, by_address=True)
def list_tensor_desc_init(listed: Values, data: Global, length: Value, size: Value) -> tuple[TileType, ...]:
    """As `list_tensor_desc`, in place of another list."""
    return (INDEX,) * len(listed)


list_tensor_desc.default_rule = lambda data, length, size: _decode(data, length, size) if data else values(0, 0, 0, 0)
list_tensor_desc_init.default_rule = lambda listed, data, length, size: _decode(data, length, size)


@op(observable=True)
def list_tensor_desc_get_size(listed: Values) -> TileType:
    """The number of tensors, as uint32."""
    return TileType(dtypes.uint32)


list_tensor_desc_get_size.default_rule = lambda listed: _List(*map(Num, listed)).size.to(dtypes.uint32).value


def _member(members: _List, index: Value) -> tuple[Num, Num]:
    """Its address, and whether there is one."""
    exists = Num(index).within(members.size)
    demand(exists, "out-of-bounds", "index {} is outside a list of {} tensors", index, members.size)
    return _words(members.address, members.table // _WORD + index, exists), exists


@op(observable=True, by_address=True)
def list_tensor_desc_get_data_ptr(listed: Values, index: Value, dtype: DType) -> tuple[TileType, ...]:
    """The address of one tensor. If no argument holds it, each access through it is `out-of-bounds`."""
    return global_type(dtype)


@list_tensor_desc_get_data_ptr.default
def _read_address(listed: Values, index: Value, dtype: DType) -> Global:
    return _resolve(_member(_List(*map(Num, listed)), index)[0], dtype)


@op(observable=True)
def tensor_desc(dtype: DType) -> tuple[TileType, ...]:
    """A descriptor of rank 0, index 0 and no data."""
    return (INDEX,) * len(Descriptor._fields)


tensor_desc.default_rule = lambda dtype: values(0, 0, 0)


@op(observable=True)
def tensor_desc_set_shape_addr(desc: Values, shape: Global) -> None:
    """Gives a descriptor the array for its extents. The ops that use the array are given it too."""
    if shape:
        require_element("the array for the shape", shape, (dtypes.uint64,))


tensor_desc_set_shape_addr.default_rule = lambda desc, shape: None


@op(writes=("shape",), observable=True, by_address=True)
def list_tensor_desc_get_desc(
    listed: Values, desc: Values, shape: Global, room: int, index: Value
) -> tuple[TileType, ...]:
    """The descriptor of one tensor. Its extents go to the array `shape`, which has `room` for so many."""
    return (INDEX,) * len(desc)


@list_tensor_desc_get_desc.default
def _describe(listed: Values, desc: Values, shape: Global, room: int, index: Value) -> Values:
    members = _List(*map(Num, listed))
    address, exists = _member(members, index)
    demand(members.rank > 0, "bad-operand", "this list holds addresses alone, and no shapes", hint="use get_data_ptr")
    text, hint = "this descriptor has no array for its shape", "call set_shape_addr(asc.array(asc.uint64, rank)) first"
    demand(num(bool(shape)), "bad-operand", text, hint=hint)
    if shape:
        text = f"the tensors have rank {{}}, but the descriptor's array holds {room}"
        demand(members.rank <= room, "out-of-bounds", text, members.rank)
        (axis,) = grid(room)
        live = exists & (axis < members.rank)
        Operand.of("", shape).store(axis, _words(members.address, (members.rank + 1) * index + 2 + axis, live), live)
    return values(members.rank, index, address)


@op(observable=True)
def tensor_desc_get_dim(desc: Values) -> TileType:
    """The rank, as uint64."""
    return TileType(dtypes.uint64)


@op(observable=True)
def tensor_desc_get_index(desc: Values) -> TileType:
    """The tensor's index in its list, as uint64."""
    return TileType(dtypes.uint64)


tensor_desc_get_dim.default_rule = lambda desc: Descriptor(*map(Num, desc)).rank.to(dtypes.uint64).value
tensor_desc_get_index.default_rule = lambda desc: Descriptor(*map(Num, desc)).index_in_list.to(dtypes.uint64).value


@op(reads=("shape",), observable=True)
def tensor_desc_get_shape(desc: Values, shape: Global, room: int, axis: Value) -> TileType:
    """The extent of one axis, as int64."""
    return INDEX


@tensor_desc_get_shape.default
def _read_extent(desc: Values, shape: Global, room: int, axis: Value) -> Value:
    rank = Descriptor(*map(Num, desc)).rank
    demand(Num(axis).within(rank), "out-of-bounds", _NO_AXIS, axis, rank)
    return (Num(array_get(shape, room, axis)).to(dtypes.int64) if shape else num(0)).value


@op(observable=True, by_address=True)
def tensor_desc_get_data_ptr(desc: Values, dtype: DType) -> tuple[TileType, ...]:
    """The address of the data."""
    return global_type(dtype)


tensor_desc_get_data_ptr.default_rule = lambda desc, dtype: _resolve(Descriptor(*map(Num, desc)).address, dtype)


@op(reads=("shape",), observable=True, by_address=True)
def tensor_desc_get_data_obj(desc: Values, shape: Global, room: int, dtype: DType) -> tuple[TileType, ...]:
    """The tensor on the data, and the product of its extents."""
    return *global_type(dtype), INDEX


@tensor_desc_get_data_obj.default
def _with_size(desc: Values, shape: Global, room: int, dtype: DType) -> Values:
    size = num(1)
    if shape:
        (axis,) = grid(room)
        size = Operand.of("", shape).load(axis, axis < Descriptor(*map(Num, desc)).rank, 1).reduce("mul")
    return values(*tensor_desc_get_data_ptr(desc, dtype), size.to(dtypes.int64))
