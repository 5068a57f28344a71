"""Casts to and from pointers. Each result still knows its buffer, so its accesses are checked like any other."""

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import refusals, types
from ascendcore.dialects.triton.tensor import tensor
from ascendcore.ir import DType, Value, dtypes
from ascendcore.ops.memory import pointee


def in_memory(element: DType) -> DType:
    """Triton reads and writes a bool as an int8."""
    return dtypes.int8 if element is dtypes.bool_ else element


def _address(buffer: Value, offsets: Value) -> Value:
    return ops.apply("add", ops.buffer_address(buffer), ops.apply("mul", offsets, pointee(buffer).size))


def _offsets_in(buffer: Value, address: Value) -> Value:
    size = pointee(buffer).size
    text = f"the address {{:#x}} is not a multiple of {size}, as a pointer to {pointee(buffer)} must be"
    ops.check(ops.apply("eq", ops.apply("and", address, size - 1), 0), "misaligned", text, (address,))
    return ops.apply("shr", ops.apply("sub", address, ops.buffer_address(buffer)), size.bit_length() - 1)


def cast_pointer(source: tensor, target: types.dtype) -> tensor:
    if not isinstance(target, types.pointer_type):
        assert source.buffer is not None
        require(target.is_bool() or (target.is_int() and target.ir.bits == 64), f"a pointer cannot be cast to {target}")
        return tensor.of(ops.cast(_address(source.buffer, source.value), target.ir))
    element = in_memory(target.element_ty.ir)
    if source.buffer is None:
        require(source.dtype.is_int(), f"{source.dtype} cannot be cast to a pointer")
        address = ops.cast(source.value, dtypes.int64)
        buffer = ops.find_buffer(address, element)
        return tensor(_offsets_in(buffer, address), target, buffer)
    if source.shape and pointee(source.buffer).size != element.size:
        refusals.note("a cast of a tile of pointers to elements of another size")
    buffer, ratio = ops.retype(source.buffer, element), pointee(source.buffer).size // element.size
    if not ratio:
        return tensor(_offsets_in(buffer, _address(source.buffer, source.value)), target, buffer)
    # With no division by lane, affine offsets stay affine.
    start = _offsets_in(buffer, ops.buffer_address(source.buffer))
    return tensor(ops.apply("add", start, ops.apply("mul", source.value, ratio)), target, buffer)
