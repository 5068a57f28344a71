import numpy as np
import pytest
import triton
import triton.language as tl

import ascendcore
from support import bfloat16, fails, same

pytestmark = pytest.mark.usefixtures("backend")

FORMULAS = {
    tl.atomic_add: np.add,
    tl.atomic_min: np.minimum,
    tl.atomic_max: np.maximum,
    tl.atomic_xchg: lambda _, new: new,
    tl.atomic_and: np.bitwise_and,
    tl.atomic_or: np.bitwise_or,
    tl.atomic_xor: np.bitwise_xor,
}


@triton.jit
def update(cells, quiet, places, values, olds, KINDS: tl.constexpr):
    lane = tl.arange(0, 24)
    place, value = tl.load(places + lane), tl.load(values + lane)
    for k in tl.static_range(len(KINDS)):
        tl.store(olds + k * 24 + lane, KINDS[k](cells + k * 16 + place, value, mask=place >= 0))
        KINDS[k](quiet + k * 16 + place, value, mask=place >= 0, sem="relaxed", scope="gpu")


@pytest.mark.parametrize(
    "dtype", [np.int8, np.uint16, np.int32, np.uint64, np.float16, bfloat16, np.float32, np.float64]
)
def test_every_kind_takes_its_lanes_in_order(dtype):
    rng = np.random.default_rng(0)
    kinds = list(FORMULAS)[: 7 if np.issubdtype(dtype, np.integer) else 4]
    for distinct in (2, 16):
        places, values = (
            rng.integers(-1, distinct, 24),
            (rng.integers(-900, 900, 24) / 7).astype(np.int64).astype(dtype),
        )
        start = rng.integers(0, 99, (len(kinds), 16)).astype(dtype)
        cells, quiet, olds = start.copy(), start.copy(), np.ones((len(kinds), 24), dtype)
        update[(1,)](cells, quiet, places, values, olds, kinds)
        for k, kind in enumerate(kinds):
            for lane, place in enumerate(places):
                assert olds[k, lane] == (start[k, place] if place >= 0 else 0)
                if place >= 0:
                    start[k, place] = FORMULAS[kind](start[k, place], values[lane])
        same(cells, start)
        same(quiet, start)


@triton.jit
def swap_if(cells, expected, olds):
    lane = tl.arange(0, 4)
    tl.store(olds + lane, tl.atomic_cas(cells + lane // 2 * (lane - 1), tl.load(expected + lane), lane + 10))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_compare_and_swap_goes_by_bits(dtype):
    cells, olds = np.array([1, -0.0, np.nan], dtype), np.zeros(4, dtype)
    swap_if[(1,)](cells, np.array([1, 1, 0, np.nan], dtype), olds)
    same(cells, [10, 0, 13])
    same(olds, [1, 10, 0, np.nan])


@triton.jit
def draw_tickets(counter, total, tickets):
    tl.store(tickets + tl.program_id(0), tl.atomic_add(counter, 1))
    tl.atomic_add(total + tl.arange(0, 64) % 2, 1.0)


def test_no_update_is_lost_between_programs():
    counter, total, tickets = np.zeros(1, np.int32), np.zeros(2, np.float32), np.zeros(20000, np.int32)
    draw_tickets[(20000,)](counter, total, tickets)
    same(np.sort(tickets), np.arange(20000))
    same(total, [640000] * 2)


def test_an_update_outside_or_of_a_read_only_array():
    counter = np.zeros(1, np.int32)
    with fails("out-of-bounds", "atomic update of 'total' at offset 1"):
        draw_tickets[(1,)](counter, np.zeros(1, np.float32), counter.copy())
    with fails("bad-operand", "read-only"):
        draw_tickets[(1,)](np.broadcast_to(counter, 1), np.zeros(2, np.float32), counter)


@triton.jit
def locked_increment(lock, total):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total, tl.load(total) + 1)
    tl.atomic_xchg(lock, 0)


def test_a_spin_lock():
    total = np.zeros(1, np.int32)
    locked_increment[(300,)](np.zeros(1, np.int32), total)
    assert total[0] == 300


@triton.jit
def last_goes_first(turn, order, POLL: tl.constexpr):
    place = tl.num_programs(0) - 1 - tl.program_id(0)
    while (tl.atomic_add(turn, 0) if POLL == "atomic" else tl.load(turn, volatile=True)) != place:
        pass
    tl.store(order + place, tl.program_id(0))
    tl.store(turn, place + 1)


@pytest.mark.parametrize("poll", ["atomic", "load"])
def test_a_program_may_wait_for_a_later_one(poll):
    order = np.zeros(20, np.int32)
    last_goes_first[(20,)](np.zeros(1, np.int32), order, poll)
    same(order, np.arange(20)[::-1])


@triton.jit
def meet(flags, alias, out):
    tl.store(flags + tl.program_id(0), 1)
    seen = 0
    while seen < tl.num_programs(0):
        seen += tl.load(alias + seen, volatile=True)
    tl.store(out + tl.program_id(0), seen)


def test_polling_through_an_alias_at_a_moving_address():
    flags, out = np.zeros(9, np.int32), np.zeros(9)
    meet[(9,)](flags, flags, out)
    same(out, [9] * 9)


def test_more_programs_than_can_poll_at_once():
    with fails("unsupported", "512 programs that poll"):
        last_goes_first[(600,)](np.zeros(1, np.int32), np.zeros(600, np.int32), "atomic")


@triton.jit
def relay(batons, seen, SWAP: tl.constexpr):
    me, lane = tl.program_id(0), tl.arange(0, 512)
    mine = tl.full((512,), me + 1, tl.int32)
    old = tl.atomic_xchg(batons + lane, mine) if SWAP == "xchg" else tl.atomic_cas(batons + lane, mine - 1, mine)
    tl.store(seen + me, tl.min(old))


@pytest.mark.parametrize("swap", ["xchg", "cas"])
def test_programs_that_swap_values_do_so_in_order(swap):
    seen = np.zeros(2000, np.int32)
    with ascendcore.use(threads=4):
        relay[(2000,)](np.zeros(512, np.int32), seen, swap)
    same(seen, np.arange(2000))
