"""Cores only make sense together, so these are Triton kernels. Only passes build `send`, `take_turn` or `pause`."""

from functools import partial

import numpy as np
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases, launched


@triton.jit
def _count_cores(counts):
    with al.scope(core_mode="cube"):
        tl.atomic_add(counts, 1)
    with al.scope(core_mode="vector"):
        tl.atomic_add(counts + 1 + al.sub_vec_id(), 10)


@triton.jit
def _back_and_forth(cells, trips):
    lane = tl.arange(0, 4)
    value = tl.load(cells + lane)
    for trip in range(trips):
        tl.store(cells + 4, trip)
        with al.scope(core_mode="cube"):
            value = value * 2 + tl.load(cells + 4)
        with al.scope(core_mode="vector"):
            value -= 3
    al.sync_block_all("all", 0)
    tl.store(cells + lane, value)


@triton.jit
def _poll(cells):
    with al.scope(core_mode="cube"):
        while tl.atomic_add(cells, 0) == 0:
            pass
        tl.atomic_add(cells + 1, tl.atomic_add(cells, 0))
    tl.atomic_add(cells, 7)


def scope() -> Cases:
    yield Scenario("what runs where", partial(launched, _count_cores, 3, [np.zeros(3, int)]), np.array([3, 30, 30]))
    value = np.arange(4)
    for trip in range(3):
        value = value * 2 + trip - 3
    yield Scenario("values cross", partial(launched, _back_and_forth, 1, [np.arange(5)], 3), np.append(value, 2))
    yield Scenario("one core polls for another", partial(launched, _poll, 1, [np.zeros(2, int)]), np.array([7, 7]))


@triton.jit
def _handshakes(cells, sets, waits):
    cells += 3 * tl.program_id(0)
    with al.scope(core_mode="vector"):
        mine = cells + 1 + al.sub_vec_id()
        for _ in range(waits):
            al.sync_block_wait("cube", "vector", 0)
            tl.store(mine, tl.load(mine) * 10 + tl.load(cells))
            al.sync_block_set("vector", "cube", 1)
    with al.scope(core_mode="cube"):
        for step in range(sets):
            tl.store(cells, step + 1)
            al.sync_block_set("cube", "vector", 0)
            al.sync_block_wait("vector", "cube", 1)


def sync_block_wait() -> Cases:
    run = partial(launched, _handshakes, 2, [np.zeros(6, int)])
    yield Scenario("handshakes", partial(run, 3, 3), np.array([3, 123, 123] * 2))
    yield Scenario("one signal short", partial(run, 2, 3), fault="deadlock")


@triton.jit
def _rotate(cells, rounds):
    me = tl.program_id(0)
    for _ in range(rounds):
        neighbour = tl.load(cells + (me + 1) % tl.num_programs(0))
        al.sync_block_all("all_vector", 0)
        tl.store(cells + me, neighbour)
        al.sync_block_all("all_vector", 0)


def sync_block_all() -> Cases:
    yield Scenario("across programs", partial(launched, _rotate, 9, [np.arange(9)], 2), np.roll(np.arange(9), -2))
