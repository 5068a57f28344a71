import asc
import numpy as np
import pytest

import ascendcore
from on_chip import on_gm
from support import fails, same

VECIN, VECOUT = asc.TPosition.VECIN, asc.TPosition.VECOUT


@asc.jit
def fetch(queue, source, tile: int):
    local = queue.alloc_tensor(source.dtype)
    asc.data_copy(local, source[tile * 64 :], 64)
    local.set_user_tag(tile)
    queue.enque(local)


@asc.jit
def pipelined(x, out, tiles):
    """Always one tile ahead, so that two wait in the queue."""
    pipe, inputs, outputs = asc.TPipe(), asc.TQue(VECIN, 2), asc.TQue(VECOUT, 1)
    pipe.init_buffer(inputs, 3, 256)
    pipe.init_buffer(que=outputs, num=2, len=256)
    first = asc.get_block_idx() * tiles
    fetch(inputs, on_gm(x), first)
    for tile in range(first, first + tiles):
        if tile + 1 < first + tiles:
            fetch(inputs, on_gm(x), tile + 1)
        a, b = inputs.deque(x.dtype), outputs.alloc_tensor(x.dtype)
        asc.adds(b, a, a.get_user_tag() + 100 * inputs.get_tensor_count_in_que(), 64)
        inputs.free_tensor(a)
        outputs.enque(b)
        b = outputs.deque(x.dtype)
        asc.data_copy(on_gm(out)[tile * 64], b, 64)
        outputs.free_tensor(b)


def test_a_queue_keeps_its_order(backend):
    x, out, tile = np.arange(15 * 64, dtype=np.int32), np.zeros(15 * 64, np.int32), np.arange(15).repeat(64)
    pipelined[3](x, out, 5)
    same(out, x + tile + 100 * (tile % 5 < 4))


@asc.jit
def run(out, body: asc.ConstExpr):
    pipe, queue, plain = asc.TPipe(), asc.TQue(VECIN, 1), asc.TBuf(asc.TPosition.VECCALC)
    pipe.init_buffer(queue, 2, 40)
    pipe.init_buffer(plain, 100)
    results = body(pipe, queue, plain)
    for k in asc.static_range(len(results)):
        on_gm(out).set_value(k, results[k])


def results_of(body, count):
    out = np.zeros(count, np.int64)
    run[1](out, body)
    return out.tolist()


def test_buffers_are_rounded_to_blocks_and_share_one_memory():
    def body(pipe, queue, plain):
        first, second, whole = queue.alloc_tensor(asc.half), queue.alloc_tensor(asc.half), plain.get(asc.int32)
        part = plain.get_with_offset(4, 64, asc.uint8)
        whole.set_value(16, 0x0102)
        alias = asc.LocalTensor(asc.int16, VECOUT, 128 + 64, 16)
        places = [each.get_phy_addr() for each in (first, second, whole, part)]
        return [*places, second.get_size(), whole[8:].get_length(), part.get_value(1), alias.get_value(0)]

    assert results_of(body, 8) == [0, 64, 128, 192, 32, 96, 1, 0x0102]


def test_event_ids_and_a_reset():
    def body(pipe, queue, plain):
        event = asc.HardEvent.MTE2_V
        ids = [pipe.alloc_event_id(event), pipe.fetch_event_id(event), asc.get_tpipe_ptr().alloc_event_id(event)]
        pipe.release_event_id(ids[0], event)
        ids += [pipe.fetch_event_id(event), pipe.alloc_event_id(asc.HardEvent.V_S)]
        pipe.reset()
        pipe.init_buffer(plain, 192 * 1024)
        return [*ids, plain.get(asc.int8).get_phy_addr(), queue.has_idle_buffer(), queue.has_tensor_in_que()]

    assert results_of(body, 8) == [0, 1, 1, 0, 0, 0, 1, 0]


@asc.jit
def automatic(x, out, n):
    pipe, plain = asc.TPipe(), asc.TBuf(VECIN)
    pipe.init_buffer(plain, 4096)
    for i in range(2):
        fixed, sized, other = (
            asc.LocalTensorAuto(x.dtype, (8, 128)),
            asc.LocalTensorAuto(x.dtype, n),
            asc.LocalTensorAuto(x.dtype, (2, n // 2)),
        )
        asc.data_copy(fixed, on_gm(x), 1024)
        asc.duplicate(sized, i, n)
        asc.duplicate(other, 10, n)
        asc.duplicate(plain.get(x.dtype), 100, 1024)
        asc.add(fixed, fixed, sized, 1024)
        asc.add(fixed, fixed, other, 1024)
        asc.add(fixed, fixed, plain.get(x.dtype), 1024)
        asc.data_copy(on_gm(out), fixed, 1024)


def test_automatic_tensors_fill_the_memory_and_never_overlap(backend):
    x, out, most = np.arange(1024, dtype=np.int32), np.zeros(1024, np.int32), (192 - 8) * 1024 // 8
    automatic[1](x, out, most)
    same(out, x + 111)
    with fails("ub-overflow", "need 196672 bytes", at="(2, n // 2)"):
        automatic[1](x, out, most + 8)


def _in_place(pipe, *methods):
    queue, tensor = asc.TQue(VECIN, 0), asc.LocalTensor(asc.half)
    pipe.init_buffer(queue, 2, 32)
    for method in ("alloc_tensor", *methods):
        getattr(queue, method)(tensor=tensor)


def _freed_twice(pipe, queue, plain):
    tensor = queue.alloc_tensor(asc.half)
    queue.free_tensor(tensor)
    queue.free_tensor(tensor)


@pytest.mark.parametrize(
    ("body", "code", "text"),
    [
        (lambda p, q, b: q.deque(asc.half), "bad-operand", "deque on an empty queue"),
        (lambda p, q, b: [q.alloc_tensor(asc.half) for _ in "abc"], "bad-operand", "all 2 buffers"),
        (lambda p, q, b: [q.enque(q.alloc_tensor(asc.half)) for _ in "ab"], "bad-operand", "its depth is 1"),
        (lambda p, q, b: q.enque(b.get(asc.half)), "bad-operand", "not a buffer of this queue"),
        (lambda p, q, b: _in_place(p, "deque"), "bad-operand", "deque on an empty queue"),
        (lambda p, q, b: _in_place(p, "enque", "enque"), "bad-operand", "in the queue already"),
        (lambda p, q, b: _in_place(p, "enque", "alloc_tensor", "deque"), "bad-operand", "not in the queue"),
        (lambda p, q, b: q.deque(b.get(asc.half)), "compile", "depth 1 takes a dtype"),
        (lambda p, q, b: asc.TQue(VECIN, 0).alloc_tensor(asc.half), "compile", "depth 0 takes a tensor"),
        (_freed_twice, "bad-operand", "has been freed"),
        (lambda p, q, b: asc.TQue(VECIN, 1).alloc_tensor(asc.half), "bad-operand", "has no buffers"),
        (lambda p, q, b: p.init_buffer(q, 2, 96 * 1024), "ub-overflow", "need 196864 bytes"),
        (lambda p, q, b: p.init_buffer(q, 62, 32), "bad-operand", "at most 64 buffers, not 65"),
        (lambda p, q, b: b.get(asc.int32, 33), "out-of-bounds", "do not fit in a buffer of 128"),
        (lambda p, q, b: b.get_with_offset(1, 8, asc.half), "misaligned", "buf_offset"),
        (lambda p, q, b: b.get(asc.int32).get_value(32), "out-of-bounds", "element 32 is outside a tensor of 32"),
        (lambda p, q, b: asc.LocalTensor(asc.half, VECIN, 8, 8), "misaligned", "multiple of 32 bytes, not 8"),
        (lambda p, q, b: asc.LocalTensor(asc.half, VECIN, 32, 98304), "ub-overflow", "ends at byte 196640"),
        (lambda p, q, b: asc.LocalTensorAuto(asc.half, 98320), "ub-overflow", ""),
        (lambda p, q, b: asc.set_flag(asc.HardEvent.V_S, 8), "bad-operand", "an event id must be 0 to 7"),
        (lambda p, q, b: asc.TPipe(), "compile", "get_tpipe_ptr"),
        (lambda *_: asc.TQue(asc.TPosition.MAX), "compile", "not a position on the chip"),
        (lambda *_: asc.abs(*[asc.LocalTensor(asc.half, asc.TPosition.A1)] * 2, 16), "compile", "in UB, not in L1"),
    ],
)
def test_misuse(body, code, text):
    with fails(code, text):
        results_of(lambda *objects: (body(*objects), [])[1], 1)


@asc.jit
def through(x, position: asc.ConstExpr, size: asc.ConstExpr):
    pipe, other, buffer = asc.TPipe(), asc.TBuf(VECIN), asc.TBuf(position)
    pipe.init_buffer(other, 64)
    pipe.init_buffer(buffer, size)
    end = buffer.get(asc.uint8)[size - 32 :]
    asc.data_copy(end, on_gm(x), 32)
    asc.data_copy(on_gm(x + 32), end, 32)


@pytest.mark.parametrize(
    ("position", "chip", "room"),
    [
        (VECIN, "Ascend910B1", 192 * 1024 - 64),
        (VECIN, "Ascend910_9589", 248 * 1024 - 64),
        (asc.TPosition.B1, "Ascend910B1", 512 * 1024),
    ],
)
def test_each_memory_has_the_size_that_the_chip_gives_it(backend, position, chip, room):
    x = np.arange(64, dtype=np.uint8)
    with ascendcore.use(chip=chip, ignore=["device-differs"]):
        through[1](x, position, room)
        with fails("ub-overflow", "the unified buffer has" if position == VECIN else "L1 has 524288"):
            through[1](x, position, room + 32)
    same(x[32:], np.arange(32))
