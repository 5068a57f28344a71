"""Matrix products."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require, unknown_name
from ascendcore.dialects.pypto import device_rules, sizes, types
from ascendcore.dialects.pypto.arrays import Array, require_array
from ascendcore.dialects.pypto.elementwise import OPERATIONS as ELEMENTWISE
from ascendcore.dialects.pypto.elementwise import cast_to, expanded, filled, joint_space, mapped, scalar
from ascendcore.dialects.pypto.options import cube_tiling, without_vector_tiles
from ascendcore.dialects.pypto.shape import transpose
from ascendcore.dialects.pypto.types import TransMode
from ascendcore.ir import DType, Shape, Value, dtypes
from ascendcore.ops import Num, graph

_FLOATS = (dtypes.float32, dtypes.float16, dtypes.bfloat16)
_FLOAT8 = (dtypes.float8_e4m3fn, dtypes.float8_e5m2)
_RESULTS = {**dict.fromkeys((*_FLOATS, *_FLOAT8), _FLOATS), dtypes.int8: (dtypes.int32,)}
"""The types that a product with no scale can have."""

_EXTENSIONS = ("bias_tensor", "relu_type", "scale", "scale_tensor", "trans_mode")
_DROPPED_BITS = 13  # a scale and a TF32 number keep 10 of float32's 23 bits of mantissa


def product(lhs: Array, rhs: Array, tiling: Shape) -> Array:
    sizes.require_same(lhs.shape[-1], rhs.shape[-2], f"{lhs} cannot be multiplied by {rhs}: {{}} is not {{}}")
    batch, live = joint_space(*((each.shape[:-2], each.valid[:-2]) for each in (lhs, rhs)))
    left, right = (expanded(each, (*batch, *each.shape[-2:]), (*live, *each.valid[-2:])) for each in (lhs, rhs))
    shape = (*left.shape, rhs.shape[-1])
    valid = (*left.valid[:-1], sizes.least(lhs.valid[-1], rhs.valid[-2]), rhs.valid[-1])
    value = graph.tensor_matmul(left.value, right.value, sizes.in_ir(shape), sizes.in_ir(valid), tiling)
    return Array(value, (*shape[:-2], shape[-1]), (*valid[:-2], valid[-1]))


def _truncated(bits: Num) -> Num:
    return (bits >> _DROPPED_BITS << _DROPPED_BITS).bitcast(dtypes.float32)


def _as_tf32(mode: TransMode, x: Value) -> Value:
    bits, half = Num(x).bitcast(dtypes.uint32), 1 << (_DROPPED_BITS - 1)
    bias = (bits >> _DROPPED_BITS & 1) + (half - 1) if mode is TransMode.CAST_RINT else half
    return Num(x).eq(x).where(_truncated(bits + bias), x).value


def _scale_bits(extras: Mapping[str, Any]) -> Array | None:
    """The low 32 bits of each element are a float32."""
    if (tensor := extras.get("scale_tensor")) is not None:
        dtype = require_array(tensor, "scale_tensor").dtype
        require(dtype in (dtypes.uint64, dtypes.int64), f"scale_tensor must be DT_UINT64 or DT_INT64, not {dtype}")
        return tensor  # type: ignore[no-any-return]
    if not extras.get("scale"):
        return None
    return filled((1,), (1,), ops.bitcast(scalar(extras["scale"], dtypes.float32), dtypes.uint32))


def _scaled(dtype: DType, x: Value, scale: Value) -> Value:
    result = Num(x).to(dtypes.float32) * _truncated(Num(scale).to(dtypes.uint32))
    return ops.cast_saturating(result.unary("rint").value, dtype) if dtype.is_int else result.to(dtype).value


def matmul(
    input: Array, mat2: Array, out_dtype: object, *, a_trans: bool = False, b_trans: bool = False,
    c_matrix_nz: bool = False, extend_params: Mapping[str, Any] | None = None,
) -> Array:  # fmt: skip
    extras, dtype = extend_params or {}, types.in_ir(out_dtype)
    for name in extras.keys() - _EXTENSIONS:
        raise Refusal(unknown_name("key of extend_params", name, _EXTENSIONS))
    require(not c_matrix_nz, "the result of matmul cannot have the NZ format")
    is_matrices = require_array(input).rank == require_array(mat2).rank and 2 <= input.rank <= 4
    require(is_matrices, f"matmul takes two tensors of one rank, from 2 to 4, not {input} and {mat2}")
    is_mixed = {input.dtype, mat2.dtype} == set(_FLOAT8)
    text = f"matmul takes one type, not {input.dtype} and {mat2.dtype}"
    require(input.dtype is mat2.dtype or is_mixed, text, "use pypto.cast")
    require(input.dtype in _RESULTS, f"there is no product of {input.dtype}")
    device_rules.check_cube_tiles(input, mat2, a_trans=a_trans, b_trans=b_trans)
    lhs, rhs = (transpose(each, -2, -1) if turned else each for each, turned in ((input, a_trans), (mat2, b_trans)))
    with without_vector_tiles():  # the cube unit does all of this
        if is_mixed:
            lhs, rhs = (cast_to(each, dtypes.float32) for each in (lhs, rhs))
        if (mode := extras.get("trans_mode", TransMode.CAST_NONE)) is not TransMode.CAST_NONE:
            require(input.dtype is dtype is dtypes.float32, "trans_mode is for a product of DT_FP32 that gives DT_FP32")
            lhs, rhs = (mapped(functools.partial(_as_tf32, mode), each) for each in (lhs, rhs))
        return _finished(product(lhs, rhs, cube_tiling()), input.dtype, dtype, extras)


def _finished(sums: Array, factors: DType, dtype: DType, extras: Mapping[str, Any]) -> Array:
    if (bias := extras.get("bias_tensor")) is not None:
        sums = ELEMENTWISE["add"](sums, cast_to(require_array(bias, "the bias"), sums.dtype))
    if extras.get("relu_type") is types.ReLuType.RELU:
        sums = ELEMENTWISE["relu"](sums)
    if (scale := _scale_bits(extras)) is None:
        require(dtype in _RESULTS[factors], f"a product of {factors} cannot be {dtype}")
        return cast_to(sums, dtype)
    fits = dtype is dtypes.int8 or (factors, dtype) == (dtypes.int8, dtypes.float16)
    require(fits, f"a scaled product of {factors} cannot be {dtype}")
    return mapped(functools.partial(_scaled, dtype), sums, scale)


OPERATIONS: dict[str, Callable[..., Array]] = {"matmul": matmul}
