"""Calls of device code. Four are built in; a plugin gives the meaning of any other."""

import enum
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from ascendcore import ops
from ascendcore.diagnostics import Refusal, require, unknown_name
from ascendcore.dialects.triton import gather
from ascendcore.dialects.triton.sync import PIPE
from ascendcore.dialects.triton.tensor import tensor, to_tensor
from ascendcore.frontend.guards import guards
from ascendcore.frontend.structure import describe
from ascendcore.plugins import registry

__all__ = ["CORE", "MODE", "custom", "custom_semantic", "int64", "register_custom_op"]

C = TypeVar("C", bound=type)

CORE = enum.Enum("CORE", "VECTOR CUBE CUBE_OR_VECTOR CUBE_AND_VECTOR")
MODE = enum.Enum("MODE", "SIMD SIMT MIX")

_registered: dict[str, type] = {}


class int64(int):
    """Marks an argument of a custom op as 64 bits wide."""


def _index_select(
    src: tensor, index: tensor, dim: int, bound: int, end_offset: Any, start_offset: Any, src_stride: Any,
    other: object = None, out: object = None,
) -> tensor:  # fmt: skip
    require(out is not None, "__builtin_index_select needs out=")
    operands = gather.indexed(src, index, bound, dim, src_stride, end_offset, start_offset, is_dynamic=True)
    return tensor.of(ops.index_select(*operands, gather.padding(src, other), to_tensor(out).numbers))


def _index_put(
    dst: tensor, index: tensor, value: tensor, dim: int, bound: int, dst_shape: Any, dst_offset: Any, dst_stride: Any
) -> None:
    gather.index_put(dst, index, value, dim, bound, dst_shape, dst_offset, dst_stride)


def _gather_load(
    src: tensor,
    index: tensor,
    bound: int,
    dim: int,
    src_stride: Any,
    index_shape: Any,
    offsets: Any,
    out: object = None,
) -> tensor:
    require(out is not None, "__builtin_gather_load needs out=")
    return gather.gather_out_to_ub(src, index, bound, dim, src_stride, index_shape, offsets)


def _scatter_store(
    dst: tensor, value: tensor, index: tensor, bound: int, dim: int, dst_stride: Any, index_shape: Any, offsets: Any
) -> None:
    gather.scatter_ub_to_out(dst, value, index, bound, dim, dst_stride, index_shape, offsets)


_BUILT_IN: dict[str, Callable[..., Any]] = {
    "__builtin_index_select": _index_select,
    "__builtin_index_put": _index_put,
    "__builtin_gather_load": _gather_load,
    "__builtin_scatter_store": _scatter_store,
}


def register_custom_op(op: C) -> C:
    for field, kind in (("core", CORE), ("pipe", PIPE), ("mode", MODE)):
        is_given = isinstance(getattr(op, field, None), kind)
        require(is_given, f"the custom op {op.__name__} needs `{field}`, a member of {kind.__name__}")
    _registered[getattr(op, "name", op.__name__)] = op
    return op


def _meaning(name: str) -> Callable[..., Any]:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if name not in _registered:
        raise Refusal(unknown_name("custom op", name, [*_BUILT_IN, *_registered]), hint="use register_custom_op")
    supplied: Any = guards().replayed(lambda: registry().hook.ascendcore_custom_op(name=name), name)
    if supplied is None:
        text = f"the custom op {name!r} is device code, and no plugin says what it means on a CPU"
        raise Refusal(text, code="unsupported", hint="implement the hook ascendcore_custom_op in a plugin")
    return supplied  # type: ignore[no-any-return]


def custom(name: str, *args: object, **kwargs: Any) -> Any:
    meaning = _meaning(name)
    result = guards().call(meaning, args, kwargs)
    out = kwargs.get("out", inspect.signature(meaning).bind(*args, **kwargs).arguments.get("out"))
    if isinstance(out, tuple | list) and len(out) == 1:
        (out,) = out
    require(describe(result) == describe(out), f"{name} gives {describe(result)}, but out= is {describe(out)}")
    return result


def custom_semantic(name: str, *args: object, _semantic: object = None, **kwargs: Any) -> Any:
    return custom(name, *args, **kwargs)
