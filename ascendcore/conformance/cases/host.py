import contextlib
import io

import numpy as np
import triton
import triton.language as tl

from ascendcore.conformance.case import Array, Scenario
from ascendcore.conformance.cases import Cases


@triton.jit
def _chatter(x):
    print(tl.program_id(0), tl.program_id(1), tl.load(x + tl.program_id(0) * 2 + tl.arange(0, 2)))


def _printed_numbers() -> Array:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        _chatter[(2, 2)](np.arange(10, 14))
    return np.array(printed.getvalue().replace("[", " ").replace("]", " ").split(), int).reshape(-1, 4)


def host_call() -> Cases:
    expected = np.array([[x, y, 10 + 2 * x, 11 + 2 * x] for y in range(2) for x in range(2)])
    yield Scenario("programs call in order", _printed_numbers, expected)
