"""Reductions, scans and sorts, which see only the valid elements, and the operations that are made of them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.pypto import arrays, sizes
from ascendcore.dialects.pypto.arrays import Array, require_array
from ascendcore.dialects.pypto.elementwise import OPERATIONS as ELEMENTWISE
from ascendcore.dialects.pypto.elementwise import cast_to, div, mapped
from ascendcore.dialects.pypto.options import vector_tiling
from ascendcore.dialects.pypto.shape import reshape, transpose
from ascendcore.dialects.pypto.symbolic import Size, lowered
from ascendcore.ir import Value, dtypes
from ascendcore.ops import Num, graph


def _axis(input: Array, dim: int | None) -> int:
    require(require_array(input).dtype is not dtypes.bool_, "this needs numbers, not a tensor of bool", "cast it first")
    return sizes.axis_of(-1 if dim is None else dim, input.rank)


def _without(result: Array, axes: Sequence[int]) -> Array:
    """A tensor has at least one axis."""
    return reshape(result, [extent for axis, extent in enumerate(result.shape) if axis not in axes] or [1])


def _widened(input: Array) -> Array:
    """Narrow floats are summed and sorted as float32."""
    return cast_to(input, dtypes.float32) if input.dtype.is_narrow_float else input


def reduced(fn: str, input: Array, dim: int, keepdim: bool = False) -> Array:
    axis = _axis(input, dim)
    value = graph.tensor_reduce(fn, axis, _widened(input).value, *input.space, vector_tiling())
    result = Array(value, sizes.replaced(input.shape, axis, 1), sizes.replaced(input.valid, axis, 1))
    return cast_to(result if keepdim else _without(result, [axis]), input.dtype)


def _first_extreme(fn: str, input: Array, dim: int = -1, keepdim: bool = False) -> Array:
    """The first position of the extreme element, or of a NaN."""
    axis = _axis(input, dim)

    def candidate(x: Value, extreme: Value, position: Value) -> Value:
        return (Num(x).eq(extreme) | Num(x).ne(x)).where(Num(position).to(dtypes.int32), dtypes.int32.max).value

    candidates = mapped(candidate, input, reduced(fn, input, axis, True), arrays.positions(input.shape, axis))
    return reduced("min", candidates, axis, keepdim)


def _on_last_axis(build: Callable[..., Value], input: Array, axis: int) -> Array:
    lines = transpose(_widened(input), axis, -1)
    return transpose(Array(build(lines.value, *lines.space), lines.shape, lines.valid), axis, -1)


def _scan(fn: str, input: Array, dim: int) -> Array:
    axis = _axis(input, dim)
    if input.dtype in (dtypes.int16, dtypes.int32):
        input = cast_to(input, dtypes.int64)
    return cast_to(_on_last_axis(functools.partial(graph.tensor_scan, fn), input, axis), input.dtype)


def argsort(input: Array, dim: int | None = None, descending: bool = False) -> Array:
    axis = _axis(input, dim)
    return _on_last_axis(
        functools.partial(graph.tensor_argsort, bool(descending), lowered(input.shape[axis])), input, axis
    )


def topk(
    input: Array, k: int, dim: int | None = None, largest: bool = True, algo: object = None
) -> tuple[Array, Array]:
    axis = _axis(input, dim)
    require(axis == input.rank - 1, f"topk works along the last axis, not along {dim}")
    require(isinstance(k, int) and k >= 1, f"k must be an int of at least 1, not {k!r}")
    sizes.demand(k <= input.shape[-1], "compile", f"k is {k}, and a row has only {{}} elements", input.shape[-1])
    shape, valid = (*input.shape[:-1], k), (*input.valid[:-1], sizes.least(k, input.valid[-1]))
    indices = Array(graph.tensor_argsort(bool(largest), lowered(k), _widened(input).value, *input.space), shape, valid)

    def picked(index: Value, *row: Value) -> Value:
        return arrays.element(input, (*row, ops.cast(index, dtypes.int64)))

    rows = (arrays.positions(shape, each) for each in range(axis))
    return arrays.computed(shape, valid, picked, indices, *rows), indices


def var(input: Array, dim: Any = None, correction: float = 1, keepdim: bool = False) -> Array:
    dims = list(dim) if isinstance(dim, list | tuple) else [] if dim is None else [dim]
    axes = [_axis(input, each) for each in dims or range(require_array(input).rank)]
    require(len(set(axes)) == len(axes), f"the axes {dims} repeat")
    require(input.dtype.is_float, f"var takes floats, not {input.dtype}")
    count: Size = sizes.product(input.valid[axis] for axis in axes)
    number = Num(lowered(count)).to(dtypes.float32)

    def total(terms: Array) -> Array:
        return functools.reduce(lambda rest, axis: reduced("add", rest, axis, True), axes, terms)

    def squared_deviation(x: Value, whole: Value) -> Value:
        deviation = Num(x) - Num(whole) / number
        return (deviation * deviation).value

    wide = cast_to(input, dtypes.float32)
    squares = total(mapped(squared_deviation, wide, total(wide)))
    result = mapped(lambda x: (Num(x) / (number - correction).max(0)).to(input.dtype).value, squares)
    return result if keepdim else _without(result, axes)


def softmax(input: Array, dim: int) -> Array:
    wide = cast_to(require_array(input), dtypes.float32)
    powers = ELEMENTWISE["expand_exp_dif"](wide, reduced("max", wide, dim, True))
    return cast_to(div(powers, reduced("add", powers, dim, True)), input.dtype)


def rms_norm(input: Array, gamma: Array | None = None, epsilon: float = 1e-6) -> Array:
    wide, add, mul = cast_to(require_array(input), dtypes.float32), ELEMENTWISE["add"], ELEMENTWISE["mul"]
    mean = div(reduced("add", mul(wide, wide), -1, True), input.shape[-1])
    scaled = div(wide, ELEMENTWISE["sqrt"](add(mean, epsilon)))
    return cast_to(scaled if gamma is None else mul(scaled, cast_to(require_array(gamma), dtypes.float32)), input.dtype)


_REDUCTIONS = {"sum": "add", "prod": "mul", "amax": "max", "amin": "min"}

OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(reduced, fn) for name, fn in _REDUCTIONS.items()},
    **{f"arg{fn}": functools.partial(_first_extreme, fn) for fn in ("max", "min")},
    **{fn.__name__: fn for fn in (argsort, topk, var, softmax, rms_norm)},
    "cumsum": functools.partial(_scan, "add"),
    "cumprod": functools.partial(_scan, "mul"),
}
