import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import ascendcore
from support import fails, same, tile

pytestmark = pytest.mark.usefixtures("backend")


@triton.jit
def copy(source, target, start, step, n, BLOCK: tl.constexpr = 8):
    lane = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(source + start + lane * step, mask=lane < n, other=-1)
    tl.store(target + lane, value)


@pytest.mark.parametrize(
    ("start", "step", "n"), [(0, 1, 24), (3, 1, 13), (0, 3, 10), (29, -1, 20), (5, 0, 9), (99, 1, 0)]
)
def test_masked_strided_load(start, step, n):
    x, out = np.arange(30.0), np.zeros(24)
    copy[(3,)](x, out, start, step, n)
    same(out, [x[start + lane * step] if lane < n else -1 for lane in range(24)])


def test_a_view_may_reach_the_rest_of_its_storage():
    whole, out = np.arange(30.0), np.zeros(8)
    copy[(1,)](whole[10:12], out, -10, 4, 8)
    same(out, whole[::4])
    tensor, result = torch.arange(30.0, dtype=torch.float64), torch.zeros(8, dtype=torch.float64)
    copy[(1,)](tensor[10:12], result, -10, 4, 8)
    assert torch.equal(result, tensor[::4])


def test_reversed_and_as_strided_arrays():
    whole, out = np.arange(30.0), np.zeros(8)
    copy[(1,)](whole[::-1], out, 0, -1, 8)
    same(out, whole[::-1][:8])
    with fails("out-of-bounds", "offset 30"):
        copy[(1,)](np.lib.stride_tricks.as_strided(whole, (1000,), (8,)), out, 23, 1, 8)


def test_bfloat16_tensors_are_used_in_place():
    x, out = torch.randn(8).bfloat16(), torch.zeros(2, 8, dtype=torch.bfloat16)
    copy[(1,)](x, out[1], 0, 1, 8)
    assert torch.equal(out, torch.stack([torch.zeros_like(x), x]))


@pytest.mark.parametrize(
    ("start", "step", "offset", "program"),
    [(0, 1, 20, 2), (-1, 1, -1, 0), (0, 2**30, 2**30, 0), (2**31 - 1, 1, 2**31 - 1, 0), (-(2**31), 0, -(2**31), 0)],
)
def test_a_load_outside_names_the_argument_offset_program_and_line(start, step, offset, program):
    with fails("out-of-bounds", f"load from 'source' at offset {offset},", f"program ({program}, 0, 0)", at="tl.load"):
        copy[(3,)](np.zeros(20), np.zeros(24), start, step, 24)


def test_nothing_is_written_outside():
    memory = bytearray(8 * 24)
    with fails("out-of-bounds", "store to 'target' at offset 12", at="tl.store"):
        copy[(2,)](np.ones(16), np.frombuffer(memory, np.float64, 12), 0, 1, 16)
    assert not any(memory[8 * 12 :])


def test_an_empty_array_has_no_valid_address():
    out = np.zeros(8)
    copy[(1,)](np.zeros(0), out, 0, 1, 0)
    same(out, [-1] * 8)
    with fails("out-of-bounds", "no elements"):
        copy[(1,)](torch.zeros(0, dtype=torch.float64), out, 0, 1, 1)


def test_as_a_warning_the_lanes_inside_still_work(capsys):
    out = np.full(20, 7.0)
    with ascendcore.use(warn=["out-of-bounds"]):
        copy[(3,)](np.arange(1.0, 11), out, -2, 1, 18)
    same(out, [0, 0, *range(1, 11), 0, 0, 0, 0, 0, 0, -1, -1])
    assert capsys.readouterr().err.count("warning[out-of-bounds]") == 2  # one for each line


def test_a_read_only_array_can_be_read_and_not_written():
    frozen, out = np.arange(8.0), np.zeros(8)
    frozen.flags.writeable = False
    copy[(1,)](frozen, out, 0, 1, 8)
    with fails("bad-operand", "'target'", "read-only", at="tl.store"):
        copy[(1,)](out + 1, frozen, 0, 1, 8)
    same(frozen, out)


@triton.jit
def swap_then_shift(x, alias):
    lane = tl.program_id(0) * 8 + tl.arange(0, 4)
    low, high = tl.load(x + lane), tl.load(x + lane + 4)
    tl.store(alias + lane, high)
    tl.store(alias + lane + 4, low)
    tl.store(alias + lane + 1, tl.load(x + lane))


def test_a_loaded_tile_does_not_see_later_stores_through_an_alias():
    x = np.arange(24)
    expected = x.reshape(3, 8)[:, [4, 4, 5, 6, 7, 1, 2, 3]].ravel()
    swap_then_shift[(3,)](x, x[:])
    same(x, expected)


@triton.jit
def wrapping(x, out, start):
    lane = tl.arange(0, 8)
    tl.store(out + lane, tl.load(x + lane, mask=start + lane > 0, other=-1))
    tl.store(out + 8 + lane, tl.load(x + 128 + (lane + 124).to(tl.int8)))


def test_offsets_and_masks_wrap_like_any_integer():
    out = np.zeros(16)
    wrapping[(1,)](np.arange(300.0), out, 2**31 - 3)
    same(out, [0, 1, 2, -1, -1, -1, -1, -1, 252, 253, 254, 255, 0, 1, 2, 3])


@triton.jit
def move_rows(table, picks, places, out):
    row, column = tl.program_id(0) * 4 + tl.arange(0, 4)[:, None], tl.arange(0, 6)[None, :]
    pick, place = tl.load(picks + row), tl.load(places + row)
    rows = tl.load(table + pick * 6 + column, mask=(pick >= 0) & (column < 5), other=9.0)
    tl.store(out + place * 6 + column, rows, mask=place >= 0)


@pytest.mark.parametrize("places", [[7, 6, 5, 4, 3, 2, 1, 0], [1, 1, -(10**6), 0, 5, 4, 5, 5]])
def test_gathered_and_scattered_rows(places):
    table, picks = np.arange(30.0).reshape(5, 6), np.array([4, -(10**6), 0, 0, 2, 3, -1, 1], np.int32)
    out, expected = np.zeros((8, 6)), np.zeros((8, 6))
    move_rows[(2,)](table, picks, np.array(places, np.int32), out)
    for pick, place in zip(picks, places, strict=True):
        if place >= 0:
            expected[place] = [*table[pick, :5], 9] if pick >= 0 else 9
    same(out, expected)


@triton.jit
def choose_buffers(a, b, out):
    lane = tl.arange(0, 4)
    source = a if tl.program_id(0) == 0 else b
    tl.store(out + tl.program_id(0) * 8 + lane, tl.load(source + lane))
    tl.store(out + tl.program_id(0) * 8 + 4 + lane, tl.load(tl.where(lane % 2 == 0, a + lane, b + lane)))


def test_the_buffer_may_be_chosen_at_run_time():
    out = np.zeros(16)
    choose_buffers[(2,)](np.arange(4.0), np.arange(10.0, 14), out)
    same(out, [0, 1, 2, 3, 0, 11, 2, 13, 10, 11, 12, 13, 0, 11, 2, 13])
    with fails("out-of-bounds", "'b' at offset 3"):
        choose_buffers[(2,)](np.arange(4.0), np.arange(3.0), out)


@triton.jit
def unused_load(x):
    tl.load(x + 100)


def test_a_load_that_nothing_uses_still_faults():
    with fails("out-of-bounds"):
        unused_load[(1,)](np.zeros(1))


@triton.jit
def largest_tile(x, out):
    big = tl.load(x + tile(1024, 1024))
    tl.store(out + tile(1024, 1024), tl.trans(big * 2) + tl.max(big))


def test_a_tile_of_the_largest_size():
    x = np.arange(2**20, dtype=np.int64).reshape(1024, 1024)
    out = np.zeros_like(x)
    largest_tile[(1,)](x, out)
    same(out, x.T * 2 + x.max())


@triton.jit
def wrapped_columns(x, out, first, n, step):
    at = tl.arange(0, 3)[:, None] * 200 + 100 + (first + tl.program_id(0) + tl.arange(0, 16)[None, :] * 2) % n * step
    tl.store(out + at + tl.program_id(0) * 600, tl.load(x + at))


@pytest.mark.parametrize("n", [50, 31, 30, 7, -50])
def test_columns_that_are_kept_in_bounds_by_a_remainder(n):
    for first in (0, 18, 19, 20, 100, -1, -60, 2**31 - 32, 2**31 - 10):
        x, out, expected = np.arange(1.0, 601), np.zeros((2, 600)), np.zeros((2, 600))
        wrapped_columns[(2,)](x, out, first, n, 2)
        for program in range(2):
            columns = np.fmod((first + program + np.arange(16) * 2).astype(np.int32), n)
            at = np.arange(3)[:, None] * 200 + 100 + columns * 2
            expected[program, at] = x[at]
        same(out, expected)


@triton.jit
def padded_tiles(x, firsts, widths, fills, out):
    program = tl.program_id(0)
    live = tl.arange(0, 64)[None, :] < tl.load(widths + program)
    padded = tl.load(x + tl.load(firsts + program) + tile(32, 64), mask=live, other=tl.load(fills + program))
    tl.store(out + program * 2048 + tile(32, 64), padded)


@pytest.mark.parametrize(("last_width", "last_fill"), [(40, 0.0), (41, 0.0), (40, 5.0), (40, -0.0)])
def test_programs_that_load_from_one_address_keep_their_own_padding(last_width, last_fill):
    x, out = np.arange(5000, dtype=np.float32), np.ones((6, 32, 64), np.float32)
    firsts, widths = np.array([2100, 0, 7] * 2, np.int32), np.array([64, 0, 40, 64, 0, last_width], np.int32)
    fills = np.array([1, 2, 0, 1, 2, last_fill], np.float32)
    padded_tiles[(6,)](x, firsts, widths, fills, out)
    tiles = x[firsts[:, None] + np.arange(2048)].reshape(out.shape)
    expected = np.where(np.arange(64) < widths[:, None, None], tiles, fills[:, None, None])
    same(out.view(np.uint32), expected.view(np.uint32))
