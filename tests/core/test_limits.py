"""Each stated limit is a refusal at the kernel's line, whatever the syntax that passes it."""

import itertools

import numpy as np
import pypto
import pytest
import triton
import triton.language as tl

import ascendcore
from ascendcore.backend import collecting
from ascendcore.frontend import expressions
from ascendcore.ir import builder
from support import fails, load_module


@pytest.mark.parametrize(
    "line",
    [
        "[i for i in tl.static_range(10**9)]",
        "list(tl.static_range(10**30))",
        "max(*tl.static_range(10**9))",
        "[[j for j in tl.static_range(30)] for i in tl.static_range(30)]",
    ],
)
def test_trips(line, tmp_path, monkeypatch):
    monkeypatch.setattr(expressions, "MAX_TRIPS_IN_ALL", 500)
    module = load_module(tmp_path, f"@triton.jit\ndef kernel(x):\n    {line}")
    with fails("unsupported", "trips", at=line):
        module.kernel[(1,)](np.zeros(1))


def test_trips_in_plain_python():
    @pypto.frontend.jit
    def kernel(x):
        x.fill_(sum(i for i in range(10**9)))

    with fails("unsupported", "at most 65536 trips", at="sum("):
        kernel(np.zeros(1, "f4"))


def filling(folder, expression):
    source = f"import itertools, math, pypto\n@pypto.frontend.jit\ndef kernel(x):\n    x.fill_({expression})"
    load_module(folder, source).kernel(x := np.zeros(1, "i4"))
    return x.item()


@pytest.mark.parametrize(
    "expression",
    [
        "sum(range(10**11))",
        "max(range(10**30))",
        "math.prod(itertools.repeat(1))",
        "all(map(abs, range(1, 10**11)))",
        "[].extend(zip(itertools.count()))",
        "itertools.product(range(10**11))",
    ],
)
def test_items_that_a_built_in_takes(expression, tmp_path):
    with fails("unsupported", "at most 1048576 items", at=expression):
        filling(tmp_path, expression)


@pytest.mark.parametrize(
    "expression",
    [
        "sum(range(10**5)) % 1000",
        "len(range(10**11)) // 10**10 + (5 in range(10**11))",
        "len(list(zip('abc', range(10**11))))",
        "sum(itertools.islice(itertools.count(), 5))",
        "any(itertools.count()) + max(iter([2, 7]))",
    ],
)
def test_a_long_range_of_which_little_is_taken(expression, tmp_path):
    assert filling(tmp_path, expression) == eval(expression, {"itertools": itertools})


def test_stores_count_as_ops(monkeypatch):
    @triton.jit
    def kernel(x):
        for _ in tl.static_range(200):
            tl.store(x, 1)

    monkeypatch.setattr(builder, "MAX_OPS", 100)
    with fails("unsupported", "more than 100 ops", at="tl.store"):
        kernel[(1,)](np.zeros(1, np.int32))


def test_a_run_that_collects_findings_does_not_start_a_huge_grid():
    @triton.jit
    def kernel(x):
        tl.load(x)

    with ascendcore.use("check"), collecting(), fails("grid-limit"):
        kernel[2**20, 2**19](np.zeros(1))
