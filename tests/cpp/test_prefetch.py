"""Prefetches look at indices that the kernel has not reached, and may never reach."""

import ctypes
import mmap

import numpy as np
import pytest
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

import ascendcore
from support import same


def before_a_forbidden_page(values):
    pages = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(pages.ctypes.data + mmap.PAGESIZE), mmap.PAGESIZE, 0) == 0
    room = np.frombuffer(pages.data[mmap.PAGESIZE - values.nbytes : mmap.PAGESIZE], values.dtype)
    room[:] = values
    return room


@triton.jit
def picked_rows(table, ids, out, n):
    column, program = tl.arange(0, 32), tl.program_id(0)
    total, listed = tl.load(table + tl.load(ids + program) * 32 + column), tl.load(ids + tl.arange(0, 8))
    for k in range(n):
        total += tl.load(table + 224 // (tl.load(ids + k) + 1) + column)
        total += tl.load(table + al.get_element(listed, (k,)) * 32 + column)
    tl.store(out + program * 32 + column, total)


@pytest.mark.parametrize("unreached", [[5, 5, 5], [-1, 2**62, -(2**63)]])
def test_looking_ahead_at_indices_changes_nothing_and_stays_in_their_array(unreached):
    table, reached = np.arange(256), [3, 0, 7, 7, 1]
    ids, out = before_a_forbidden_page(np.array(reached + unreached)), np.zeros((5, 32), np.int64)
    with ascendcore.use("cpp", always_optimize=True):
        picked_rows[(5,)](table, ids, out, 5)
    rows = table.reshape(8, 32)[reached]
    same(out, rows + rows.sum(0) + sum(table[224 // (k + 1) :][:32] for k in reached))
