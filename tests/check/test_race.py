import itertools

import numpy as np
import pytest
import triton
import triton.extension.buffer.language as bl
import triton.language as tl
import triton.language.extra.cann.extension as al

from ascendcore_numpy import interpreter
from ascendcore_numpy.check import crowds
from support import fails, same, tile


def codes(findings):
    return {code for code, _ in findings}


@triton.jit
def shift(src, dst, BY: tl.constexpr):
    lane = tl.program_id(0) * 8 + tl.arange(0, 8)
    value = tl.load(src + lane + BY)
    tl.store(dst + lane, value + 1)


def test_a_race_names_both_accesses_and_sees_through_aliases():
    x = np.zeros(40, np.float32)
    both = "program (1, 0, 0) stores to 'dst' at offset 8", "program (0, 0, 0) loads it, as 'src',", "tl.load(src"
    with fails("race", *both, at="tl.store"):
        shift[(4,)](x, x, 1)
    with fails("race"):
        shift[(4,)](x[1:], x, 0)
    with fails("race"):
        shift[(4,)](x.view(np.int8), x, 0)


def test_programs_that_keep_to_their_own_elements(found):
    x = np.zeros(80, np.float32)
    assert found(shift[(4,)], x, x, 0) == found(shift[(4,)], x, x[40:], 1) == found(shift[(1,)], x, x, 1) == []


@triton.jit
def far_apart(words, octets, last):
    me = tl.program_id(0)
    for page in range(4):
        tl.store(words + me * 3_000_000 + page * 5000, me)
    tl.store(octets + last + me * 4, 9, mask=me == 0)


@pytest.mark.parametrize(("last", "races"), [(12_000_003, True), (12_000_004, False), (11_999_999, False)])
def test_a_large_storage_that_is_touched_in_few_places(found, last, races):
    words = np.zeros(10_000_000, np.int32)
    assert bool(found(far_apart[(4,)], words, words.view(np.int8), last)) is races


@triton.jit
def scatter(out, places, values):
    lane = tl.program_id(0) * 2 + tl.arange(0, 2)
    place = tl.load(places + lane)
    tl.store(out + tl.maximum(place, 0), tl.load(values + lane), mask=place >= 0)


@pytest.mark.parametrize(
    ("places", "values", "races"),
    [
        ([0, 1, 2, 0], [1, 2, 3, 4], True),
        ([0, 1, 2, 0], [np.nan, 2, 3, np.nan], False),
        ([0, 1, 2, 0], [0.0, 2, 3, -0.0], True),
        ([0, 0, 2, 2], [1, 2, 3, 4], False),
        ([0, 1, 2, -1], [1, 2, 3, 4], False),
    ],
)
def test_two_stores_race_if_their_values_differ(found, places, values, races):
    codes = dict(found(scatter[(2,)], np.zeros(4, np.float32), np.int32(places), np.float32(values)))
    assert list(codes) == ["race"] * races + ["nan-origin"] * bool(np.isnan(values).any())


@triton.jit
def scripted(cells, script, sink, STEPS: tl.constexpr):
    for step in range(STEPS):
        entry = script + (tl.program_id(0) * STEPS + step) * 3
        kind, cell, value = tl.load(entry), cells + tl.load(entry + 1), tl.load(entry + 2)
        if kind == 1:
            tl.store(sink + tl.program_id(0), tl.load(cell))
        elif kind == 2:
            tl.store(cell, value)
        elif kind == 3:
            tl.atomic_add(cell, value)


def has_race(script):
    steps = [(program, *step) for program, steps in enumerate(script.tolist()) for step in steps if step[0]]
    return any(
        p != q and cell == other_cell and (kind != other_kind or (kind == 2 and value != other_value))
        for (p, kind, cell, value), (q, other_kind, other_cell, other_value) in itertools.combinations(steps, 2)
    )


@pytest.mark.parametrize("batch", [1, 2, 3])
def test_random_programs_agree_with_the_definition_in_any_batches(found, monkeypatch, batch):
    monkeypatch.setattr(interpreter, "_ELEMENTS_PER_BATCH", batch)
    kernel, rng, verdicts = triton.jit(scripted.fn), np.random.default_rng(0), set()
    for _ in range(100):
        kinds = rng.choice([0, *rng.choice([1, 2, 2, 3], 2)], (3, 3))
        script = np.stack([kinds, rng.integers(3, size=(3, 3)), rng.random((3, 3)) < 0.2], -1).astype(np.int32)
        races = bool(found(kernel[(3,)], np.zeros(3, np.int32), script, np.zeros(3, np.int32), 3))
        assert races is has_race(script), script
        verdicts.add(races)
    assert verdicts == {True, False}


@triton.jit
def counted(total, out, HOW: tl.constexpr):
    if HOW == "cleared inside" and tl.program_id(0) == 0:
        tl.store(total, 0)
    tl.atomic_add(total, 1)
    if HOW == "read back":
        tl.store(out + tl.program_id(0), tl.load(total))


@pytest.mark.parametrize("how", ["cleared inside", "read back", "plain"])
def test_atomics_race_only_with_plain_accesses(found, how):
    assert codes(found(counted[(5,)], np.zeros(1, np.int32), np.zeros(5), how)) == (
        {"race"} if how != "plain" else set()
    )


@triton.jit
def add_and_read(total, seen, out, CHOSEN: tl.constexpr):
    tl.atomic_add(total, 1)
    source = seen
    if CHOSEN and tl.program_id(0) == 0:
        source = out + 7
    tl.store(out + tl.program_id(0), tl.load(source))


@pytest.mark.parametrize("chosen", [False, True])
def test_atomics_race_with_a_load_through_another_argument(found, chosen):
    total, other, out = np.zeros(1, np.int32), np.zeros(1, np.int32), np.zeros(8, np.int32)
    assert "race" in codes(found(add_and_read[(3,)], total, total, out, chosen))
    assert "race" not in codes(found(add_and_read[(3,)], total, other, out, chosen))


@triton.jit
def locked(locks, total, HOW: tl.constexpr):
    lock = locks + (tl.program_id(0) % 2 if HOW == "two locks" else 0)
    before = tl.load(total) if HOW == "early load" else 0
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    after = (before if HOW == "early load" else tl.load(total)) + 1
    if HOW == "early release":
        tl.atomic_xchg(lock, 0)
    if HOW == "early store":
        tl.store(lock, 0)
    tl.store(total, after)
    if HOW == "plain store":
        tl.store(lock, 0)
    elif HOW != "early release" and HOW != "early store":
        tl.atomic_xchg(lock, 0)


@pytest.mark.parametrize("how", ["two locks", "early release", "early store", "plain store", "right"])
def test_a_lock_orders_what_it_encloses(found, how):
    findings = found(locked[(40,)], np.zeros(2, np.int32), np.zeros(1, np.int32), how)
    assert codes(findings) == (set() if how in ("right", "plain store") else {"race"})


def test_a_load_before_the_lock(found):
    assert codes(found(locked[(4,)], np.zeros(2, np.int32), np.zeros(1, np.int32), "early load")) == {"race"}


@triton.jit
def last_one_sums(parts, count, out, LATE: tl.constexpr, N: tl.constexpr):
    if not LATE:
        tl.store(parts + tl.program_id(0), tl.program_id(0))
    is_last = tl.atomic_add(count, 1) == N - 1
    if LATE:
        tl.store(parts + tl.program_id(0), tl.program_id(0))
    if is_last:
        tl.store(out, tl.sum(tl.load(parts + tl.arange(0, N))))
        tl.store(count, 0)


@pytest.mark.parametrize("late", [False, True])
def test_a_counter_orders_what_came_before_it(found, late):
    findings = found(last_one_sums[(2048,)], np.zeros(2048, np.int32), np.zeros(1, np.int32), np.zeros(1), late, 2048)
    assert codes(findings) == ({"race"} if late else set())


@triton.jit
def all_but_one_report(cell, count, sink, absent, HOW: tl.constexpr, N: tl.constexpr):
    me = tl.program_id(0)
    if HOW == "load":
        tl.store(sink + me, tl.load(cell))
    elif HOW == "atomic":
        tl.atomic_add(cell, 1)
    else:
        tl.store(cell, 7)
    if me != absent:
        before = tl.atomic_add(count, 1)
        tl.store(cell, -1, mask=before == N - 1 - (absent >= 0))


@pytest.mark.parametrize("batch", [1, 1 << 20])
@pytest.mark.parametrize("how", ["load", "atomic", "store"])
def test_one_unordered_program_among_many(found, monkeypatch, how, batch):
    monkeypatch.setattr(interpreter, "_ELEMENTS_PER_BATCH", batch)
    kernel = triton.jit(all_but_one_report.fn)
    for absent in range(-1, 6):
        findings = found(kernel[(6,)], np.zeros(1, np.int32), np.zeros(1, np.int32), np.zeros(6), absent, how, 6)
        assert codes(findings) == ({"race"} if absent >= 0 else set())
        assert absent < 0 or f"program ({absent}, 0, 0)" in found.text


def test_a_crowd_agrees_with_a_list():
    rng, crowd, entries = np.random.default_rng(0), crowds.Crowd(), []
    for step in range(200):
        addresses, stamps = rng.integers(30, size=4), np.arange(4) + 4 * step + 1
        crowd.add(addresses, stamps)
        entries += zip(stamps.tolist(), addresses.tolist(), strict=True)
        if step % 3:
            wanted, removes = rng.integers(30, size=3).tolist(), step % 2 == 0
            expected = [(stamp, wanted.index(address)) for stamp, address in entries if address in wanted]
            assert list(zip(*crowd.find(np.array(wanted), removes=removes), strict=True)) == expected
            entries = [entry for entry in entries if not (removes and entry[1] in wanted)]


def test_a_crowd_forgets_its_oldest_stamps(monkeypatch):
    monkeypatch.setattr(crowds, "_LANES_KEPT", 4)
    crowd, address = crowds.Crowd(), np.zeros(1, np.int64)
    for stamp in range(1, 100):
        crowd.add(address, np.array([stamp]))
        kept = crowd.find(address, removes=False)[0].tolist()
        assert min(stamp, 4) <= len(kept) <= 16
        assert kept == list(range(stamp + 1 - len(kept), stamp + 1))


@triton.jit
def chained(sums, ready, WAITS: tl.constexpr):
    me, before = tl.program_id(0), 0
    if me > 0:
        while WAITS and tl.load(ready + me - 1, volatile=True) == 0:
            pass
        before = tl.load(sums + me - 1)
    tl.store(sums + me, before + me)
    tl.store(ready + me, 1)


@pytest.mark.parametrize("waits", [True, False])
def test_a_flag_that_is_polled(found, waits):
    assert bool(found(chained[(20,)], np.zeros(20, np.int32), np.zeros(20, np.int32), waits)) is not waits


@triton.jit
def rotate(cells, BARRIERS: tl.constexpr):
    me = tl.program_id(0)
    for _ in range(2):
        left = tl.load(cells + (me + 1) % tl.num_programs(0))
        if BARRIERS[0]:
            al.sync_block_all("all_vector", 0)
        tl.store(cells + me, left)
        if BARRIERS[1]:
            al.sync_block_all("all_vector", 0)


@pytest.mark.parametrize("barriers", list(itertools.product([True, False], repeat=2)))
def test_a_barrier_is_needed_on_both_sides(found, barriers):
    assert bool(found(rotate[(5,)], np.arange(5), barriers)) is not all(barriers)


@triton.jit
def handed_over(x, scratch, out, HOW: tl.constexpr):
    with al.scope(core_mode="cube"):
        for step in range(2):
            if HOW == "early set":
                al.sync_block_set("cube", "vector", 0)
            tl.store(scratch + tile(4, 4), tl.load(x + tile(4, 4)) + step)
            if HOW != "early set":
                al.sync_block_set("cube", "vector", 0)
            if HOW != "no reply":
                al.sync_block_wait("vector", "cube", 1)
    with al.scope(core_mode="vector"):
        half = al.sub_vec_id() * 8 + tl.arange(0, 8)
        for step in range(2):
            if HOW != "no wait":
                al.sync_block_wait("cube", "vector", 0)
            tl.store(out + step * 16 + half, tl.load(scratch + half))
            if HOW != "no reply":
                al.sync_block_set("vector", "cube", 1)


@pytest.mark.parametrize("how", ["right", "early set", "no wait", "no reply"])
def test_events_order_the_cube_and_the_vector_cores(found, how):
    findings = found(handed_over[(1,)], np.ones(16), np.zeros(16), np.zeros(32), how)
    assert codes(findings) == (set() if how == "right" else {"race"})
    assert how == "right" or ("the cube core of program" in found.text and "vector core" in found.text)


@triton.jit
def signalled(sets, waits, WAITERS: tl.constexpr):
    with al.scope(core_mode="cube"):
        for _ in range(sets):
            al.sync_block_set("cube", "vector", 3)
    with al.scope(core_mode="vector"):
        for _ in range(waits if al.sub_vec_id() < WAITERS else 0):
            al.sync_block_wait("cube", "vector", 3)


@pytest.mark.parametrize(("sets", "waits", "waiters"), [(2, 2, 2), (3, 2, 2), (1, 0, 2), (2, 2, 1)])
def test_an_event_that_is_left_set(found, sets, waits, waiters):
    expected = [("unpaired-event", 'al.sync_block_set("cube", "vector", 3)')] * ((sets, waiters) != (waits, 2))
    assert found(signalled[(2,)], sets, waits, waiters) == expected


@triton.jit
def both_halves(cells, out, BARRIER: tl.constexpr):
    me = tl.program_id(0) * 2 + al.sub_vec_id()
    tl.store(cells + me, me + 1)
    if BARRIER:
        al.sync_block_all("all_sub_vector", 1)
    tl.store(out + me, tl.load(cells + (me ^ 1)))


@pytest.mark.parametrize("barrier", [True, False])
def test_the_two_vector_cores_of_a_program(found, barrier):
    assert bool(found(both_halves[(3,)], np.zeros(6), np.zeros(6), barrier)) is not barrier


@triton.jit
def through_l1(x, out, EARLY: tl.constexpr):
    shared = bl.alloc(tl.float32, (4, 4), al.ascend_address_space.L1)
    with al.scope(core_mode="vector"):
        if EARLY:
            al.sync_block_set("vector", "cube", 0)
        bl.to_buffer(tl.load(x + tile(4, 4)), bind_buffer=shared)
        if not EARLY:
            al.sync_block_set("vector", "cube", 0)
    with al.scope(core_mode="cube"):
        al.sync_block_wait("vector", "cube", 0)
        tl.store(out + tl.program_id(0) * 16 + tile(4, 4), shared.to_tensor())


@pytest.mark.parametrize("early", [True, False])
def test_on_chip_memory_that_cores_share(found, early):
    findings = found(through_l1[(2,)], np.ones(16, np.float32), np.zeros(32, np.float32), early)
    assert codes(findings) == ({"race"} if early else set())


@triton.jit
def put_rows(out, ids, src):
    row = tl.program_id(0) * 2 + tl.arange(0, 2)
    al.index_put(
        out, tl.load(ids + row), tl.load(src + row[:, None] * 8 + tl.arange(0, 8)), 0, 4, (4, 8), (0, 0), (8, 1)
    )


@pytest.mark.parametrize(("ids", "races"), [([0, 1, 2, 3], False), ([0, 1, 2, 1], True)])
def test_an_op_that_lowers_to_stores(found, ids, races):
    src = np.arange(32, dtype=np.float32)
    assert bool(found(put_rows[(2,)], np.zeros(32, np.float32), np.int32(ids), src)) is races


@pytest.mark.parametrize("start", [0, 1])
def test_a_race_through_a_wider_pointer_however_the_storage_is_aligned(start):
    @triton.jit
    def kernel(raw, to_aligned):
        tl.store((raw + to_aligned).to(tl.pointer_type(tl.int32)) + tl.arange(0, 8), tl.program_id(0) + 1)

    with fails("race"):
        kernel[(4,)](np.frombuffer(np.zeros(260, np.uint8).data[start:], np.uint8), 4 - start)


def test_launches_are_ordered(found):
    x, y = np.zeros(40, np.float32), np.zeros(40, np.float32)
    assert found(lambda: (shift[(4,)](x, y, 1), shift[(4,)](y, x, 1))) == []
    same(x[:31], [2] * 31)
