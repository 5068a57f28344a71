"""PyPTO's runtime calls."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from ascendcore.ir.terms import Term
from ascendcore.scalars import ScalarError
from ascendcore_symbolic.evaluator.evaluation import Environment, fold

T = TypeVar("T")

_MAX_RANK = 4
_OFFSET, _SHAPE, _RAW_SHAPE, _VALID_SHAPE = range(4)
"""The groups of an operand's slots in the COA list, which follow one slot for its tensor."""


def _pick(what: str, entries: Sequence[T], number: int) -> T:
    if not 0 <= number < len(entries):
        known = f"the last is {len(entries) - 1}" if len(entries) else "there is none"
        raise ScalarError(f"{what} {number} is out of range: {known}")
    return entries[number]


def _input(environment: Environment, number: int) -> NDArray[Any]:
    return np.asarray(_pick("input", environment.inputs, number))


def _integer(tensor: NDArray[Any], position: int) -> int:
    if tensor.dtype.kind not in "biu":
        raise ScalarError(f"the tensor holds {tensor.dtype}, not integers")
    _pick("element", range(tensor.size), position)
    return int(tensor.flat[position])


def _input_data(environment: Environment, input: int, dtype: int, offset: int, *more_offsets: int) -> int:
    tensor, offsets, position = _input(environment, input), (offset, *more_offsets), 0
    if len(offsets) != tensor.ndim or tensor.ndim > _MAX_RANK:
        raise ScalarError(f"it takes an offset for each of 1 to {_MAX_RANK} axes, and this input has {tensor.ndim}")
    for axis, (at, extent) in enumerate(zip(offsets, tensor.shape, strict=True)):
        position = position * extent + _pick(f"on axis {axis}, offset", range(extent), at)
    return _integer(tensor, position)


def _tensor_data(environment: Environment, io_type: int, io_index: int) -> int:
    """The offsets play no part, since PyPTO first moves the wanted element to the start of a temporary."""
    what, tensors = _pick("io_type", [("incast", environment.incasts), ("outcast", environment.outcasts)], io_type)
    return _integer(np.asarray(_pick(what, tensors, io_index)), 0)


def _coa(environment: Environment, slot: int) -> int | Term:
    entry = _pick("COA slot", environment.coa, slot)
    return fold(entry, attrs.evolve(environment, coa=())) if isinstance(entry, Term) else entry


def _operand_slot(group: int, environment: Environment, rank: int, base: int, axis: int) -> int | Term:
    _pick("COA slot", environment.coa, base)
    return _coa(environment, base + 1 + group * rank + _pick("axis", range(rank), axis))


_CALLS: dict[str, Callable[..., int | Term]] = {
    "GetInputShapeDimSize": lambda env, input: _input(env, input).ndim,
    "GetInputShapeDim": lambda env, input, axis: _pick("axis", _input(env, input).shape, axis),
    "GetInputData": _input_data,
    "IsLoopBegin": lambda env, index, begin: index == begin,
    "IsLoopEnd": lambda env, index, last: index >= last,
    "GetViewValidShapeDim": lambda env, valid, offset, size: size if valid - offset > size else max(valid - offset, 0),
    "GetTensorDataInt32Dim1": lambda env, id, io, number, address, o0: _tensor_data(env, io, number),
    "GetTensorDataInt32Dim2": lambda env, id, io, number, address, o0, o1: _tensor_data(env, io, number),
    "GetTensorDataInt32Dim3": lambda env, id, io, number, address, o0, o1, o2: _tensor_data(env, io, number),
    "GetTensorDataInt32Dim4": lambda env, id, io, number, address, o0, o1, o2, o3: _tensor_data(env, io, number),
    "GetHcclRankId": lambda env, group: _pick("communication group", env.rank_ids, group),
    "COA_GET_PARAM_ADDR": lambda env, param, base: 0,
    "COA_GET_PARAM": _coa,
    "COA_GET_PARAM_OFFSET": functools.partial(_operand_slot, _OFFSET),
    "COA_GET_PARAM_RAW_SHAPE": functools.partial(_operand_slot, _RAW_SHAPE),
    "COA_GET_PARAM_VALID_SHAPE": functools.partial(_operand_slot, _VALID_SHAPE),
}

CALLS = {f"RUNTIME_{name}": call for name, call in _CALLS.items()}
