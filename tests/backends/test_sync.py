import numpy as np
import pytest
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

from support import fails, same, tile

pytestmark = pytest.mark.usefixtures("backend")


@triton.jit
def count_cores(counts, ASKS: tl.constexpr):
    if ASKS:
        al.sub_vec_id()
    with al.scope(core_mode="cube"):
        tl.atomic_add(counts, 1)
    with al.scope(core_mode="vector"):
        tl.atomic_add(counts + 1, 1)
    tl.atomic_add(counts + 2, 1)


@pytest.mark.parametrize(("asks", "expected"), [(False, [5, 5, 5]), (True, [5, 10, 10])])
def test_what_runs_where(asks, expected):
    counts = np.zeros(3, np.int32)
    count_cores[(5,)](counts, asks)
    same(counts, expected)


@triton.jit
def pipeline(a, scratch, out, steps):
    scratch += tl.program_id(0) * 64
    out += tl.program_id(0) * 4 * 64
    with al.scope(core_mode="cube"):
        power = tl.load(a + tile(8, 8))
        for _ in range(steps):
            tl.store(scratch + tile(8, 8), power)
            al.sync_block_set("cube", "vector", 0)
            al.sync_block_wait("vector", "cube", 1)
            power = tl.dot(power, tl.load(scratch + tile(8, 8)))
    with al.scope(core_mode="vector"):
        half = al.sub_vec_id() * 32 + tile(4, 8)
        for step in range(steps):
            al.sync_block_wait("cube", "vector", 0, al.PIPE.PIPE_FIX, al.PIPE.PIPE_V)
            seen = tl.load(scratch + half)
            tl.store(out + step * 64 + half, seen)
            tl.store(scratch + half, seen % 3)
            al.sync_block_set("vector", "cube", 1)
    tl.store(out + steps * 64 + tile(8, 8), power)  # crosses only after the handshakes


def test_a_cube_loop_and_a_vector_loop_take_turns():
    a, out = np.arange(64, dtype=np.float32).reshape(8, 8) % 5, np.zeros((3, 4, 8, 8), np.float32)
    pipeline[(3,)](a, np.zeros(3 * 64, np.float32), out, 3)
    powers = [a]
    for _ in range(3):
        powers.append(powers[-1] @ (powers[-1] % 3))
    same(out, [powers] * 3)


@triton.jit
def back_and_forth(x, trips, scratch, out):
    lane, pid = tl.arange(0, 4), tl.program_id(0)
    value = tl.load(x + lane)
    for trip in range(tl.load(trips + pid)):
        tl.store(scratch + pid, trip)
        with al.scope(core_mode="cube"):
            value = value * 2 + tl.load(scratch + pid)
            with al.scope(core_mode="vector"):
                value -= 1
            is_odd = tl.sum(value) % 8 == 2
        if is_odd:
            with al.scope(core_mode="vector"):
                value += 100
    al.sync_block_all("all", 3)
    tl.store(out + pid * 4 + lane, value)


def test_values_and_memory_cross_between_scopes_in_source_order():
    x, trips, out = np.arange(4), np.int32([3, 0, 5]), np.zeros((3, 4), np.int64)
    back_and_forth[(3,)](x, trips, np.full(3, -50), out)
    for row, count in zip(out, trips, strict=True):
        value = x
        for trip in range(count):
            value = value * 2 + trip - 1
            value = value + 100 * (value.sum() % 8 == 2)
        same(row, value)


@triton.jit
def counters(out, sets, waits, event):
    with al.scope(core_mode="vector"):
        for _ in range(waits):
            al.sync_block_wait("cube", "vector", 7)
        tl.store(out + tl.program_id(0), 1)
    with al.scope(core_mode="cube"):
        for _ in range(sets):
            al.sync_block_set("cube", "vector", event)


def test_events_are_counters():
    out = np.zeros(2)
    counters[(2,)](out, 3, 3, 7)
    same(out, [1, 1])


def test_a_wait_that_nothing_releases():
    waiting = "vector core 0 waits for event 7"
    with fails("deadlock", waiting, "from the cube core", "the cube core has ended", at="sync_block_wait"):
        counters[(60000,)](np.zeros(60000), 2, 3, 7)
    with fails("deadlock", waiting, "event 6 set and not taken"):
        counters[(1,)](np.zeros(1), 1, 1, 6)
    with fails("bad-operand", "0 to 15, not 16", at="sync_block_set"):
        counters[(1,)](np.zeros(1), 1, 1, 16)


@triton.jit
def one_signal_short(out):
    if al.sub_vec_id() == 0:
        al.sync_block_set("vector", "cube", 2)
    al.sync_block_wait("vector", "cube", 2)


def test_the_cube_needs_a_signal_from_both_vector_cores():
    with fails("deadlock", "the cube core waits at line", "event 2 from vector core 1"):
        one_signal_short[(1,)](np.zeros(1))


@triton.jit
def rotate(cells, rounds, skipper, MODE: tl.constexpr):
    me, programs = tl.program_id(0), tl.num_programs(0)
    if me == skipper:
        return
    for _ in range(rounds):
        left = tl.load(cells + (me + 1) % programs)
        al.sync_block_all(MODE, 0)
        tl.store(cells + me, left)
        al.sync_block_all(MODE, 0)


@pytest.mark.parametrize("mode", ["all_vector", "all_cube", "all"])
def test_a_barrier_across_the_launch(mode):
    cells = np.arange(60)
    rotate[(60,)](cells, 3, -1, mode)
    same(cells, np.roll(np.arange(60), -3))


def test_a_barrier_that_one_program_misses():
    with fails("deadlock", "barrier 'all_vector'", "1 of 50000 programs have ended", at="sync_block_all"):
        rotate[(50000,)](np.arange(50000), 1, 2, "all_vector")


@triton.jit
def exchange(cells, out):
    me = tl.program_id(0) * 2 + al.sub_vec_id()
    tl.store(cells + me, me + 1)
    al.sync_block_all("all_sub_vector", 1)
    tl.store(out + me, tl.load(cells + (me ^ 1)))


def test_a_barrier_between_the_two_vector_cores():
    out = np.zeros(6)
    exchange[(3,)](np.zeros(6), out)
    same(out, [2, 1, 4, 3, 6, 5])


@triton.jit
def halves_then_product(x, scratch, alias, out):
    half = al.sub_vec_id() * 8 + tile(2, 4)
    if al.sub_vec_id() == 0:
        tl.store(out, tl.load(out) + 1)
    tl.store(scratch + half, tl.load(x + half) + 1)
    both = tl.load(alias + tile(4, 4))
    product = al.extract_slice(tl.dot(both, both), (al.sub_vec_id() * 2, 0), (2, 4), (1, 1))
    tl.store(out + half, product)


def test_a_dot_outside_any_scope_sees_both_halves():
    x, out = np.arange(16, dtype=np.float32).reshape(4, 4), np.zeros((4, 4), np.float32)
    halves_then_product[(1,)](x, *[np.zeros_like(x)] * 2, out)
    same(out, (x + 1) @ (x + 1))


@triton.jit
def flag_in_memory(flag, out):
    with al.scope(core_mode="cube"):
        while tl.atomic_add(flag, 0) < 1:
            pass
        tl.store(out, 1)
    tl.atomic_add(flag, 1)


def test_a_core_may_poll_for_one_that_comes_later_in_the_source():
    out = np.zeros(1)
    flag_in_memory[(1,)](np.zeros(1, np.int32), out)
    assert out[0] == 1


def test_a_fault_on_one_core_ends_the_others():
    a = np.ones((8, 8), np.float32)
    with fails("out-of-bounds", "'out'", "program (0, 0, 0)"):
        pipeline[(2,)](a, np.zeros(128, np.float32), np.zeros(100, np.float32), 3)


@triton.jit
def positional_mode(counts):
    al.sub_vec_id()
    with al.scope("cube"):
        tl.atomic_add(counts, 1)


def test_a_mode_that_is_no_literal_keyword_is_ignored_as_on_the_device(capsys):
    counts = np.zeros(1, np.int32)
    positional_mode[(1,)](counts)
    assert counts[0] == 2
    assert "warning[device-differs]" in capsys.readouterr().err


@triton.jit
def work_queue(ticket, done, out, n):
    with al.scope(core_mode="cube"):
        mine = tl.atomic_add(ticket, 1)
        while mine < n:
            tl.store(done + mine, 1)
            mine = tl.atomic_add(ticket, 1)
    tl.store(out, tl.sum(tl.load(done + tl.arange(0, 1024))))
    tl.store(ticket, 0)


def test_a_long_atomic_loop_is_not_taken_for_a_wait():
    out = np.zeros(1)
    work_queue[(1,)](np.zeros(1, np.int32), np.zeros(1024, np.int32), out, 1000)
    assert out[0] == 1000


@triton.jit
def never_written(flag):
    with al.scope(core_mode="cube"):
        al.sync_block_wait("vector", "cube", 4)
        tl.store(flag, 1)
    tl.device_assert(tl.load(flag) == 1)


def test_a_deadlock_is_reported_before_what_would_follow_from_it():
    with fails("deadlock", "the cube core waits for event 4"):
        never_written[(1,)](np.zeros(1))


@triton.jit
def adds_a_product(x, out):
    al.sub_vec_id()
    tl.atomic_add(out + tile(2, 2), tl.dot(tl.load(x + tile(2, 2)), tl.load(x + tile(2, 2))))


def test_an_atomic_that_the_device_may_give_to_the_cube_is_flagged(capsys):
    adds_a_product[(1,)](np.ones(4, np.float32), np.zeros(4, np.float32))
    assert "warning[device-differs]: this runs on both vector cores" in capsys.readouterr().err
