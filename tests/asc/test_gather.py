import asc
import numpy as np
import pytest

import ascendcore
from on_chip import active, on_chip, place
from support import fails, same


def counted(dst, src, offsets, base, count):
    asc.gather(dst, src, offsets, base, count)


def masked(dst, src, offsets, base, low, high, repeats, stride):
    asc.gather(
        dst, src, src_offset=offsets, src_base=base, mask=[low, high], repeat_times=repeats, dst_rep_stride=stride
    )


@pytest.mark.parametrize("dtype", [np.float16, np.uint32])
def test_gather_follows_its_formula(backend, dtype):
    size, rng = np.dtype(dtype).itemsize, np.random.default_rng(1)
    src, width = np.arange(1, 1001).astype(dtype), 256 // size
    for _ in range(6):
        picks, base, count = rng.integers(0, 900, 2500), int(rng.integers(0, 100)), int(rng.integers(0, 2500))
        tensors = np.zeros(4096, dtype), src, (picks * size).astype(np.uint32)
        got = on_chip(counted, *tensors, base * size, count)[0]
        same(got, np.pad(src[base + picks[:count]], (0, 4096 - count)))

        low, high = map(int, rng.integers(1, 2**64, 2, np.uint64))
        repeats, stride, expected = int(rng.integers(0, 19)), int(rng.integers(8, 12)), np.zeros(4096, dtype)
        for r in range(repeats):
            for lane in active(low, high, width):
                expected[r * stride * 32 // size + lane] = src[base + picks[r * width + lane]]
        same(on_chip(masked, *tensors, base * size, low, high, repeats, stride)[0], expected)


def test_the_offsets_move_on_by_a_whole_repeat_whatever_the_mask():
    x = np.arange(256, dtype=np.float32)
    got, *_ = on_chip(lambda *t: asc.gather(*t, 0, 3, 2, 8), x * 0, x, 4 * np.arange(255, -1, -1, dtype=np.uint32))
    assert {k: got[k] for k in np.flatnonzero(got)} == {0: 255, 1: 254, 2: 253, 64: 191, 65: 190, 66: 189}


def test_gatherb_and_brcb_move_blocks(backend):
    def body(gathered, filled, src, offsets):
        asc.gatherb(gathered, src, offsets, 2, asc.GatherRepeatParams(2, 16))
        asc.brcb(filled, src, 2, asc.BrcbRepeatParams())

    x, order = np.arange(256, dtype=np.uint16), np.random.default_rng(2).permutation(16)
    gathered, filled, *_ = on_chip(body, np.zeros(512, np.uint16), x * 0, x, (32 * order).astype(np.uint32))
    same(gathered.reshape(16, 2, 16), np.stack([x.reshape(16, 16)[order], np.zeros((16, 16))], 1))
    same(filled, x[:16].repeat(16))


def scattered(dst, src, offsets):
    asc.scatter(dst, src, offsets, 8, 100)
    asc.scatter(dst[128:], src, offsets, 0, mask=2, repeat_times=2, src_rep_stride=1)


def test_scatter_and_the_chips_that_lack_it(backend, capsys):
    x, order = np.arange(1, 129, dtype=np.float32), np.random.default_rng(3).permutation(100)
    arguments, expected = (np.zeros(256, np.float32), x, (4 * order).astype(np.uint32)), np.zeros(256)
    expected[2 + order], expected[128 + order[[0, 1, 64, 65]]] = x[:100], x[[0, 1, 8, 9]]
    same(on_chip(scattered, *arguments)[0], expected)
    assert not capsys.readouterr().err
    with ascendcore.use(chip="Ascend910B1"):
        on_chip(scattered, *arguments)
    assert "warning[device-differs]: Ascend910B1 has no scatter" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("body", "offset", "code", "text"),
    [
        (lambda d, s, o: asc.gather(d, s, o, 0, 8), 6, "misaligned", "the offset 6 is not a multiple of 4"),
        (lambda d, s, o: asc.gather(d, s, o, 2, 8), 0, "misaligned", "the base 2"),
        (lambda d, s, o: asc.gather(d, s[1:], o, 0, 8), 0, "misaligned", "src starts 4 bytes"),
        (lambda d, s, o: asc.gather(d, s, o, 0, 8), 196608, "out-of-bounds", "of the unified buffer"),
        (lambda d, s, o: asc.gather(d, s, o, 256, 8), 0, "out-of-bounds", "the base 256 is outside src"),
        (lambda d, s, o: asc.gather(s[8:], s, o, 4, 8), 32, "bad-operand", "this reads dst[1]"),
        (lambda d, s, o: asc.gather(s[8:], s, o, 0, 8, 1, 0), 60, "bad-operand", "this reads dst[7]"),
        (lambda d, s, o: asc.gather(d, d, o, 0, 8), 0, "bad-operand", "must not share memory"),
        (lambda d, s, o: asc.gather(d, s, o, 0, 256 * 64), 0, "bad-operand", "the count must be 0 to 16383"),
        (lambda d, s, o: asc.gather(d, s, o, 0, 512, 1, 8), 0, "bad-operand", "not 512"),
        (lambda d, s, o: asc.gather(d, s, o.reinterpret_cast(asc.int32), 0, 8), 0, "compile", "must hold uint32"),
        (lambda d, s, o: asc.gatherb(d, s, o, 1, asc.GatherRepeatParams()), 16, "misaligned", "multiple of 32"),
    ],
)
def test_bad_operands(body, offset, code, text):
    with fails(code, text):
        on_chip(body, *np.zeros((2, 64), np.uint32), np.full(64, offset, np.uint32))


def test_dst_and_src_may_be_parts_of_one_tensor(backend):
    x, offsets = np.arange(24, dtype=np.float32), np.array([28, 64] * 4, np.uint32)
    got, _ = on_chip(lambda t, o: asc.gather(t[8:], t, o, 0, 8), x, offsets)
    same(got, [*x[:8], *[7, 16] * 4, *x[16:]])


@pytest.mark.parametrize("pattern", range(1, 8))
def test_gather_mask_patterns_in_place(pattern):
    def body(x, count):
        count.set_value(0, asc.gather_mask(x, x, pattern, False, 0, asc.GatherMaskParams(1, 2, 8, 0)))

    x = np.arange(256, dtype=np.float16)
    got, (count,) = on_chip(body, x, np.zeros(1, np.int32))
    same(got[:count], [x[::2], x[1::2], x[::4], x[1::4], x[2::4], x[3::4], x][pattern - 1])


def test_gather_mask_with_run_time_sizes(backend):
    def body(dst, count, src, bits, *sizes):
        params = asc.GatherMaskParams(*sizes[1:])
        count.set_value(0, asc.gather_mask(dst, src, src1_pattern=bits, reduce_mode=True, mask=sizes[0], params=params))

    x, keeps = np.arange(4096, dtype=np.int32), np.random.default_rng(0).random(4096) < 0.4
    bits = np.packbits(keeps, bitorder="little").view(np.uint32)
    expected = [place(r, k, 2, 30, np.int32) for r in range(5) for k in range(300) if keeps[512 * r + k]]
    got, (count,), *_ = on_chip(body, x * 0, np.zeros(1, np.int32), x, bits, 300, 2, 5, 30, 2)
    same(got[: count + 1], [*expected, 0])
    with fails("out-of-bounds", "of dst"):
        on_chip(body, x[:64], np.zeros(1, np.int32), x, bits, 300, 2, 5, 30, 2)
