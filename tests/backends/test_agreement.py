"""All backends agree on random kernels: exactly, except for the functions and sums that round differently.

Those agree to a relative 1e-5 plus an absolute 1e-4 in float32. `primitive` has no windows, so it also holds the
affine analysis to the lane-by-lane meaning.
"""

import os
import shutil

import numpy as np
import pytest

import ascendcore
from ascendcore.backend.findings import collecting
from ascendcore_codegen.cpp import tiers
from ascendcore_codegen.cpp.launcher import Library
from ascendcore_numpy import elementwise
from backends.random_kernels import PROGRAMS, RandomKernel
from support import load_module, same

SEEDS = range(*map(int, os.environ.get("RANDOM_KERNEL_SEEDS", "0:10").split(":")))


def runner(case, folder):
    kernel = load_module(folder, case.source).kernel

    def run(backend, data, **keys):
        arguments = case.arguments(data)
        with ascendcore.use(backend, ignore=["out-of-bounds"], **keys):
            kernel[(PROGRAMS,)](*arguments)
        return arguments[2:6]

    return run


def assert_agree(got, expected):
    ints, floats, inexact, spare = expected
    assert ints.any() or floats.any()
    same(got[0], ints)
    same(got[1], floats)
    np.testing.assert_allclose(got[2], inexact, rtol=1e-5, atol=1e-4)
    same(got[3], spare)


@pytest.mark.parametrize("seed", SEEDS)
def test_backends_agree(seed, tmp_path, monkeypatch):
    if seed % 4 == 3 and shutil.which("clang++"):
        monkeypatch.setenv("CXX", "clang++")
    if seed % 2:  # or these tiles would be too small to be overwritten
        monkeypatch.setattr(elementwise, "_WORTH_REUSING", 0)
    monkeypatch.setattr(tiers, "Library", Library)  # the quick build as users get it, with no windows
    run = runner(RandomKernel(seed), tmp_path)
    quick = run("cpp", 0)
    for data in range(3):
        for backend in ("primitive", "cpp"):
            assert_agree(run(backend, data, always_optimize=True), run("numpy", data))
    for got, expected in zip(quick, run("cpp", 0), strict=True):
        same(got, expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_checking_a_kernel_changes_no_value(seed, tmp_path):
    run = runner(RandomKernel(seed, scoped=seed % 2 == 1), tmp_path)
    with collecting():
        assert_agree(run("check", 0), run("numpy", 0))


@pytest.mark.parametrize("seed", SEEDS)
def test_spreading_a_kernel_over_cores_changes_no_value(seed, tmp_path):
    plain, scoped = (runner(RandomKernel(seed, scoped=scoped), tmp_path) for scoped in (False, True))
    for data in range(2):
        for backend in ("numpy", "cpp") if seed % 3 == 0 else ("numpy",):
            assert_agree(scoped(backend, data), plain("numpy", data))
