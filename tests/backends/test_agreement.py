"""All backends agree on random kernels: exactly, except for the functions and sums that round differently.

Those agree to a relative 1e-5 plus an absolute 1e-4 in float32. `primitive` has no windows, so it also holds the
affine analysis to the lane-by-lane meaning.
"""

import os

import numpy as np
import pytest

import ascendcore
from backends.random_kernels import PROGRAMS, RandomKernel
from support import load_module, same

SEEDS = range(*map(int, os.environ.get("RANDOM_KERNEL_SEEDS", "0:24").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_backends_agree(seed, tmp_path):
    case = RandomKernel(seed)
    kernel = load_module(tmp_path, case.source).kernel

    def outputs(backend, data):
        arguments = case.arguments(data)
        with ascendcore.use(backend, ignore=["out-of-bounds"]):
            kernel[(PROGRAMS,)](*arguments)
        return arguments[2:6]

    for data in range(3):
        ints, floats, inexact, spare = outputs("numpy", data)
        assert ints.any() or floats.any()
        for backend in ("primitive", "cpp"):
            other = outputs(backend, data)
            same(other[0], ints)
            same(other[1], floats)
            np.testing.assert_allclose(other[2], inexact, rtol=1e-5, atol=1e-4)
            same(other[3], spare)
