import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from support import fails, same

pytestmark = pytest.mark.usefixtures("backend")


@triton.jit
def reinterpret(raw, words, out, start):
    lane = tl.arange(0, 4)
    wide = (raw + start).to(tl.pointer_type(tl.int32))
    tl.store(out + lane, tl.load(wide + lane))
    narrow = (words + 1 + lane).to(tl.pointer_type(tl.uint8))
    before = tl.load(words + 1 + lane)
    tl.store(narrow + 1, 1)
    tl.store(out + 4 + lane, before)
    tl.store(out + 8, (words + 3).to(tl.int64))


def test_casts_between_pointers():
    memory, words, out = np.arange(24, dtype=np.uint8), np.arange(5, dtype=np.int32), np.zeros(9, np.int64)
    reinterpret[(1,)](memory[1:], words, out, 3)
    same(out, [*memory[4:20].view(np.int32), 1, 2, 3, 4, words.ctypes.data + 12])
    same(words, [0, 257, 258, 259, 260])
    with fails("misaligned", "not a multiple of 4"):
        reinterpret[(1,)](memory[1:], words, out, 0)
    with fails("out-of-bounds", "'raw' at offset 6", "offsets 0 to 5 of int32"):
        reinterpret[(1,)](memory, words, out, 12)


@triton.jit
def double_each(table, firsts, _also_passed=None):
    target = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32)) + tl.arange(0, 3)
    tl.store(firsts + tl.arange(0, 2), tl.load(tl.load(table + tl.arange(0, 2)).to(target.dtype) + 3))
    tl.store(target, tl.load(target) * 2)


def test_tensors_are_reached_through_a_table_of_addresses():
    a, b, firsts = torch.arange(4.0), torch.arange(10.0, 20).npu(), torch.zeros(2)
    double_each[(2,)](torch.tensor([a.data_ptr(), b[5:].data_ptr()]), firsts)
    assert (a.tolist(), b[4:9].tolist(), firsts.tolist()) == ([0, 2, 4, 3], [14, 30, 32, 34, 18], [3, 18])


def test_an_array_is_reached_only_if_it_is_passed():
    array = np.ones(4, np.float32)
    table = np.array([array.ctypes.data] * 2)
    double_each[(1,)](table, np.zeros(2), array)
    same(array, [2, 2, 2, 1])
    with fails("out-of-bounds", f"address {array.ctypes.data + 12:#x}", "data_ptr()"):
        double_each[(1,)](table, np.zeros(2))
