import numpy as np
import pytest
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

import ascendcore
from support import fails, mapped, same, tile

pytestmark = pytest.mark.usefixtures("backend")

X = np.arange(1.0, 25).reshape(4, 6)


@triton.jit
def slices(x, out, picked, row, lane):
    pid = tl.program_id(0)
    whole = tl.load(x + tile(4, 6))
    part = al.extract_slice(whole, (row + pid, 1), (2, 3), (1, 2))
    tl.store(out + pid * 24 + tile(4, 6), al.insert_slice(whole, -part, (0, pid), (2, 3), (3, 1)))
    tl.store(picked + pid, al.get_element(whole, (0, lane + pid)))


def test_slices_at_offsets_that_differ_by_program():
    out, picked = np.zeros((3, 4, 6)), np.zeros(3)
    slices[(3,)](X, out, picked, 0, 2)
    for pid in range(3):
        expected = X.copy()
        expected[::3, pid : pid + 3] = -X[pid : pid + 2, 1::2]
        same(out[pid], expected)
    same(picked, X[0, 2:5])


@pytest.mark.parametrize(
    ("row", "lane", "text", "line"),
    [
        (3, 0, "a slice at [3, 1] with sizes [2, 3] and strides [1, 2]", "extract_slice"),
        (-1, 0, "a slice at [-1, 1]", "extract_slice"),
        (0, 6, "position [0, 6] is outside a tile of shape [4, 6]", "get_element"),
    ],
)
def test_a_position_outside_the_tile(row, lane, text, line):
    with fails("out-of-bounds", text, at=line):
        slices[(1,)](X, np.zeros(24), np.zeros(1), row, lane)


def test_as_a_warning_the_lanes_outside_are_zero():
    out, picked = np.zeros((4, 6)), np.ones(1)
    with ascendcore.use(ignore=["out-of-bounds"]):
        slices[(1,)](X, out, picked, 3, -1)
    same(out[::3, :3], [-X[3, 1::2], [0, 0, 0]])
    assert picked[0] == 0


@triton.jit
def fill_rows(x, out):
    pid = tl.program_id(0)
    first = tl.load(x + tile(4, 6))
    filled = first
    for row in range(pid):
        filled = al.insert_slice(filled, tl.full((1, 6), row, tl.float64), (row, 0), (1, 6), (1, 1))
    tl.store(out + pid * 48 + tile(4, 6), filled)
    tl.store(out + pid * 48 + 24 + tile(4, 6), first)


def test_insertion_in_a_loop_leaves_the_first_tile_alone():
    x, out = X.copy(), np.zeros((5, 2, 4, 6))
    fill_rows[(5,)](x, out)
    rows = np.arange(4)[:, None]
    same(out, [[np.where(rows < pid, rows, X), X] for pid in range(5)])
    same(x, X)


@triton.jit
def rearranged(a, b):
    left, right = tl.split(tl.reshape(tl.cat(a, b, can_reorder=True), 6, 2))
    turned = tl.permute(tl.interleave(a, b).reshape(2, 3, 2), 2, 0, 1)
    return left, right, al.flip(a), tl.split(turned.reshape(6, 2))[0]


def test_joining_splitting_and_permuting():
    a, b = np.arange(6), np.arange(10, 16)
    both, woven = np.concatenate([a, b]), np.stack([a, b], 1).reshape(2, 3, 2)
    same(mapped(rearranged, (a, b), [int] * 4), [both[::2], both[1::2], a[::-1], woven.transpose(2, 0, 1).ravel()[::2]])


@triton.jit
def picked(x, index):
    rows = x.reshape(2, 3)
    counts = tl.histogram(index, 6, mask=x != 40)
    return tl.gather(rows, index.reshape(2, 3), 1).ravel(), counts, tl.join(tl.topk(x, 3), 0.0).ravel()


def test_gather_histogram_and_topk():
    x, index = np.float32([10, 50, 30, 40, 20, 60]), np.int32([2, 0, 0, 1, 1, 2])
    same(mapped(picked, (x, index), [int] * 3), [[30, 10, 10, 20, 20, 60], [2, 1, 2, 0, 0, 0], [60, 0, 50, 0, 40, 0]])
    with fails("out-of-bounds", "index 3 is outside axis 1", at="tl.gather"):
        mapped(picked, (x, index + 1), [int] * 3)
