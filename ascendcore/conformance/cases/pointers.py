from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case, Memory
from ascendcore.conformance.cases import Cases, index
from ascendcore.ir import DType, Value, dtypes

_WORDS = np.arange(1, 9, dtype=np.int32) * 0x01020304


def _load_as(dtype: DType, buffer: Value, offsets: Value) -> Value:
    return ops.load(ops.retype(buffer, dtype), offsets)


def retype() -> Cases:
    for dtype in (dtypes.uint8, dtypes.float32, dtypes.int64):
        view = _WORDS.view(dtype.numpy)
        yield Case(str(dtype), partial(_load_as, dtype), [Memory(_WORDS), np.arange(len(view))], view)
    inputs = (Memory(_WORDS), np.int64(4))
    yield Case("outside", partial(_load_as, dtypes.int64), inputs, np.int64(0), fault="out-of-bounds")


def _load_by_address(_: Value, buffer: Value, distance: Value) -> Value:
    address = ops.apply("add", ops.buffer_address(buffer), distance)
    found = ops.find_buffer(address, dtypes.int32)
    return ops.load(found, ops.apply("div", ops.apply("sub", address, ops.buffer_address(found)), 4))


def buffer_address() -> Cases:
    yield Case("a round trip", _load_by_address, [Memory(-_WORDS), Memory(_WORDS), np.int64(12)], _WORDS[3])


def find_buffer() -> Cases:
    inputs = (Memory(-_WORDS), Memory(_WORDS), np.array([28, 0, 8]))
    yield Case("a tile of addresses", _load_by_address, inputs, _WORDS[[7, 0, 2]])
    yield Case(
        "no buffer holds it",
        lambda address: ops.load(ops.find_buffer(address, dtypes.int32), index(0)),
        [np.int64(64)],
        np.int32(0),
        fault="out-of-bounds",
    )
