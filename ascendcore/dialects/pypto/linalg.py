"""Matrix products."""

from collections.abc import Callable, Mapping
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require, unknown_name
from ascendcore.dialects.pypto import sizes, types
from ascendcore.dialects.pypto.arrays import Array, allocate, copied, memory_of
from ascendcore.dialects.pypto.elementwise import OPERATIONS as ELEMENTWISE
from ascendcore.dialects.pypto.elementwise import cast_to, expanded, joint_space, require_array
from ascendcore.dialects.pypto.options import cube_tiling
from ascendcore.dialects.pypto.shape import transpose
from ascendcore.dialects.pypto.sizes import Sizes
from ascendcore.ir import DType, Value, Values, dtypes

_FLOATS = (dtypes.float32, dtypes.float16, dtypes.bfloat16)
_RESULTS = {
    **{dtype: (dtypes.float32, dtype) for dtype in _FLOATS},
    dtypes.int8: (dtypes.int32,),
    dtypes.float8_e4m3fn: _FLOATS,
    dtypes.float8_e5m2: _FLOATS,
}
"""The types that a product can have. It is summed in the first."""

_NOT_BUILT = {"scale": 0, "scale_tensor": None, "trans_mode": types.TransMode.CAST_NONE}
"""Extensions, with the value that turns each off."""


def _operand(matrices: Array, batch: Sizes, valid_batch: Sizes) -> tuple[Value, Values]:
    stored = matrices if matrices.memory else copied(matrices)
    memory = memory_of(expanded(stored, (*batch, *stored.shape[-2:]), (*valid_batch, *stored.valid[-2:])))
    return memory.buffer, sizes.in_ir((memory.base, *memory.strides))


def _product(lhs: Array, rhs: Array, dtype: DType) -> Array:
    sizes.require_same(lhs.shape[-1], rhs.shape[-2], f"{lhs} cannot be multiplied by {rhs}: {{}} is not {{}}")
    batch, valid_batch = joint_space(*((each.shape[:-2], each.valid[:-2]) for each in (lhs, rhs)))
    result = allocate(dtype, (*batch, lhs.shape[-2], rhs.shape[-1]), (*valid_batch, lhs.valid[-2], rhs.valid[-1]))
    ops.multiply_tensors(
        sizes.in_ir((*result.valid[:-1], sizes.least(lhs.valid[-1], rhs.valid[-2]), rhs.valid[-1])),
        sizes.expected((*batch, *lhs.shape[-2:], rhs.shape[-1])),
        *_operand(lhs, batch, valid_batch),
        *_operand(rhs, batch, valid_batch),
        *_operand(result, batch, valid_batch),
        cube_tiling(),
    )
    return result


def matmul(
    input: Array, mat2: Array, out_dtype: object, *, a_trans: bool = False, b_trans: bool = False,
    c_matrix_nz: bool = False, extend_params: Mapping[str, Any] | None = None,
) -> Array:  # fmt: skip
    extras, dtype = extend_params or {}, types.in_ir(out_dtype)
    for name, value in extras.items():
        if name not in (known := ("bias_tensor", "relu_type", *_NOT_BUILT)):
            raise Refusal(unknown_name("key of extend_params", name, known))
        if name in _NOT_BUILT and value != _NOT_BUILT[name]:
            raise Refusal(f"matmul with {name!r} is valid on the device, and is not built", code="unsupported")
    require(not c_matrix_nz, "the result of matmul cannot have the NZ format")
    is_matrices = require_array(input).rank == require_array(mat2).rank and 2 <= input.rank <= 4
    require(is_matrices, f"matmul takes two tensors of one rank, from 2 to 4, not {input} and {mat2}")
    require(input.dtype is mat2.dtype, f"matmul takes one type, not {input.dtype} and {mat2.dtype}", "use pypto.cast")
    require(dtype in _RESULTS.get(input.dtype, ()), f"a product of {input.dtype} cannot be {dtype}")
    lhs, rhs = (transpose(each, -2, -1) if turned else each for each, turned in ((input, a_trans), (mat2, b_trans)))
    result = _product(lhs, rhs, _RESULTS[input.dtype][0])
    if (bias := extras.get("bias_tensor")) is not None:
        result = ELEMENTWISE["add"](result, cast_to(require_array(bias, "the bias"), result.dtype))
    if extras.get("relu_type") is types.ReLuType.RELU:
        result = ELEMENTWISE["relu"](result)
    return cast_to(result, dtype)


OPERATIONS: dict[str, Callable[..., Array]] = {"matmul": matmul}
