from functools import partial

import asc
import numpy as np

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import Tensor, on_chip


def _scale(halves: Tensor, table: Tensor, src: Tensor) -> None:
    asc.set_deq_scale(0.25)
    asc.add_deq_relu(halves, src, src, 64)
    asc.set_deq_scale(table, asc.VdeqInfo([1.0] * 16, [*range(16)], [True] * 16))


def dequantize() -> Cases:
    x = np.arange(-32, 32, dtype=np.int32) * 99
    expected = [(x / 2).clip(0).astype(np.float16), (1 << 46) + (np.arange(16, dtype=np.uint64) << 37) + 0x3F800000]
    yield Scenario("a sum, and a table", partial(on_chip, _scale, [*map(np.zeros_like, expected)], x), expected)
