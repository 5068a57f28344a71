from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Case, Memory
from ascendcore.conformance.cases import Cases, index
from ascendcore.ir import Value, dtypes


def _narrowed(mode: str, tile: Value) -> Value:
    narrow = ops.cast(tile, dtypes.int8)
    ops.compile_hint(narrow, "overflow_mode", mode)
    return narrow


def compile_hint() -> Cases:
    x = np.array([-300, -5, 127, 300], np.int32)
    yield Case("trunc", partial(_narrowed, "trunc"), [-x], (-x).astype(np.int8))
    yield Case("saturate", partial(_narrowed, "saturate"), [x], x.clip(-128, 127).astype(np.int8))


def _across_a_barrier(buffer: Value) -> Value:
    ops.store(buffer, index(0), index(7))
    ops.debug_barrier(None)
    return ops.load(buffer, index(0))


def debug_barrier() -> Cases:
    yield Case("between a store and a load", _across_a_barrier, [Memory(np.array([0]), np.array([7]))], np.int64(7))
