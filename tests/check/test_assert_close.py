import gc

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import ascendcore
from ascendcore.testing import assert_close
from ascendcore_numpy.check import writers


@triton.jit
def number(out, n, bad, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, i + 1 + (tl.program_id(0) == bad), mask=i < n)


@triton.jit
def ones(out, row_stride, column_stride):
    rows, columns = tl.program_id(0) * 4 + tl.arange(0, 4)[:, None], tl.program_id(1) * 4 + tl.arange(0, 4)[None, :]
    tl.store(out + rows * row_stride + columns * column_stride, 1 + (tl.program_id(1) == 2), mask=columns < 10)


def message(*args, **keywords):
    with pytest.raises(AssertionError) as caught:
        assert_close(*args, **keywords)
    return str(caught.value)


def test_one_program_and_its_store_are_named():
    out = np.zeros(100, np.float32)
    number[(4,)](out, 100, 1, 32)
    said = message(out, np.arange(1, 101))
    for fragment in ("32 of 100", "the first is [32]: 34.0, where 33", "in [32:64]", "one program of 4: (1, 0, 0)"):
        assert fragment in said
    assert "tl.store(out + i" in said
    assert "last " not in said
    assert "[2] was written by program (1, 0, 0)" in message(out[30:40], np.arange(31, 41))


def test_the_last_tile_is_that_of_the_argument_and_not_of_a_view():
    out, right = np.zeros(100, np.float32), np.arange(1, 101)
    number[(4,)](out, 100, 1, 32)
    assert "last tile" not in message(out[:48], right[:48])
    number[(4,)](out, 100, 3, 32)
    for view in slice(10, None), slice(None, None, -1):
        assert "last tile of the argument 'out', which starts at 96" in message(out[view], right[view])


def test_a_tail_that_the_grid_misses_was_never_written():
    out = torch.zeros(100)
    number[(3,)](out, 100, -1, 32)
    said = message(out, torch.arange(1, 101))
    assert "the last tile, which starts at 96, and has only 4 of its 32 lanes inside" in said
    assert "never written" in said
    assert "written by program" not in said


def test_a_transposed_view_and_a_grid_of_two_axes():
    out = torch.zeros(10, 8, dtype=torch.bfloat16).T
    ones[(2, 3)](out, *out.stride())
    said = message(out, np.ones((8, 10)))
    for fragment in ("in [:, 8:10]", "last tile along axis 1", "program_id(1) == 2, the last", "program (0, 2, 0)"):
        assert fragment in said


def test_a_converted_copy_is_traced_to_its_original():
    out = torch.zeros(77, dtype=torch.float16)
    number[(3,)](out, 77, 2, 32)
    said = message(out.float(), torch.arange(1, 78))
    assert "a copy of the argument 'out'" in said
    assert "[64] was written by program (2, 0, 0)" in said
    assert "no store to it is known" in message(out + 1, torch.arange(1, 78))


def test_the_last_launch_is_the_writer():
    out = np.zeros(64, np.float32)
    number[(2,)](out, 64, -1, 32)
    number[(2,)](out, 20, 1, 16)
    assert "[16] was written by program (1, 0, 0)" in message(out, np.arange(1, 65))


def test_an_output_that_is_used_again_is_not_blamed_on_the_earlier_launch_alone():
    out = np.zeros(64, np.float32)
    number[(2,)](out, 64, -1, 32)
    out[:] = 0
    number[(1,)](out, 64, -1, 32)
    assert "they were not written by the last launch, of number on (1, 1, 1)" in message(out, np.arange(1, 65))


def test_nothing_is_kept_of_memory_that_is_gone():
    out = np.zeros(8, np.float32)
    number[(1,)](out[2:], 4, -1, 4)
    address = out.ctypes.data
    assert address in writers._logs
    del out
    gc.collect()
    assert address not in writers._logs


def test_on_another_backend_it_still_compares():
    out = np.zeros(9, np.float32)
    with ascendcore.use("numpy"):
        number[(3,)](out, 9, 0, 4)
    assert "run under `check`" in message(out, np.arange(1, 10))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int64])
def test_it_passes_and_fails_as_torch_does(dtype):
    def passes(check, *pair):
        try:
            check(*pair)
        except AssertionError:
            return False
        return True

    pairs = [(3, 3 + 2.0**-k) for k in range(-1, 30)] + [(2**60, 2**60 + 1)]
    special = [0, np.inf, -np.inf, np.nan] if dtype.is_floating_point else []
    for pair in [*pairs, *((a, b) for a in special for b in special)]:
        tensors = [torch.tensor(each, dtype=dtype) for each in pair]
        assert passes(assert_close, *tensors) == passes(torch.testing.assert_close, *tensors), pair


def test_options_and_bad_input():
    assert_close([np.nan, 1.0], [np.nan, 1.05], equal_nan=True, atol=0.1)
    assert "1 of 2" in message(np.int64([2**60, -1]), np.int64([2**60 + 50, 0]), atol=1, rtol=0)
    assert_close(torch.zeros(0, 3), np.zeros((0, 3)))
    assert "the shape is [2], and [2, 1] is expected" in message(np.zeros(2), np.zeros((2, 1)))
    with pytest.raises(TypeError, match="real numbers"):
        assert_close("1", 1)
    with pytest.raises(ValueError, match="tolerance"):
        assert_close(1, 1, rtol=-1)
