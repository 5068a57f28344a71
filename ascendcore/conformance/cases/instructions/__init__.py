"""Instructions work on the unified buffer, so their cases are PyAsc kernels. Plain functions build most of each."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import asc
import numpy as np

from ascendcore.conformance.case import Array
from ascendcore.conformance.cases import launched

Tensor: TypeAlias = Any

BLOCK = 32


@asc.jit
def kernel(first, second, body: asc.ConstExpr):
    body(first, second)


def on_cores(cores: int, body: Callable[[Any, Any], object], first: Array, second: Array) -> list[Array]:
    """Both arrays, after a kernel that gives their addresses to `body`."""
    return launched(kernel, cores, [first, second], body)


def tensor_at(address: Any) -> Tensor:
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor


def barrier() -> None:
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)


def on_chip(body: Callable[..., object], outputs: Sequence[Array], *inputs: Array) -> list[Array]:
    """The outputs, after `body` has had a tensor in the unified buffer for each output and input."""
    arrays = [*outputs, *inputs]
    pieces = [np.pad(array.ravel().view(np.uint8), (0, -array.nbytes % BLOCK)) for array in arrays]
    starts = list(itertools.accumulate(map(len, pieces), initial=0))

    def stage(before: Any, after: Any) -> None:
        whole = asc.LocalTensor(asc.uint8, asc.TPosition.VECCALC, 0, starts[-1])
        asc.data_copy(whole, tensor_at(before), starts[-1])
        barrier()
        body(*map(partial(_tensor, asc.TPosition.VECCALC), arrays, starts))
        barrier()
        asc.data_copy(tensor_at(after), whole, starts[-1])

    _, image = on_cores(1, stage, np.concatenate(pieces), np.zeros(starts[-1], np.uint8))
    return [
        image[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
        for array, start in zip(outputs, starts, strict=False)
    ]


def _tensor(position: object, array: Array, address: int) -> Tensor:
    return asc.LocalTensor(getattr(asc, array.dtype.name), position, address, array.size)


def places(lanes: Array, repeats: int, block: int, block_stride: int, repeat_stride: int) -> Array:
    """The element of each of `lanes` in each repeat, for an operand with `block` elements in a block."""
    repeat = np.arange(repeats)[:, None]
    return np.asarray((repeat * repeat_stride + lanes // block * block_stride) * block + lanes % block)
