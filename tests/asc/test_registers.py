"""The instructions that take an operand from a register: the scale of dequantisation, and cmp_mask."""

import asc
import numpy as np
import pytest

from on_chip import on_chip
from support import fails, same

DENSE, MODES = asc.BinaryRepeatParams, asc.SelMode
A, B = np.random.default_rng(0).normal(size=(2, 128)).astype(np.float32)
CHOSEN = np.arange(128) % 3 == 0
BITS = np.packbits(CHOSEN, bitorder="little")


@asc.jit
def set_one_of_two(n):
    if n > 0:
        asc.set_deq_scale(0.5)
    else:
        asc.set_deq_scale(4.0)


@pytest.mark.parametrize(("n", "factor"), [(1, 0.5), (0, 4)])
def test_a_cast_from_int32_scales_by_what_was_last_set(n, factor):
    def body(cast, dequantised, src, n):
        set_one_of_two(n)
        asc.cast(cast, src, asc.RoundMode.CAST_NONE, 64)
        asc.cast_deq(dequantised, src, 64, 1, asc.UnaryRepeatParams())

    x = (np.arange(-32, 32) ** 3 * 3).astype(np.int32)
    with np.errstate(over="ignore"):
        same(on_chip(body, *np.zeros((2, 64), np.float16), x, n)[:2], [(x * factor).astype(np.float16)] * 2)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_eight_bits_fill_the_first_half_of_each_block(dtype):
    def body(dst, src, count):
        asc.set_deq_scale(0.5, -3, dtype is np.int8)
        asc.cast_deq(dst, src, count)

    x, limits = np.arange(-72, 72, dtype=np.int16) * 5, np.iinfo(dtype)
    got = on_chip(body, np.full(288, 9, dtype), x, 144)[0].reshape(9, 2, 16)
    same(got[:, 0].ravel(), (np.rint(x / 2) - 3).clip(limits.min, limits.max))
    same(got[:, 1], np.full((9, 16), 9))


def test_a_scale_of_the_wrong_form_or_none():
    dst, src = np.zeros(32, np.int8), np.zeros(16, np.int16)
    with fails("bad-operand", "set_deq_scale(scale, offset, sign_mode)"):
        on_chip(lambda *tensors: (asc.set_deq_scale(1.0), asc.cast_deq(*tensors, 16)), dst, src)
    with fails("bad-operand", "sign_mode=True"):
        on_chip(lambda *tensors: (asc.set_deq_scale(1.0, 0, False), asc.cast_deq(*tensors, 16)), dst, src)
    with fails("bad-operand", "set_deq_scale(scale)"):
        on_chip(lambda *tensors: asc.cast_deq(*tensors, 8), np.zeros(8, np.float16), np.zeros(8, np.int32))


def test_the_register_holds_bits_their_address_or_a_scalar():
    def body(first, each, scalar, a, b, bits, address):
        asc.set_vector_mask(64, dtype=asc.float32, mode=asc.MaskMode.NORMAL)
        asc.set_cmp_mask(bits)
        asc.select(first, a, b, repeat_times=2, repeat_params=DENSE(), sel_mode=MODES.VSEL_CMPMASK_SPR)
        address.set_value(0, bits.get_phy_addr())
        asc.set_cmp_mask(address)
        asc.select(each, a, b, repeat_times=2, repeat_params=DENSE(), sel_mode=MODES.VSEL_TENSOR_TENSOR_MODE)
        asc.set_cmp_mask(b)
        asc.select(scalar, bits, a, 2, DENSE())

    got = on_chip(body, A * 0, A * 0, A * 0, A, B, BITS, np.zeros(4, np.int64))
    same(got[:3], [np.where(np.tile(CHOSEN[:64], 2), A, B), np.where(CHOSEN, A, B), np.where(CHOSEN, A, B[0])])


def test_a_select_takes_the_mask_that_its_comparison_left():
    def body(dst, a, b, length):
        asc.compare(a, b, asc.CMPMODE.GT, length, DENSE())
        asc.select(dst, a, b, repeat_times=1, repeat_params=DENSE(), sel_mode=MODES.VSEL_CMPMASK_SPR)

    same(on_chip(body, A * 0, A, B, 20)[0], np.where(np.arange(128) < 20, np.maximum(A, B), 0))


def test_an_ordinary_select_overwrites_the_register():
    def body(a, bits):
        asc.set_cmp_mask(bits)
        asc.select(a, bits, a, 0.0, MODES.VSEL_TENSOR_SCALAR_MODE, 64)
        asc.get_cmp_mask(bits)

    with fails("bad-operand", "cmp_mask"):
        on_chip(body, A, BITS)
