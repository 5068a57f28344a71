"""A wrap is followed through the same ops as in `check`."""

import numpy as np
import pytest

import ascendcore
from ascendcore.backend import collecting
from ascendcore_symbolic import prove
from support import load_module

SOURCE = """
@triton.jit
def kernel(x, stride, low_bits):
    at = tl.program_id(0) * stride * 4
    tl.load(x + ({}))
"""

WRONG = [
    "at >> 2",
    "at | 1",
    "at & ~3",
    "~low_bits & at",
    "at // 2",
    "tl.maximum(tl.minimum(at + stride + stride, 3), 0)",
    "tl.minimum(at // 2, 3)",
]
HASHED = [
    "at >> 16",
    "at.to(tl.uint32) >> 2",
    "at.to(tl.uint32) // 2",
    "at & low_bits",
    "at ^ 1",
    "tl.abs(at)",
    "tl.minimum(at + 5, 3)",
    "(at >> 2) - (at >> 2)",
]


@pytest.mark.parametrize("offset", WRONG + HASHED)
def test_a_wrap_reaches_the_address_as_it_does_in_check(offset, tmp_path):
    kernel, arguments = load_module(tmp_path, SOURCE.format(offset)).kernel, (np.zeros(4, np.float32), 2**30, 3)
    with ascendcore.use("check", warn=["int-overflow"]), collecting() as findings:
        kernel[(2,)](*arguments)
    proof = prove(kernel, (2,), *arguments)
    expected = [(each.diagnostic.code, each.diagnostic.location) for each in findings]
    assert bool(expected) == (offset in WRONG)
    assert ([] if proof else [(proof.diagnostic.code, proof.diagnostic.location)]) == expected, proof
