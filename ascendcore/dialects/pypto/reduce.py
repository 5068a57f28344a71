"""Reductions, which see only the valid elements, and what is made of them."""

import functools
from collections.abc import Callable

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.pypto import sizes
from ascendcore.dialects.pypto.arrays import Array, allocate, memory_of, scalar_code
from ascendcore.dialects.pypto.elementwise import OPERATIONS as ELEMENTWISE
from ascendcore.dialects.pypto.elementwise import cast_to, div, mapped, require_array
from ascendcore.dialects.pypto.options import vector_tiling
from ascendcore.dialects.pypto.shape import reshape
from ascendcore.dialects.pypto.symbolic import lowered
from ascendcore.ir import dtypes


def _reduce(fn: str, input: Array, dim: int, keepdim: bool = False) -> Array:
    axis = sizes.axis_of(dim, require_array(input).rank)
    require(input.dtype is not dtypes.bool_, "a tensor of bool cannot be reduced", "cast it first")
    result = allocate(input.dtype, sizes.replaced(input.shape, axis, 1), sizes.replaced(input.valid, axis, 1))
    target = memory_of(result)
    ops.reduce_elements(
        fn,
        axis,
        sizes.in_ir(input.valid),
        sizes.expected(input.shape),
        scalar_code(input.rank, lambda position: [input.element(position, None)]),
        target.buffer,
        lowered(target.base),
        sizes.in_ir(target.strides),
        vector_tiling(),
    )
    return result if keepdim or input.rank == 1 else reshape(result, sizes.replaced(input.shape, axis))


def softmax(input: Array, dim: int) -> Array:
    wide = cast_to(require_array(input), dtypes.float32)
    powers = mapped(lambda x, top: ops.unary("exp", ops.binary("sub", x, top)), wide, _reduce("max", wide, dim, True))
    return cast_to(div(powers, _reduce("add", powers, dim, True)), input.dtype)


def rms_norm(input: Array, gamma: Array | None = None, epsilon: float = 1e-6) -> Array:
    wide, add, mul = cast_to(require_array(input), dtypes.float32), ELEMENTWISE["add"], ELEMENTWISE["mul"]
    mean = div(_reduce("add", mul(wide, wide), -1, True), input.shape[-1])
    scaled = div(wide, ELEMENTWISE["sqrt"](add(mean, epsilon)))
    return cast_to(scaled if gamma is None else mul(scaled, cast_to(require_array(gamma), dtypes.float32)), input.dtype)


_REDUCTIONS = {"sum": "add", "prod": "mul", "amax": "max", "amin": "min"}

OPERATIONS: dict[str, Callable[..., Array]] = {
    **{name: functools.partial(_reduce, fn) for name, fn in _REDUCTIONS.items()},
    "softmax": softmax,
    "rms_norm": rms_norm,
}
