import contextlib
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import asc
import numpy as np

from ascendcore.conformance.case import Array, Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import on_cores, tensor_at


def _bytes(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8)


def _printed(cores: int, show: Callable[[Any], object]) -> Array:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        on_cores(cores, lambda x, _: show(tensor_at(x)), np.array([255, -1, 7], np.int32), np.zeros(1))
    return _bytes(printed.getvalue())


def printf() -> Cases:
    run = partial(_printed, 2, lambda x: asc.printf("%d: %x\n", asc.get_block_idx(), x.get_value(0)))
    yield Scenario("two cores", run, _bytes("0: ff\n1: ff\n"))


def dump_tensor() -> Cases:
    expected = "DumpTensor: desc=5, data_type=int32, position=GM, dump_size=2\n[255, -1]\n"
    yield Scenario("two of three", partial(_printed, 1, lambda x: asc.dump_tensor(x, 5, 2)), _bytes(expected))
