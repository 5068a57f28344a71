import numpy as np
import pytest
import triton
import triton.extension.buffer.language as bl
import triton.language as tl
import triton.language.extra.cann.extension as al

from support import fails, same, tile

pytestmark = pytest.mark.usefixtures("backend")

UB, L1 = al.ascend_address_space.UB, al.ascend_address_space.L1
X = np.arange(3 * 64, dtype=np.float32).reshape(3, 4, 16)


@triton.jit
def through_views(x, out, row):
    pid = tl.program_id(0)
    whole = bl.to_buffer(tl.load(x + pid * 64 + tile(4, 16)), UB)
    before = whole.to_tensor()
    right = bl.subview(whole, (0, 8), (4, 8), (1, 1))
    bl.to_buffer(tl.full((1, 4), -1, tl.float32), bind_buffer=right.subview((row + pid, 1), (1, 4), (1, 2)))
    other = bl.alloc(tl.float32, (4, 16), L1)
    al.copy(whole, other)
    tl.store(out + pid * 128 + tile(4, 16), before)
    tl.store(out + pid * 128 + 64 + tile(4, 16), bl.to_tensor(other))


def test_views_alias_their_buffer_and_each_program_has_its_own():
    out, changed = np.zeros((3, 2, 4, 16), np.float32), X.copy()
    through_views[(3,)](X, out, 1)
    for pid in range(3):
        changed[pid, 1 + pid, 9::2] = -1
    same(out[:, 0], X)
    same(out[:, 1], changed)


def test_a_subview_outside_its_buffer():
    with fails("out-of-bounds", "a subview at [4, 1]", "program (2, 0, 0)"):
        through_views[(3,)](X, np.zeros((3, 2, 4, 16), np.float32), 2)


@triton.jit
def ping_pong(out, trips):
    front, back = bl.to_buffer(tl.arange(0, 8)), bl.alloc(tl.int32, (8,))
    for _ in range(trips + tl.program_id(0)):
        bl.to_buffer(front.to_tensor() + back.to_tensor(), bind_buffer=back)
        front, back = back, front
    tl.store(out + tl.program_id(0) * 8 + tl.arange(0, 8), front.to_tensor())


def test_a_loop_may_swap_buffers():
    out = np.zeros((2, 8), np.int32)
    ping_pong[(2,)](out, 5)
    same(out, [8 * np.arange(8), 13 * np.arange(8)])


@triton.jit
def split_product(a, out, MODE: tl.constexpr, SHAPE: tl.constexpr, STEP: tl.constexpr):
    share, shared = bl.alloc(tl.float32, SHAPE, UB), bl.alloc(tl.float32, (64, 64), L1)
    with al.scope(core_mode="cube"):
        matrix = tl.load(a + tile(64, 64))
        al.fixpipe(tl.dot(matrix, matrix), share, dual_dst_mode=MODE)
        al.sync_block_set("cube", "vector", 0)
        al.sync_block_wait("vector", "cube", 1)
        tl.store(out + tile(64, 64), shared.to_tensor())
    with al.scope(core_mode="vector"):
        me = al.sub_vec_id()
        al.sync_block_wait("cube", "vector", 0)
        bl.to_buffer(share.to_tensor() + me, bind_buffer=share)
        al.copy_from_ub_to_l1(share, shared.subview((me * STEP[0], me * STEP[1]), SHAPE, (1, 1)))
        al.sync_block_set("vector", "cube", 1)


@pytest.mark.parametrize(
    ("mode", "shape", "step"),
    [(al.FixpipeDualDstMode.ROW_SPLIT, (32, 64), (32, 0)), (al.FixpipeDualDstMode.COLUMN_SPLIT, (64, 32), (0, 32))],
)
def test_fixpipe_gives_each_vector_core_its_half(mode, shape, step):
    a, out = np.random.default_rng(0).integers(0, 9, (64, 64)).astype(np.float32), np.zeros((64, 64), np.float32)
    split_product[(1,)](a, out, mode, shape, step)
    expected = a @ a
    expected[step[0] :, step[1] :] += 1
    same(out, expected)


@triton.jit
def ordered_product(a, b, out, ORDER: tl.constexpr, SPLIT: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    share = bl.alloc(tl.float32, (ROWS, COLUMNS), UB)
    with al.scope(core_mode="cube"):
        al.fixpipe(tl.dot(tl.load(a + tile(32, 16)), tl.load(b + tile(16, 48))), share, ORDER, SPLIT)
        al.sync_block_set("cube", "vector", 0)
    with al.scope(core_mode="vector"):
        al.sync_block_wait("cube", "vector", 0)
        tl.store(out + al.sub_vec_id() * ROWS * COLUMNS + tile(ROWS, COLUMNS), share.to_tensor())


@pytest.mark.parametrize(
    ("order", "split", "shape", "arrange"),
    [
        ("NZ2DN", "NO_DUAL", (48, 32), lambda c: [c.T] * 2),
        ("NZ2NZ", "NO_DUAL", (32, 48), lambda c: [np.hsplit(c, 3)] * 2),
        ("NZ2NZ", "ROW_SPLIT", (16, 48), lambda c: [np.hsplit(half, 3) for half in np.vsplit(c, 2)]),
    ],
)
def test_the_orders_of_fixpipe(order, split, shape, arrange):
    a, b = (np.random.default_rng(0).integers(0, 9, each).astype(np.float32) for each in ((32, 16), (16, 48)))
    out = np.zeros((2, *shape), np.float32)
    ordered_product[(1,)](a, b, out, al.FixpipeDMAMode[order], al.FixpipeDualDstMode[split], *shape)
    same(out.ravel(), np.ravel(arrange(a @ b)))
