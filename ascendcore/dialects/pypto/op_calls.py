"""How a PyPTO kernel calls an op, such as a plugin's."""

import math
from collections.abc import Mapping
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import Refusal
from ascendcore.dialects.pypto import arrays, elementwise, sizes, types
from ascendcore.dialects.pypto.arrays import Array
from ascendcore.dialects.pypto.symbolic import SymbolicScalar
from ascendcore.dialects.pypto.tensor import Tensor
from ascendcore.frontend.op_calls import results_as, takes_value
from ascendcore.ir import OpSpec, Shape, Trait, Value, dtypes
from ascendcore.ops import graph


def call_op(spec: OpSpec[..., Any], arguments: Mapping[str, object]) -> object:
    """An elementwise op gets one element of each tensor at a time, and any other op the whole as one tile.

    A tensor that the op reads or writes arrives as its buffer and the offset of its first element.
    """
    tensors = {name: each for name, each in arguments.items() if isinstance(each, Tensor)}
    given = {name: _in_ir(each, takes_value(spec, name)) for name, each in arguments.items() if name not in tensors}
    if tensors and spec.traits & Trait.ELEMENTWISE and spec.effects.none:

        def element(*operands: Value) -> Value:
            return spec(**given, **dict(zip(tensors, operands, strict=True)))  # type: ignore[no-any-return]

        return Tensor.holding(elementwise.mapped(element, *(each.array for each in tensors.values())))
    for name, tensor in tensors.items():
        is_written = name in spec.effects.writes
        array = tensor.array_to_write() if is_written else tensor.array
        if is_written and array.has_gaps:
            raise Refusal(f"the op {spec.name!r} cannot write to a tensor that has gaps", code="unsupported")
        is_pointer = is_written or name in spec.effects.reads
        given[name] = graph.tensor_address(array.value, is_written) if is_pointer else _loaded(spec, array)
    return results_as(_stored, spec(**given))


def _in_ir(thing: object, is_value: bool = False) -> object:
    if isinstance(thing, types.Element):
        return elementwise.scalar(thing, types.in_ir(thing.dtype))
    if is_value or isinstance(thing, SymbolicScalar):
        return elementwise.scalar(thing, dtypes.float32 if isinstance(thing, float) else dtypes.int64)
    if isinstance(thing, tuple | list):
        return tuple(map(_in_ir, thing))
    return types.in_ir(thing) if isinstance(thing, types.DataType) else thing  # type: ignore[arg-type]


def _lanes(array: Array, shape: Shape, *, is_written: bool) -> tuple[Value, Value]:
    """The buffer, and the offset of each element."""
    buffer, base = graph.tensor_address(array.value, is_written)
    return buffer, ops.apply("add", base, ops.reshape(ops.cast(ops.iota(math.prod(shape)), dtypes.int64), shape))


def _loaded(spec: OpSpec[..., Any], array: Array) -> Value:
    if not (all(shape := sizes.expected(array.shape)) and array.is_full):
        text = f"the op {spec.name!r} takes a tile, so it needs a tensor of static shape that is valid all over"
        raise Refusal(text, code="unsupported", hint="take a view, or declare the op with Trait.ELEMENTWISE")
    return ops.load(*_lanes(array, shape, is_written=False))


def _stored(result: Value) -> object:
    if not result.rank and result.dtype.is_int:
        return SymbolicScalar.of(ops.cast(result, dtypes.int64))
    shape = result.shape or (1,)
    array = arrays.empty(result.dtype, shape)
    ops.store(*_lanes(array, shape, is_written=True), ops.reshape(result, shape))
    return Tensor.holding(array)
