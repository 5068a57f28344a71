import asc
import numpy as np
import pytest

from on_chip import on_gm
from support import fails, same

X = np.arange(1, 4097, dtype=np.int16)


@asc.jit
def through(x, out, numbers, bring: asc.ConstExpr, send: asc.ConstExpr):
    local, given = asc.LocalTensor(x.dtype, asc.TPosition.VECIN, 0, 2048), on_gm(numbers)
    asc.duplicate(local, -1, 2048)
    bring(local, on_gm(x), given)
    send(on_gm(out), local, given)


def whole(dst, src, _):
    asc.data_copy(dst, src, 2048)


def copied(bring=whole, send=whole, numbers=(0,), x=X):
    out = np.zeros(2048, x.dtype)
    through[1](x, out, np.array(numbers, np.int32), bring, send)
    return out


def read(given, count):
    return [given.get_value(k) for k in range(count)]


def test_a_partial_block_is_dropped_with_a_warning(backend, capsys):
    same(copied(lambda d, s, _: asc.data_copy(d, s[3:], count=40))[:34], [*X[3:35], -1, -1])
    assert "warning[rounded-copy]: data_copy moves whole blocks of 16 int16, so it copies 32" in capsys.readouterr().err


def in_rows(dst, src, given):
    asc.data_copy(dst, src, asc.DataCopyParams(*read(given, 4)))


def padded(dst, src, given):
    *sizes, is_pad, left, right = read(given, 7)
    asc.data_copy_pad(
        dst, src, asc.DataCopyExtParams(*sizes), asc.DataCopyPadExtParams(dst.dtype, is_pad, left, right, 7)
    )


def exact(dst, src, given):
    asc.data_copy_pad(dst, src, asc.DataCopyParams(*read(given, 4)))


def test_rows_and_gaps_follow_their_formulas(backend):
    rng = np.random.default_rng(0)
    for _ in range(10):
        rows, blocks, src_gap, dst_gap = rng.integers(0, [10, 5, 4, 4]).tolist()
        expected = np.full((128, 16), -1)
        for row in range(rows):
            expected[row * (blocks + dst_gap) :][:blocks] = X.reshape(-1, 16)[row * (blocks + src_gap) :][:blocks]
        same(copied(in_rows, numbers=(rows, blocks, src_gap, dst_gap)), expected.ravel())

        length, (left, right) = int(rng.integers(1, 70)), (rng.integers(0, 17, 2) * rng.integers(0, 2)).tolist()
        width, expected = -(-(left + length + right) // 16) * 16, np.full(2048, -1)
        for row in range(rows):
            data, start = X[row * (length + src_gap) :][:length], row * (width + 16 * dst_gap)
            expected[start : start + width] = 7 if left or right else data[0]
            expected[start + left :][:length] = data
        same(copied(padded, numbers=(rows, 2 * length, 2 * src_gap, dst_gap, 1, left, right)), expected)

        expected = np.zeros(2048)
        for row in range(rows):
            expected[row * (length + dst_gap) :][:length] = X[row * 16 * (-(-length // 16) + src_gap) :][:length]
        same(copied(send=exact, numbers=(rows, 2 * length, src_gap, 2 * dst_gap)), expected)


@pytest.mark.parametrize(
    ("preset", "params"),
    [(None, (True, 0, 2, 0x3FC00000)), (1.5, (False, 0, 2, 0)), (0x3FC00000, (False, 0, 2, 0))],
)
def test_untyped_padding_is_bits(preset, params):
    def bring(dst, src, _):
        if preset:
            asc.set_pad_value(preset)
        asc.data_copy_pad(dst, src, asc.DataCopyParams(1, 12), asc.DataCopyPadParams(*params))

    same(copied(bring, x=X.astype(np.float32))[:9], [1, 2, 3, *[1.5] * 5, -1])


@asc.jit
def accumulate(out):
    local = asc.LocalTensor(asc.float32, asc.TPosition.VECOUT, 0, 8)
    asc.duplicate(local, asc.get_block_idx() + 1, 8)
    if asc.get_block_idx() < 5:
        asc.set_atomic_add(asc.float32)
    else:
        asc.set_atomic_max(asc.float32)
    asc.data_copy(on_gm(out)[asc.get_block_idx() // 5 * 8], local, 8)
    asc.set_atomic_none()
    asc.data_copy(on_gm(out)[16 + 8 * asc.get_block_idx()], local, 8)


def test_a_mode_that_is_chosen_at_run_time(backend):
    out = np.full(16 + 64, 0.5, np.float32)
    accumulate[8](out)
    same(out[::8], [15.5, 8, *range(1, 9)])


def _in_wrong_type(dst, src, _):
    asc.set_atomic_add(asc.float32)
    asc.data_copy(dst, src, 16)


@pytest.mark.parametrize(
    ("sides", "code", "text"),
    [
        ({"bring": lambda d, s, _: asc.data_copy(d[8:], s, 16)}, "misaligned", "dst starts 16 bytes"),
        ({"bring": lambda d, s, _: asc.data_copy(d, s, 2064)}, "out-of-bounds", "whose tensor has 2048"),
        ({"bring": lambda d, s, _: asc.data_copy(d, s[4090:], 16)}, "out-of-bounds", "load from 'x' at offset 4096"),
        ({"bring": in_rows, "numbers": (4096, 0, 0, 0)}, "bad-operand", "block_count must be 0 to 4095"),
        ({"bring": padded, "numbers": (1, 3, 0, 0, 0, 0, 0)}, "misaligned", "block_len counts bytes"),
        ({"bring": padded, "numbers": (1, 2, 0, 0, 1, 17, 0)}, "bad-operand", "left_padding must be 0 to 16"),
        ({"bring": lambda d, s, _: asc.data_copy(s, s, 16)}, "compile", "from global memory to global memory"),
        ({"bring": lambda d, s, n: asc.data_copy(d, n, 16)}, "compile", "one dtype"),
        ({"send": _in_wrong_type}, "bad-operand", "set for float32, and this copies int16"),
    ],
)
def test_bad_operands(sides, code, text):
    with fails(code, text):
        copied(**sides)
