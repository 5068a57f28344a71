"""`pypto.experimental`: the gathers of paged attention, the steps of an online softmax, and hints."""

import functools
from typing import Any

from ascendcore.diagnostics import require
from ascendcore.dialects.pypto import arrays, options, sizes
from ascendcore.dialects.pypto.arrays import Array, require_array
from ascendcore.dialects.pypto.elementwise import OPERATIONS as ELEMENTWISE
from ascendcore.dialects.pypto.elementwise import cast_to, mapped
from ascendcore.dialects.pypto.indexing import checked
from ascendcore.dialects.pypto.linalg import matmul
from ascendcore.dialects.pypto.reduce import reduced
from ascendcore.dialects.pypto.shape import transpose, view
from ascendcore.dialects.pypto.symbolic import lowered
from ascendcore.dialects.pypto.tensor import operation
from ascendcore.ir import Value, dtypes
from ascendcore.ops import Num


def _paged_rows(cache: Array, indices: Array, block_table: Array, block_size: int) -> Array:
    """Token `t` is row `t % block_size` of the block `block_table[0, t // block_size]`.

    The device takes only the address and the width of a view, so the rows of its source are all within reach.
    """
    require(require_array(cache).rank == 2, f"the cache must have rank 2, not {cache.rank}")
    require(isinstance(block_size, int) and block_size > 0, f"block_size must be at least 1, not {block_size!r}")
    for what, each in (("the indices", indices), ("the block table", block_table)):
        is_row = require_array(each, what).rank == 2 and sizes.is_one(each.shape[0]) and each.dtype.is_int
        require(is_row, f"{what} must be integers of the shape [1, n], not {each}")

    def row(index: Value) -> Value:
        token = Num(index).to(dtypes.int64)
        page, inside = checked((token < 0).where(token, token // block_size).value, block_table.valid[1], 1)
        block = Num(arrays.element(block_table, (lowered(0), page), inside)).to(dtypes.int64)
        return (block * block_size + token % block_size + lowered(top)).value

    def picked(number: Value, column: Value) -> Value:
        at, inside = checked(number, source.valid[0], 0)
        return arrays.element(source, (at, (Num(column) + lowered(left)).value), inside)

    source, (top, left) = cache.viewed or (cache, (0, 0))
    shape, valid = (indices.shape[1], cache.shape[1]), (sizes.product(indices.valid), cache.valid[1])
    rows = arrays.rearranged(mapped(row, indices), shape, valid, [None, 0])
    return arrays.computed(shape, valid, picked, rows, arrays.positions(shape, 1))


def _gather_in_ub(param: Array, indices: Array, block_table: Array, block_size: int, axis: int) -> Array:
    require(axis in (-2, 0), f"gather_in_ub works along axis -2, not {axis!r}")
    return _paged_rows(param, indices, block_table, block_size)


def _gather_in_l1(
    src: Array, indices: Array, block_table: Array, block_size: int, size: int, is_b_matrix: bool, is_trans: bool
) -> Array:
    """The two flags only tell the device how to lay the rows out in L1."""
    with options.without_vector_tiles():
        rows = _paged_rows(src, indices, block_table, block_size)
    return view(rows, [rows.shape[0], size], [0, 0])


def _transposed_batchmatmul(tensor_a: Array, tensor_b: Array, out_dtype: object) -> Array:
    require(require_array(tensor_a).rank == 3, f"the left operand must be [m, batch, k], not {tensor_a}")
    return transpose(matmul(transpose(tensor_a, 0, 1), tensor_b, out_dtype), 0, 1)


def _online_softmax(scores: Array, scale: float) -> tuple[Array, Array, Array]:
    """The powers as bfloat16, the maximum and the sum of each column."""
    require(require_array(scores).rank == 2, f"the scores must have rank 2, not {scores.rank}")
    scaled = ELEMENTWISE["mul"](scores, scale)
    top = reduced("max", scaled, 0, True)
    powers = ELEMENTWISE["expand_exp_dif"](scaled, top)
    return cast_to(powers, dtypes.bfloat16), top, reduced("add", powers, 0, True)


def _online_softmax_update(
    previous_max: Array, previous_sum: Array, previous_output: Array, current_max: Array, current_sum: Array,
    current_output: Array,
) -> tuple[Array, Array, Array]:  # fmt: skip
    top = ELEMENTWISE["maximum"](previous_max, current_max)
    weights = [ELEMENTWISE["expand_exp_dif"](each, top) for each in (previous_max, current_max)]

    def merged(*parts: Array) -> Array:
        return ELEMENTWISE["add"](*map(ELEMENTWISE["mul"], parts, weights))

    return top, merged(previous_sum, current_sum), merged(previous_output, current_output)


_OPERATIONS = (_gather_in_ub, _gather_in_l1, _transposed_batchmatmul, _online_softmax, _online_softmax_update)
_NAMES: dict[str, Any] = {
    **{fn.__name__[1:]: operation(fn, fn.__name__[1:]) for fn in _OPERATIONS},
    "set_operation_options": functools.partial(options.set_group, "operation_options"),
    "get_operation_options": functools.partial(options.get_group, "operation_options"),
}
globals().update(_NAMES)

__all__ = list(_NAMES)
