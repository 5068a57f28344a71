"""The verdicts on single launches of Triton kernels."""

import numpy as np
import pytest
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

from ascendcore_symbolic import prove, solver, tensor
from ascendcore_symbolic.prover import judge
from proving import floats, holds, meta, objects


@triton.jit
def advancing(x, n, trips):
    tile = x + tl.program_id(0) * n + tl.arange(0, 16)
    for _ in range(trips):
        tl.store(tile, 0.0)
        tile += 16


def test_a_billion_trips_are_not_unrolled():
    holds(prove(advancing, (1,), meta(16 * 10**9), 0, 10**9))
    objects(prove(advancing, (1,), meta(16 * 10**9 - 3), 0, 10**9), "out-of-bounds", "trip 999999999", "lane [13]")


def test_a_view_is_bounded_by_its_storage():
    x = floats(64)
    holds(prove(advancing, (2,), x[48:], -16, 1))
    objects(prove(advancing, (5,), x[48:], -16, 1), "out-of-bounds", "offset -64", "program (4, 0, 0)")


@triton.jit
def blocks(x, rows, columns, CHECKED: tl.constexpr):
    block = tl.make_block_ptr(x, (rows, columns), (columns, 1), (tl.program_id(0) * 8, 0), (8, 8), (1, 0))
    for i in range(tl.cdiv(columns, 8)):
        if i > 0:
            block = tl.advance(block, (0, 8))
        tl.store(block, tl.full((8, 8), 1, tl.float32), boundary_check=CHECKED)


def test_block_pointers():
    holds(prove(blocks, (3,), floats(20, 20), 20, 20, (0, 1)))
    holds(prove(blocks, (3,), floats(24, 24), 24, 24, ()))
    objects(prove(blocks, (3,), floats(20, 20), 20, 20, (1,)), "out-of-bounds", "program (2, 0, 0)")
    objects(prove(blocks, (3,), floats(20, 20), 20, 20, (0,)), "out-of-bounds", "trip 2")


@triton.jit
def halves(x, n):
    width, side = 1, 0
    while width < n:
        tl.load(x + side * n + width)
        width, side = width * 2, 1 - side


def test_doubling_and_flipping_values_are_exact():
    holds(prove(halves, (1,), floats(100 + 33), 100))
    objects(prove(halves, (1,), floats(100 + 32), 100), "out-of-bounds", "offset 132", "trip 5")


@triton.jit
def bisect(keys, out, n, wanted):
    low, high = 0, n
    while low < high:
        middle = (low + high) // 2
        if tl.load(keys + middle) < wanted:
            low = middle + 1
        else:
            high = middle
    tl.store(out + low, 1.0)


def test_a_binary_search_keeps_its_bounds_whatever_the_data():
    holds(prove(bisect, (1,), floats(1000), floats(1001), 1000, 0.5))
    objects(prove(bisect, (1,), floats(999), floats(1001), 1000, 0.5), "unproved", at="keys + middle")
    objects(prove(bisect, (1,), meta(2**31), meta(2**31), 2**31 - 1, 0.5), "unproved", at="keys + middle")


@triton.jit
def wrapping(x, stride, HOW: tl.constexpr):
    row = tl.program_id(0)
    if HOW == "product":
        at = row * stride
    elif HOW == "narrowed":
        at = (row.to(tl.int64) * stride).to(tl.int32)
    elif HOW == "carried":
        at = 0
        for _ in range(row):
            at += stride
    elif HOW == "step":
        at = tl.cast(0, tl.int64)
        for _ in range(2):
            at += row * stride
        at //= 2
    elif HOW == "cancelled":
        at = row * stride + row - row * stride
    elif HOW == "hashed":
        at = (row * stride * 31) & 1023
    else:
        at = row.to(tl.int64) * stride
    tl.load(x + at)


@pytest.mark.parametrize(
    ("how", "line"), [("product", "at = row"), ("narrowed", "int32"), ("carried", "+= stride"), ("step", "+= row")]
)
def test_a_wrap_is_blamed_on_its_arithmetic(how, line):
    holds(prove(wrapping, (2048,), meta(2**33), 2**20, how))
    objects(prove(wrapping, (2049,), meta(2**33), 2**20, how), "int-overflow", "program (2048, 0, 0)", at=line)


@pytest.mark.parametrize("how", ["cancelled", "hashed", "wide"])
def test_a_wrap_that_does_not_reach_the_address_is_no_fault(how):
    holds(prove(wrapping, (4096,), meta(2**33), 2**20, how))


@triton.jit
def scrambled(x, trips):
    at = tl.program_id(0)
    for _ in range(trips):
        tl.load(x + at, mask=(at >= 0) & (at < 8))
        at = at * 3 + 1


def test_a_wrap_in_an_earlier_trip_is_not_overlooked():
    objects(prove(scrambled, (2,), floats(8), 1000), "unproved", "wraps")


@triton.jit
def look_up(table, ids, out, HOW: tl.constexpr):
    row = tl.load(ids + tl.program_id(0))
    if HOW == "clamped":
        row = tl.minimum(tl.maximum(row, 0), 9)
    elif HOW == "low bits":
        row = (row & 3) + 8 * tl.program_id(0)
    lane = tl.arange(0, 8)
    tl.store(out + tl.program_id(0) * 8 + lane, tl.load(table + row * 8 + lane))


def test_an_index_from_memory_is_unproved_with_its_range():
    arguments = floats(10, 8), tensor(4, dtype="int32"), floats(4, 8)
    objects(prove(look_up, (4,), *arguments, "bare"), "unproved", "ids[program0] lies in 0 to 9")
    holds(prove(look_up, (4,), *arguments, "clamped"))


def test_a_fault_for_all_data_is_refuted():
    proof = prove(look_up, (4,), floats(10, 8), np.zeros(4, np.int32), floats(4, 8), "low bits")
    objects(proof, "out-of-bounds", "program (2, 0, 0)")


@triton.jit
def selecting(table, ids, out, extent, start):
    index = tl.load(ids + tl.arange(0, 4)) & 3
    rows = al.index_select_simd(table, 0, index, (extent, 8), (-1, 0), (-1, 8))
    part = al.extract_slice(rows, (tl.program_id(0) + start, 0), (1, 8), (1, 1))
    tl.store(out + tl.program_id(0) * 8 + tl.arange(0, 8)[None, :], part)


def test_extension_ops():
    table, ids, out = floats(4, 8), tensor(4, dtype="int64"), floats(4, 8)
    holds(prove(selecting, (4,), table, ids, out, 4, 0))
    objects(prove(selecting, (4,), table, ids, out, 4, 1), "out-of-bounds", "a slice at [4, 0]", "program (3, 0, 0)")
    objects(prove(selecting, (4,), table, ids, out, 3, 0), "unproved", at="index_select_simd")


@triton.jit
def through_addresses(addresses, n):
    target = tl.load(addresses + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(target + tl.arange(0, 8), 1.0, mask=tl.arange(0, 8) < n)


@triton.jit
def with_members(addresses, first, second, n):
    through_addresses(addresses, n)


def test_a_table_of_addresses_is_followed():
    first, second = floats(8), floats(5)
    addresses = np.array([first.ctypes.data, second.ctypes.data])
    holds(prove(with_members, (2,), addresses, first, second, 5))
    objects(prove(with_members, (2,), addresses, first, second, 6), "out-of-bounds", "'second' at offset 5")


def test_a_time_out_is_unproved(monkeypatch):
    monkeypatch.setattr(judge, "Clock", lambda: solver.Clock(0))
    objects(prove(advancing, (1,), floats(60), 0, 4), "unproved", "ran out of time")


@triton.jit
def excused(x):
    tl.store(x + tl.arange(0, 8), tl.program_id(0))  # ascendcore: ignore[race, out-of-bounds]


def test_an_ignore_comment_is_obeyed():
    holds(prove(excused, (2,), floats(4)))


@triton.jit
def masked_in_floats(x, start, n):
    at = start + tl.arange(0, 8)
    tl.load(x + at, mask=at.to(tl.float32) <= n - 1)


def test_whole_numbers_are_compared_as_floats_while_they_are_exact():
    holds(prove(masked_in_floats, (1,), floats(5), 0, 5))
    objects(prove(masked_in_floats, (1,), floats(5), 0, 6), "out-of-bounds", "offset 5")
    rounded = 2**24 + 1  # as a float it equals the last index
    objects(prove(masked_in_floats, (1,), meta(rounded), 2**24, rounded), "unproved")


@triton.jit
def until_equal(x, at, end, step):
    while at != end:
        tl.load(x + at)
        at += step


def test_a_counter_that_must_hit_its_end():
    holds(prove(until_equal, (1,), floats(1000), 0, 1000, 2))
    holds(prove(until_equal, (1,), floats(1000), 999, -3, -3))
    objects(prove(until_equal, (1,), floats(1000), 0, 1002, 2), "out-of-bounds", "trip 500")
    assert not prove(until_equal, (1,), floats(1000), 0, 999, 2)
    assert not prove(until_equal, (1,), floats(1000), 4, 0, 2)


@triton.jit
def bits_reversed(x, out, bits):
    at = tl.program_id(0) * 8 + tl.arange(0, 8)
    mirrored = at * 0
    for bit in range(bits):
        mirrored = mirrored * 2 + (at >> bit & 1)
    tl.store(out + mirrored, tl.load(x + at))


def test_a_short_loop_is_exact_whatever_it_does():
    holds(prove(bits_reversed, (4,), floats(32), floats(32), 5))
    objects(prove(bits_reversed, (4,), floats(32), floats(32), 4), "race")
    objects(prove(bits_reversed, (4,), floats(32), floats(32), 6), "out-of-bounds")


@triton.jit
def row_by_row(x, n):
    row, column = 0, 0
    for _ in range(n):
        tl.load(x + row * 8 + column)
        column += 1
        if column == 8:
            row, column = row + 1, 0


def test_a_counter_that_another_one_drives():
    holds(prove(row_by_row, (1,), floats(32), 32))
    objects(prove(row_by_row, (1,), floats(32), 33), "out-of-bounds", "trip 32")
