"""The order between cores is the same as in `check`."""

import numpy as np
import pytest
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

import ascendcore
from ascendcore.backend import collecting
from ascendcore_symbolic import prove


@triton.jit
def never_handed_back(x):
    for i in range(2):
        with al.scope(core_mode="cube"):
            tl.store(x + tl.program_id(0), i)
            al.sync_block_set("cube", "vector", 0)
        with al.scope(core_mode="vector"):
            al.sync_block_wait("cube", "vector", 0)
            tl.load(x + tl.program_id(0))


@triton.jit
def through_a_barrier_of_cubes(x):
    tl.store(x + tl.program_id(0), 1)
    al.sync_block_all("all_cube", 0)
    tl.load(x + 1 - tl.program_id(0))


@triton.jit
def through_an_idle_cube(x):
    tl.store(x + tl.program_id(0), 1, mask=al.sub_vec_id() == 0)
    al.sync_block_set("vector", "cube", 0)
    al.sync_block_wait("vector", "cube", 0)
    al.sync_block_set("cube", "vector", 1)
    al.sync_block_wait("cube", "vector", 1)
    tl.load(x + tl.program_id(0))


@pytest.mark.parametrize("kernel", [never_handed_back, through_a_barrier_of_cubes, through_an_idle_cube])
def test_what_check_finds_in_order_is_not_refuted_and_what_races_is(kernel):
    x = np.zeros(2, np.int32)
    with ascendcore.use("check", warn=["race"]), collecting() as findings:
        kernel[(2,)](x)
    assert [each.diagnostic.code for each in findings] == ["race"] * (kernel is never_handed_back)
    assert (prove(kernel, (2,), x).answer == "refuted") == bool(findings)
