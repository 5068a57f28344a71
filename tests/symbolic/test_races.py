"""The verdicts on races in single launches of Triton kernels."""

import pytest
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

from ascendcore_symbolic import prove, solver
from ascendcore_symbolic.prover import judge
from ascendcore_symbolic.prover.races import Races
from proving import floats, holds, objects


@triton.jit
def sharing(x, out, step, HOW: tl.constexpr):
    pid, lane = tl.program_id(0), tl.arange(0, 8)
    if HOW == "rows":
        tl.store(out + pid * step + lane, tl.load(x + pid * 8 + lane))
    elif HOW == "constant":
        tl.store(out + lane, 1.0)
    elif HOW == "same sum":
        tl.store(out + pid // 2, tl.sum(tl.load(x + pid // 2 * 8 + lane), 0))
    elif HOW == "own sum":
        tl.store(out + pid // 2, tl.sum(tl.load(x + pid * 8 + lane), 0))
    elif HOW == "atomic":
        tl.atomic_add(out + lane, tl.load(x + pid * 8 + lane))
    elif HOW == "cleared":
        if pid == 0:
            tl.store(out, 0.0)
        tl.atomic_add(out, 1.0)
    elif HOW == "scattered":
        tl.store(out + (tl.load(x + pid).to(tl.int32) & 7), pid)
    elif HOW == "locked":
        while tl.atomic_xchg(x, 1.0) == 1.0:
            pass
        tl.store(out, tl.load(out) + 1)
        tl.atomic_xchg(x, 0.0)


@pytest.mark.parametrize("how", ["rows", "constant", "same sum", "atomic"])
def test_sharing_that_is_no_race(how):
    holds(prove(sharing, (4,), floats(32), floats(32), 8, how))


@pytest.mark.parametrize(("how", "text"), [("rows", "offset 7"), ("own sum", "offset 0"), ("cleared", "atomically")])
def test_races(how, text):
    objects(prove(sharing, (4,), floats(32), floats(32), 7, how), "race", text)


@pytest.mark.parametrize(("how", "text"), [("scattered", "no two programs"), ("locked", "a lock")])
def test_races_that_are_neither_shown_nor_excluded(how, text):
    objects(prove(sharing, (4,), floats(32), floats(32), 8, how), "unproved", text)


def test_overlapping_arguments_race():
    x = floats(40)
    holds(prove(sharing, (4,), x, x, 8, "rows"))
    objects(prove(sharing, (4,), x, x[1:], 8, "rows"), "race", "as 'x'")


@triton.jit
def summing(x, out, step, HOW: tl.constexpr):
    tile = x + tl.program_id(0) * step + tl.arange(0, 16)[:, None] + tl.arange(0, 16)
    total = tl.zeros((16, 16), tl.float32)
    for _ in range(3):
        if HOW == "sum":
            total += tl.sum(tl.load(tile))
        elif HOW == "dot":
            total = tl.dot(tl.load(tile), tl.load(tile), total)
        else:
            part = tl.zeros((16, 16), tl.float32)
            for k in range(2):
                part += tl.load(tile + k)
            total += part
        tile += 1
    tl.store(out, tl.sum(total))


@pytest.mark.parametrize("how", ["sum", "dot", "loop"])
def test_a_total_differs_by_program_if_a_pointer_that_feeds_it_does(how):
    holds(prove(summing, (2,), floats(128), floats(1), 0, how))
    objects(prove(summing, (2,), floats(128), floats(1), 64, how), "race")


@triton.jit
def written_twice(x, out):
    tile, pid = tl.load(x + tl.arange(0, 8)), tl.program_id(0)
    if pid == 0:
        tl.store(out, tl.sum(tile))
        tl.store(out + 1, 0.0)
    else:
        tl.store(out, tl.sum(tile))
        tl.store(out + 1, pid // 2)


def test_one_value_that_is_written_in_two_ways_is_no_race():
    holds(prove(written_twice, (2,), floats(8), floats(2)))
    objects(prove(written_twice, (3,), floats(8), floats(2)), "race", at="out + 1")


@triton.jit
def neighbours(x, out, rounds, BARRIERS: tl.constexpr):
    pid = tl.program_id(0)
    for i in range(rounds):
        tl.store(x + pid, i)
        if BARRIERS > 0:
            al.sync_block_all("all_vector", 0)
        tl.store(out + pid, tl.load(x + (pid + 1) % tl.num_programs(0)))
        if BARRIERS > 1:
            al.sync_block_all("all_vector", 0)


@pytest.mark.parametrize(("rounds", "needed"), [(1, 1), (100, 2)])
def test_barriers_are_counted(rounds, needed):
    holds(prove(neighbours, (4,), floats(4), floats(4), rounds, needed))
    objects(prove(neighbours, (4,), floats(4), floats(4), rounds, needed - 1), "race")


@triton.jit
def by_vector_core(out, step):
    tl.store(out + tl.program_id(0) * 8 + al.sub_vec_id() * step + tl.arange(0, 4), al.sub_vec_id())


def test_the_two_vector_cores_race():
    holds(prove(by_vector_core, (2,), floats(16), 4))
    objects(prove(by_vector_core, (2,), floats(16), 3), "race", "vector core 1 of")


@triton.jit
def handshake(x, out, IS_LATE: tl.constexpr):
    with al.scope(core_mode="cube"):
        if IS_LATE:
            al.sync_block_set("cube", "vector", 1)
        tl.store(x + tl.program_id(0), 1.0)
        if not IS_LATE:
            al.sync_block_set("cube", "vector", 1)
    with al.scope(core_mode="vector"):
        al.sync_block_wait("cube", "vector", 1)
        tl.store(out + tl.program_id(0), tl.load(x + tl.program_id(0)))


def test_events_order_the_cube_and_the_vector_cores():
    holds(prove(handshake, (2,), floats(2), floats(2), False))
    objects(prove(handshake, (2,), floats(2), floats(2), True), "race", "cube")


@triton.jit
def unrolled(x, across, down):
    for k in tl.static_range(48):
        at = tl.program_id(0) * across + tl.program_id(1) * down + k * 8 + tl.arange(0, 8)
        tl.store(x + at, tl.load(x + at) + 1)


def test_many_accesses_do_not_use_up_the_time():
    holds(prove(unrolled, (10, 10), floats(38400), 384, 3840))


@triton.jit
def in_turns(x, programs):
    for k in tl.static_range(48):
        at = (k * programs + tl.program_id(0)) * 8 + tl.arange(0, 8)
        tl.store(x + at, tl.load(x + at) + 1)


def test_only_pairs_that_may_meet_are_asked_about(monkeypatch):
    asked, judge_pair = [], Races._judge_pair
    monkeypatch.setattr(Races, "_judge_pair", lambda *pair: asked.append(pair) or judge_pair(*pair))
    holds(prove(in_turns, (4,), floats(48 * 32), 4))
    assert len(asked) == 2 * 48

    asked.clear()
    monkeypatch.setattr(judge, "Clock", lambda: solver.Clock(0))
    objects(prove(in_turns, (4,), floats(48 * 32), 1), "unproved", "ran out of time")
    assert not asked


@pytest.mark.parametrize("strides", [(7, 80), (8, 79), (8, 0)])
def test_stretches_that_just_overlap(strides):
    @triton.jit
    def bump(x, across, down):
        at = tl.program_id(0) * across + tl.program_id(1) * down + tl.arange(0, 8)
        tl.store(x + at, tl.load(x + at) + 1)

    holds(prove(bump, (10, 10), floats(800), 8, 80))
    objects(prove(bump, (10, 10), floats(800), *strides), "race")


@triton.jit
def overlapping_tiles(x, out):
    at = tl.program_id(0) * 4 + tl.arange(0, 8)
    total = tl.zeros((8,), tl.float32)
    for k in range(3):
        total += tl.load(x + k * 16 + at)
    tl.store(out + at, total)


def test_values_that_are_equal_for_a_hidden_reason_are_not_refuted():
    objects(prove(overlapping_tiles, (2,), floats(48), floats(12)), "unproved", "store one value")
