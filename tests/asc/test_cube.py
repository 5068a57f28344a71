"""The cube's own instructions. Layouts are held against reshapes and transposes in NumPy."""

import asc
import numpy as np
import pytest
from asc.runtime.config import KernelType

import ascendcore
from on_chip import on_gm
from support import fails, same

AT, EVENT, MODES = asc.TPosition, asc.HardEvent, asc.QuantModes
RANDOM = np.random.default_rng(0)


@asc.jit(kernel_type=KernelType.AIC_ONLY)
def on_cube(a, b, c, n, body: asc.ConstExpr):
    body(on_gm(a), on_gm(b), on_gm(c), n)


def run(body, a, b, c, n=0):
    on_cube[1](a, b, c, n, body)
    return c


def whole(shape, dtype=np.float16):
    return RANDOM.integers(-4, 5, shape).astype(dtype)


def up(number, unit):
    return (number + unit - 1) // unit * unit


def wait(event):
    asc.set_flag(event)
    asc.wait_flag(event)


def sizes(m, n, k, *, from_bias=False, fresh=True):
    return asc.MmadParams(m, n, k, unit_flag=0, cmatrix_source=from_bias, cmatrix_init_val=fresh)


def in_l1(tensor, rows, columns, address=0, unit=16):
    near = asc.LocalTensor(tensor.dtype, AT.A1, address)
    asc.data_copy(near, tensor, asc.Nd2NzParams(1, rows, columns, 0, columns, up(rows, unit), 1, 0))
    return near


def in_l0(a, b, m, n, k):
    """B is given transposed, so both go by plain fractals."""
    block = 32 // a.dtype.sizeof()
    a1, b1 = in_l1(a, m, k), in_l1(b, n, k, 2**17)
    a2, b2, depth = asc.LocalTensor(a.dtype, AT.A2), asc.LocalTensor(a.dtype, AT.B2), up(k, block) // block
    wait(EVENT.MTE2_MTE1)
    for row in range(up(m, 16) // 16):
        asc.load_data(a2[row * depth * 16 * block :], a1, asc.LoadData2DParams(row, depth, up(m, 16) // 16))
    asc.load_data(b2, b1, asc.LoadData2DParams(0, depth * (up(n, 16) // 16), 1))
    wait(EVENT.MTE1_M)
    return asc.LocalTensor(asc.int32 if a.dtype == asc.int8 else asc.float32, AT.CO1), a2, b2


def product(a, b, m, n, k):
    operands = in_l0(a, b, m, n, k)
    asc.mmad(*operands, sizes(m, n, k))
    wait(EVENT.M_FIX)
    return operands[0]


def rows_of(m, n, **options):
    return asc.FixpipeParamsV220(n, m, up(m, 16), n, **options)


@pytest.mark.parametrize(("dtype", "total"), [(np.float16, np.float32), (np.float32, np.float32), (np.int8, np.int32)])
def test_a_product_with_tails_is_clean(dtype, total):
    def body(a, b, c, k):
        asc.fixpipe(c, product(a, b, 30, 40, k), rows_of(30, 40))

    a, b = whole((30, 70), dtype), whole((40, 70), dtype)
    with ascendcore.use("check"):
        same(run(body, a, b, np.zeros((30, 40), total), 70), a.astype(total) @ b.T.astype(total))


def test_a_missing_event_between_the_cube_s_pipes():
    def body(a, b, c, _):
        operands = in_l0(a, b, 16, 16, 16)
        asc.mmad(*operands, sizes(16, 16, 16))
        asc.fixpipe(c, operands[0], rows_of(16, 16))

    with ascendcore.use("check"), fails("unpaired-event", "HardEvent.M_FIX"):
        run(body, whole(256), whole(256), np.zeros(256, np.float32))


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
def test_squares_turn_a_row_major_b_into_the_order_of_l0b(dtype):
    """Of 32 bits, the two fractals of a square lie side by side, so each 16 rows go to L1 as a matrix of their own."""
    side, block = max(16, 32 // dtype().itemsize), 32 // dtype().itemsize

    def body(a, b, c, _):
        total, a2, b2 = in_l0(a, b, 16, 64, 64)
        b1 = asc.LocalTensor(b.dtype, AT.B1, 2**18)
        asc.data_copy(b1, b, asc.Nd2NzParams(64 // side, side, 64, side * 64, 64, side, 1, side * 64))
        for row in range(64 // side):
            gaps = (0, 3) if block == 8 else (side // 16 - 1, 0)
            params = asc.LoadData2dTransposeParams(row * (64 // side), 64 // side, 1, *gaps)
            asc.load_data_with_transpose(b2[row * side * 64 :], b1, params)
        asc.mmad(total, a2, b2, sizes(16, 64, 64))
        asc.fixpipe(c, total, rows_of(16, 64))

    a, b, total = whole((16, 64), dtype), whole((64, 64), dtype), np.int32 if dtype is np.int8 else np.float32
    same(run(body, a, b, np.zeros((16, 64), total)), a.astype(total) @ b.astype(total))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_both_factors_transposed_on_the_way_as_images(dtype):
    def body(a, b, c, _):
        a2, b2, total = (asc.LocalTensor(*each) for each in ((a.dtype, AT.A2), (a.dtype, AT.B2), (asc.float32, AT.CO1)))
        for far, near, width, address in ((a, a2, 32, 0), (b, b2, 64, 2**17)):
            shape = {"l1_w": 48, "channel_size": width, "k_extension": width, "m_extension": 48}
            asc.load_data(near, in_l1(far, 48, width, address), asc.LoadData3DParamsV2(en_transpose=True, **shape))
        asc.mmad(total, a2, b2, sizes(32, 64, 48))
        asc.fixpipe(c, total, rows_of(32, 64))

    a, b = whole((48, 32), dtype), whole((48, 64), dtype)
    same(run(body, a, b, np.zeros((32, 64), np.float32)), a.T @ b)


def test_a_convolution():
    def body(image, weights, c, _):
        total, a2, b2 = in_l0(weights, weights, 16, 16, 288)
        near = asc.LocalTensor(asc.half, AT.A1, 2**18)
        asc.data_copy(near, image, asc.Nd2NzParams(1, 42, 32, 0, 32, 42, 1, 0))
        asc.load_data(
            a2, near, asc.LoadData3DParamsV2((1, 1, 2, 1), 6, 7, 32, 288, 20, 0, 0, 2, 1, 3, 3, 1, 2, pad_value=3)
        )
        asc.mmad(total, a2, b2, sizes(20, 16, 288))
        asc.fixpipe(c, total, rows_of(20, 16))

    image, weights = whole((6, 7, 32)), whole((16, 2, 3, 3, 16))
    padded = np.pad(image, ((2, 1), (1, 1), (0, 0)), constant_values=3).reshape(9, 9, 2, 16).astype(float)
    patches = np.lib.stride_tricks.sliding_window_view(padded, (5, 3), (0, 1))[:, ::2, :, :, ::2]
    expected = np.einsum("yxpcij,npijc->yxn", patches, weights)
    same(run(body, image, weights, np.zeros((5, 4, 16), np.float32)), expected)


def test_one_row_is_a_plain_vector_and_a_sum_starts_from_a_bias_or_itself():
    def body(a, b, c, _):
        total, a2, b2 = in_l0(b, b, 32, 32, 256)
        bias, near = asc.LocalTensor(asc.float32, AT.C2), asc.LocalTensor(asc.half, AT.C1, 2**18)
        asc.data_copy(near, a, 256)
        asc.data_copy(bias, near, asc.DataCopyParams(1, 1))
        asc.load_data(a2, a, asc.LoadData2DParams())
        asc.mmad(total, a2, b2, bias, sizes(1, 32, 256, fresh=False))
        asc.mmad(total, a2, b2, sizes(1, 32, 256, fresh=False))
        asc.fixpipe(c, total, rows_of(1, 32))

    a, b = whole(256), whole((32, 256))
    same(run(body, a, b, np.zeros(32, np.float32)), 2 * (b @ a) + a[:32])


def test_hf32_drops_the_low_bits():
    def body(a, b, c, is_on):
        asc.set_hf32_mode(is_on)
        asc.fixpipe(c, product(a, b, 16, 16, 16), rows_of(16, 16))

    a, b = np.full((16, 16), 1 + 2**-13, np.float32), np.eye(16, dtype=np.float32)
    assert [run(body, a, b, a * 0, is_on)[0, 0] for is_on in (0, 1)] == [1 + 2**-13, 1]


def scale(factor, offset=0):
    return int(np.float32(factor).view(np.uint32)) | offset << 37 | 1 << 46


@pytest.mark.parametrize(
    ("dtype", "options", "width", "convert"),
    [
        (np.float32, {}, 16, lambda x: x),
        (np.float32, {"is_channel_split": True}, 8, lambda x: x),
        (np.float16, {"quant_pre": MODES.F322F16, "relu_en": True}, 16, lambda x: x.clip(0)),
        (
            np.int8,
            {"quant_pre": MODES.QF322B8_PRE, "deq_scalar": scale(4, 3)},
            32,
            lambda x: (4 * x + 3).clip(-128, 127),
        ),
    ],
)
def test_the_order_nz_on_the_way_out(dtype, options, width, convert):
    def body(a, b, c, _):
        params = asc.FixpipeParamsV220(48, 20, 32, 20 * width * dtype().itemsize // 32, **options)
        asc.fixpipe(c, product(a, b, 20, 48, 32), params, asc.FixpipeConfig.cfg_nz)

    a, b = whole((20, 32)), whole((48, 32))
    strips = [convert(a @ b.T)[:, left : left + width].ravel() for left in range(0, 48, width)]
    same(run(body, a, b, np.zeros(20 * 48, dtype)), np.concatenate(strips))


def test_scales_for_each_column_a_register_and_an_atomic_sum():
    def body(a, words, c, _):
        total, scales = product(a, a, 16, 16, 32), asc.LocalTensor(asc.uint64, AT.C1, 2**18)
        asc.data_copy(scales, words, 16)
        asc.fixpipe(c, total, scales, rows_of(16, 16, quant_pre=MODES.VDEQF16))
        asc.set_fix_pipe_pre_quant_flag(scale(0.5))
        asc.set_atomic_add(asc.half)
        asc.data_copy(c, total, asc.DataCopyCO12DstParams(16, 16, 16, 16, MODES.DEQF16))

    a, factors = whole((16, 32), np.int8), np.arange(16) % 3
    got = run(body, a, np.array([*map(scale, factors)], np.uint64), np.zeros((16, 16), np.float16))
    same(got, a.astype(int) @ a.T * (factors + 0.5))


def test_fractals_read_downward_and_a_fill():
    def body(a, _, c, __):
        near = asc.LocalTensor(asc.half, AT.A1)
        asc.init_const_value(near, asc.InitConstValueParams(1, 48, 0, np.float16(7)))
        asc.load_data(near, a, asc.LoadData2DParams(2, 2, 2, dst_gap=1, addr_mode=1))
        asc.data_copy(c, near, 768)

    a = whole((3, 256))
    same(run(body, a, a, a * 0), [a[2], np.full(256, 7), a[0]])


def test_pyasc_drops_sizes_that_come_alone():
    with ascendcore.use("check"), fails("device-differs", "drops m, n and k"):
        run(lambda *_: asc.MmadParams(16, 16, 16), *[whole(8)] * 3)


def tensor(position, dtype=asc.half, address=0, size=0):
    return asc.LocalTensor(dtype, position, address, size)


FLOATS = AT.CO1, asc.float32


@pytest.mark.parametrize(
    ("body", "code", "text"),
    [
        (
            lambda _: asc.mmad(tensor(*FLOATS), tensor(AT.A1), tensor(AT.B2), sizes(1, 1, 1)),
            "compile",
            "L0A, not in L1",
        ),
        (lambda _: asc.mmad(tensor(AT.CO1), tensor(AT.A2), tensor(AT.B2), sizes(1, 1, 1)), "compile", "hold float32"),
        (
            lambda _: asc.mmad(tensor(*FLOATS), tensor(AT.A2, size=256), tensor(AT.B2), sizes(16, 16, 17)),
            "out-of-bounds",
            "of fm",
        ),
        (lambda gm: asc.load_data(tensor(AT.A2, address=32), gm, asc.LoadData2DParams()), "misaligned", "of 512"),
        (lambda gm: asc.load_data(tensor(AT.A2), gm, asc.LoadData2DParams(0, 256)), "bad-operand", "repeat_times"),
        (
            lambda gm: asc.load_data(tensor(AT.A2), gm, asc.LoadData2DParams(if_transpose=True)),
            "bad-operand",
            "if_transpose",
        ),
        (lambda gm: asc.fixpipe(gm, tensor(*FLOATS), rows_of(1, 16)), "compile", "must be F322F16, not NoQuant"),
        (
            lambda gm: asc.data_copy(
                gm, tensor(AT.CO1, asc.int32), asc.DataCopyCO12DstParams(16, 1, 1, 1, MODES.DEQF16)
            ),
            "bad-operand",
            "set_fix_pipe_pre_quant_flag",
        ),
        (
            lambda gm: asc.fixpipe(gm, tensor(*FLOATS), rows_of(1, 16, quant_pre=MODES.F322F16, unit_flag=3)),
            "unsupported",
            "unit_flag",
        ),
    ],
)
def test_mistakes(body, code, text):
    with fails(code, text):
        run(lambda gm, *_: body(gm), *[whole(256)] * 3)
