"""The reads of a tensor's descriptor."""

import attrs
import numpy as np

from ascendcore.ir import DType
from ascendcore.ops.instructions import Descriptor, descriptor_check
from ascendcore_numpy import control, pointers
from ascendcore_numpy.batch import Array, Arrays, Ctx, at, hook


def _require(ctx: Ctx, holds: Array, *shown: Array) -> None:
    control.check(attrs.evolve(ctx, op=descriptor_check(ctx.op)), holds, shown)


def _extents(ctx: Ctx, shape: Arrays, axes: Array) -> Array:
    handle, start = shape
    storage = ctx.state.run.memory(at(handle, (0,)), ctx.op.args["shape"][0].dtype.pointee).storage
    extents: Array = storage[start + axes].astype(np.int64)
    return extents


@hook
def tensor_desc_get_dim(desc: Arrays) -> Array:
    return Descriptor(*desc).rank.astype(np.uint64)


@hook
def tensor_desc_get_index(desc: Arrays) -> Array:
    return Descriptor(*desc).index_in_list.astype(np.uint64)


@hook
def tensor_desc_get_shape(ctx: Ctx, desc: Arrays, shape: Arrays, room: int, axis: Array) -> Array:
    rank = Descriptor(*desc).rank
    _require(ctx, (axis >= 0) & (axis < rank), axis, rank)
    if not shape:
        return np.zeros(1, np.int64)
    return np.where((axis >= 0) & (axis < room), _extents(ctx, shape, axis.clip(0, room - 1)), 0)


@hook
def tensor_desc_get_data_ptr(ctx: Ctx, desc: Arrays, dtype: DType) -> Arrays:
    address = Descriptor(*desc).address
    _require(ctx, address % dtype.size == 0, address)
    handles = pointers.find_buffer(ctx, address)
    origins = np.array([ctx.state.run.memory(handle, dtype).buffer.address for handle in handles.tolist()])
    return handles, (address - origins) // dtype.size


@hook
def tensor_desc_get_data_obj(ctx: Ctx, desc: Arrays, shape: Arrays, room: int, dtype: DType) -> Arrays:
    axes = np.arange(room)[:, None]
    extents = np.where(axes < Descriptor(*desc).rank, _extents(ctx, shape, axes), 1) if shape else np.ones((1, 1))
    return *tensor_desc_get_data_ptr(ctx, desc, dtype), extents.prod(0).astype(np.int64)
