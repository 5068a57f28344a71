"""What the manual forbids and a CPU would compute all the same. Each fault has a twin that is clean."""

import contextlib

import asc
import numpy as np
import pytest

import ascendcore
from on_chip import on_gm
from support import fails

VECIN, VECCALC = asc.TPosition.VECIN, asc.TPosition.VECCALC


@asc.jit
def calling(x, n, body: asc.ConstExpr):
    body(x, n)


def floats(size, address=0, dtype=asc.float32):
    tensor = asc.LocalTensor(dtype, VECIN, address, size)
    asc.duplicate(tensor, 1, size)
    return tensor


def shifted(_, n):
    tensor = floats(512)
    asc.adds(tensor[n:], tensor, 1.0, 64, 4, asc.UnaryRepeatParams())


def shifted_choice(_, n):
    tensor, bits = floats(512), floats(16, 4096, asc.uint16)
    asc.select(tensor[n:], bits, tensor, 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 64, 4, asc.BinaryRepeatParams())


def activated(_, n):
    tensor = floats(128)
    asc.adv.trunc(tensor, tensor, 64)
    asc.adv.tanh(tensor[n:], tensor, 64)


def accumulated(_, n):
    """Only the second source may be what an earlier repeat wrote."""
    total, rows = floats(64), floats(256, 1024)
    first, second = (total, rows)[:: 1 if n else -1]
    asc.add(total, first, second, 64, 4, asc.BinaryRepeatParams(1, 1, 1, 0, 0 if n else 8, 8 if n else 0))


def indexed_maximum(_, n):
    work = asc.LocalTensor(asc.half, VECIN, 32, n)
    asc.reduce_max(floats(16, 0, asc.half), floats(8320, 1024, asc.half), work, 128, 65, 8, True)


def tensors_out(_, n):
    pipe, queues = asc.TPipe(), [asc.TQue(VECIN, 1), asc.TQue(VECIN, 1)]
    for queue in queues:
        pipe.init_buffer(queue, 5, 32)
    for k in range(n):
        queues[k % 2].alloc_tensor(asc.half)


def selected(_, n):
    buffer = asc.TBuf(VECCALC)
    asc.TPipe().init_buffer(buffer, n * 1024)
    asc.duplicate(tensor := buffer.get(asc.float32), 0, 64)
    asc.select(tensor, buffer.get(asc.uint8), tensor, 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 64)


def scalar_stores(x, n):
    on_gm(x).set_value(asc.get_block_idx() * n, 1)


def pool_of(length, buffers=4):
    pool = asc.TBufPool(VECCALC, buffers)
    asc.TPipe().init_buf_pool(pool, length)
    return pool


def pool_bytes(_, n):
    pool_of(64).init_buffer(asc.TBuf(VECCALC), n)


def pool_buffers(_, n):
    pool_of(1024, 2).init_buffer(asc.TQue(VECIN, 1), n, 32)


def shared_pool(_, n):
    first = pool_of(64)
    asc.get_tpipe_ptr().init_buf_pool(asc.TBufPool(VECCALC), n, first)


def routed(x, n):
    """One buffer serves the way in and the way out, and each hand-over names its own pipes."""
    queue, at = asc.TQueBind(VECIN, asc.TPosition.VECOUT, 1), asc.TPosition
    asc.TPipe().init_buffer(queue, 1, 64)
    tensor, far = queue.alloc_tensor(asc.float32), on_gm(x + 16 * asc.get_block_idx())
    asc.data_copy(tensor, far, 16)
    for route in [(at.GM, VECIN) if n else (), (at.VECOUT, at.GM)]:
        queue.enque(tensor, *route)
        tensor = queue.deque(asc.float32, *route)
        if route[:1] != (at.VECOUT,):
            asc.abs(tensor, tensor, 16)
    asc.data_copy(far, tensor, 16)
    queue.free_tensor(tensor)


@pytest.mark.parametrize(
    ("body", "wrong", "right", "code", "text"),
    [
        (shifted, 8, 0, "bad-operand", "reads from src what repeat 0 writes"),
        (shifted_choice, 8, 0, "bad-operand", "reads from src what"),
        (activated, 56, 64, "bad-operand", "adv.tanh does not allow"),
        (accumulated, 1, 0, "bad-operand", "reads from src0"),
        (indexed_maximum, 144, 176, "out-of-bounds", "shared_tmp_buffer"),
        (tensors_out, 9, 8, "bad-operand", "8 tensors at once"),
        (selected, 185, 184, "ub-overflow", "select needs"),
        (scalar_stores, 15, 16, "race", "same cache line"),
        (pool_bytes, 65, 64, "ub-overflow", "need 96 bytes, and it has 64"),
        (pool_buffers, 3, 2, "bad-operand", "can have 2 buffers"),
        (shared_pool, 65, 64, "bad-operand", "cannot share"),
        (routed, 0, 1, "unpaired-event", "MTE2_V"),
    ],
)
def test_a_fault_and_its_twin(body, wrong, right, code, text):
    for n, outcome in ((wrong, fails(code, text)), (right, contextlib.nullcontext())):
        with ascendcore.use("check"), outcome:
            calling[2](np.zeros(32, np.float32), 0, lambda x, _, n=n: body(x, n))
