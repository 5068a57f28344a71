"""State that is paged, packed and narrow holds what a plain array would."""

import tracemalloc

import numpy as np
import pytest
import triton
import triton.language as tl

from ascendcore.backend.buffers import as_buffer
from ascendcore_numpy import interpreter
from ascendcore_numpy.check import elements
from ascendcore_numpy.packing import Packed
from support import same


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.int64])
@pytest.mark.parametrize("shape", [(0,), (1,), (3, 50)])
def test_packing_loses_nothing_where_differences_wrap(dtype, shape):
    limits = np.iinfo(dtype)
    array = np.random.default_rng(0).integers(limits.min, limits.max, shape, dtype, endpoint=True)
    np.testing.assert_array_equal(Packed(array).unpack(), array, strict=True)


@pytest.mark.parametrize("seed", range(8))
def test_elements_agree_with_a_number_for_each_byte(monkeypatch, seed):
    monkeypatch.setattr(elements, "_PAGE_BYTES", 32)
    monkeypatch.setattr(elements, "_PAGES_PER_GROUP", 3)
    rng, storage = np.random.default_rng(seed), np.zeros(250, np.int64)
    memory = elements.Elements(as_buffer("x", storage).bytes, np.uint8, resident_pages=5)
    plain = np.zeros((3, storage.nbytes), np.int64)
    for step in range(200):
        view = storage.view(f"i{8 >> rng.integers(1 + step // 50)}")
        near = (rng.integers(len(view)) + np.arange(rng.integers(40))) % len(view)
        offsets = near if rng.random() < 0.9 else rng.permutation(len(view))[:4]
        name, numbers = rng.integers(1 + step // 70), rng.integers(2 << step // 5, size=len(offsets))
        memory.widen(int(numbers.max(initial=0)))
        by_byte, found = plain[name].reshape(len(view), -1), []
        for cells in memory.cells(as_buffer("x", view), offsets):
            found.append(memory[name][cells])
            memory[name][cells] = numbers
        assert (np.stack(found, 1).repeat(view.itemsize // len(found), 1) == by_byte[offsets]).all()
        by_byte[offsets] = numbers[:, None]


def test_pages_that_are_touched_again_and_again_stay_unpacked(monkeypatch):
    packed = []
    monkeypatch.setattr(elements, "Packed", lambda array: packed.append(array.size) or Packed(array))
    rng, buffer = np.random.default_rng(0), as_buffer("x", np.zeros(1 << 18, np.int32))
    memory = elements.Elements(buffer.bytes, np.uint8, resident_pages=64)
    for _ in range(200):
        for cells in memory.cells(buffer, rng.integers(1 << 18, size=50)):
            memory["seen"][cells] = 1
    assert 0 < sum(packed) <= 1 << 18


@triton.jit
def swap_pairs(x):
    even = x + tl.program_id(0) * 1024 + tl.arange(0, 512) * 2
    first, second = tl.load(even), tl.load(even + 1)
    tl.store(even, second)
    tl.store(even + 1, first)


def test_ten_times_the_interleaved_elements_take_little_more_memory(monkeypatch):
    monkeypatch.setattr(elements, "_RESIDENT_PAGES", 256)
    monkeypatch.setattr(interpreter, "_batch_size", lambda walker: 32)
    swap_pairs[(1,)](np.zeros(1024, np.int32))
    peaks = []
    for programs in (128, 1280):
        x = np.arange(programs * 1024, dtype=np.int32)
        tracemalloc.start()
        swap_pairs[(programs,)](x)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        same(x, np.arange(len(x)) ^ 1)
    assert peaks[1] < 1.5 * peaks[0]
