import numpy as np
import pytest
import triton
import triton.language as tl

from support import fails, same, tile

pytestmark = pytest.mark.usefixtures("backend")

X = np.arange(70, dtype=np.float32).reshape(7, 10)


@triton.jit
def transpose(x, out, rows, columns, CHECK: tl.constexpr):
    first = tl.program_id(0) * 4
    source = tl.make_block_ptr(x, (rows, columns), (columns, 1), (first, 0), (4, 4), (1, 0))
    target = tl.make_block_ptr(out, (rows, columns), (1, rows), (first, 0), (4, 4), order=(0, 1))
    for _ in range(0, columns, 4):
        block = tl.load(source, boundary_check=CHECK)
        target.store(block.to(target.dtype.element_ty), boundary_check=(0, 1))
        source, target = tl.advance(source, (0, 4)), target.advance([0, 4])


def test_block_pointers_advance_and_mask_their_edges():
    out = np.zeros((10, 7), np.float16)
    transpose[(2,)](X, out, 7, 10, (0, 1))
    same(out, X.T)
    with fails("out-of-bounds", "'x' at offset 70", at="tl.load"):
        transpose[(2,)](X, out, 7, 10, (1,))


@triton.jit
def described(x, out, totals):
    source = tl.make_tensor_descriptor(x, [7, 10], [10, 1], [2, 4], padding_option="nan")
    block = source.load([6, -1])
    tl.store(out + tile(2, 4), block)
    target = tl.make_tensor_descriptor(totals, [1, 5], [5, 1], source.block_shape)
    tl.store_tensor_descriptor(target, [0, 2], tl.load_tensor_descriptor(source, [1, 0]))
    target.atomic_add([0, -2], source.load([1, 0]))


def test_descriptors_always_check_their_bounds():
    out, totals = np.zeros((2, 4), np.float32), np.ones(5, np.float32)
    described[(1,)](X, out, totals)
    same(out, [[np.nan, 60, 61, 62], [np.nan] * 4])
    same(totals, [13, 14, 10, 11, 12])
