"""An on-chip buffer is made, filled and read by different ops, so these are Triton kernels."""

from functools import partial

import triton
import triton.extension.buffer.language as bl
import triton.language as tl
import triton.language.extra.cann.extension as al

from ascendcore.conformance.case import Scenario
from ascendcore.conformance.cases import Cases, launched
from ascendcore.conformance.samples import small_values
from ascendcore.ir import dtypes

_UB, _L1 = al.ascend_address_space.UB, al.ascend_address_space.L1


@triton.jit
def _matrix(rows: tl.constexpr, columns: tl.constexpr):
    return tl.arange(0, rows)[:, None] * columns + tl.arange(0, columns)


@triton.jit
def _through_views(x, row):
    x += tl.program_id(0) * 64 + _matrix(4, 16)
    whole, other = bl.to_buffer(tl.load(x), _UB), bl.alloc(x.dtype.element_ty, (4, 16), _L1)
    before = whole.to_tensor()
    part = whole.subview((0, 8), (4, 8), (1, 1)).subview((row + tl.program_id(0), 1), (1, 4), (1, 2))
    bl.to_buffer(tl.full((1, 4), 50, x.dtype.element_ty), bind_buffer=part)
    al.copy(whole, other)
    tl.store(x, before + other.to_tensor())


def subview() -> Cases:
    for dtype in (dtypes.float32, dtypes.int64):
        x = small_values(dtype, (3, 4, 16))
        changed = x.copy()
        changed[[0, 1, 2], [1, 2, 3], 9::2] = 50
        yield Scenario(f"views of {dtype}", partial(launched, _through_views, 3, [x], 1), x + changed)
    yield Scenario("outside", partial(launched, _through_views, 3, [x], 2), fault="out-of-bounds")


@triton.jit
def _share_product(a, out):
    half = bl.alloc(tl.float32, (8, 16), _UB)
    with al.scope(core_mode="cube"):
        matrix = tl.load(a + _matrix(16, 16))
        al.fixpipe(tl.dot(matrix, matrix), half, dual_dst_mode=al.FixpipeDualDstMode.ROW_SPLIT)
        al.sync_block_set("cube", "vector", 0)
    with al.scope(core_mode="vector"):
        al.sync_block_wait("cube", "vector", 0)
        tl.store(out + al.sub_vec_id() * 128 + _matrix(8, 16), half.to_tensor())


def fixpipe() -> Cases:
    a = small_values(dtypes.float32, (16, 16))
    yield Scenario("a half for each core", partial(launched, _share_product, 1, [a, a]), [a, a @ a], ulps=0)
