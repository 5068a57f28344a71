"""Runs PyAsc instructions on arrays that are put into the unified buffer and taken out again."""

import asc
import numpy as np


@asc.jit
def on_gm(address):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor


def _call(body, layout, numbers, count):
    tensors = [asc.LocalTensor(asc.DataType(name), asc.TPosition.VECIN, *place) for name, *place in layout]
    body(*tensors, *(numbers.get_value(k) for k in range(count)))


@asc.jit
def _harness(image, numbers, body: asc.ConstExpr, layout: asc.ConstExpr, size: asc.ConstExpr, count: asc.ConstExpr):
    whole = asc.LocalTensor(asc.uint8, asc.TPosition.VECIN, 0, size)
    asc.data_copy(whole, on_gm(image), size)
    _call(body, layout, on_gm(numbers), count)
    asc.data_copy(on_gm(image), whole, size)


def on_chip(body, *arguments):
    """Calls the plain function `body` with a tensor for each array, then a run-time int64 for each number.

    Gives what the tensors hold afterwards.
    """
    arrays = [each.ravel() for each in arguments if isinstance(each, np.ndarray)]
    numbers = np.array([int(each) % 2**64 for each in arguments[len(arrays) :]] or [0], np.uint64).view(np.int64)
    starts = np.cumsum([0, *(-(-each.nbytes // 32) * 32 for each in arrays)]).tolist()
    image = np.zeros(starts[-1], np.uint8)
    views = [image[at : at + each.nbytes].view(each.dtype) for at, each in zip(starts, arrays, strict=False)]
    for view, array in zip(views, arrays, strict=True):
        view[:] = array
    layout = tuple((each.dtype.name, at, each.size) for at, each in zip(starts, arrays, strict=False))
    _harness[1](image, numbers, body, layout, len(image), len(arguments) - len(arrays))
    return views


def place(repeat, lane, block_stride, repeat_stride, dtype):
    """The manual's formula for the element that a lane touches."""
    block = 32 // np.dtype(dtype).itemsize
    return (repeat * repeat_stride + lane // block * block_stride) * block + lane % block


def active(low, high, width):
    return [lane for lane in range(width) if (low | high << 64) >> lane & 1]
