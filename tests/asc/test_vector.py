import asc
import numpy as np
import pytest

from ascendcore.ops.instructions import VECTOR
from on_chip import active, on_chip, place
from support import fails, same

SCALAR = 3
FORMULAS = {
    "abs": np.abs,
    "exp": np.exp,
    "ln": np.log,
    "sqrt": np.sqrt,
    "rsqrt": lambda a: a**-0.5,
    "reciprocal": lambda a: 1 / a,
    "relu": lambda a: np.maximum(a, 0),
    "bitwise_not": np.invert,
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "adds": np.add,
    "muls": np.multiply,
    "maxs": np.maximum,
    "mins": np.minimum,
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
    "add_relu": lambda a, b: np.maximum(a + b, 0),
    "sub_relu": lambda a, b: np.maximum(a - b, 0),
    "add_relu_cast": lambda a, b: np.maximum(a + b, 0),
    "sub_relu_cast": lambda a, b: np.maximum(a - b, 0),
    "mul_cast": np.multiply,
    "mul_add_dst": lambda a, b, d: a * b + d,
    "fused_mul_add": lambda a, b, d: a * d + b,
    "fused_mul_add_relu": lambda a, b, d: np.maximum(a * d + b, 0),
    "axpy": lambda a, s, d: a * s + d,
    "leaky_relu": lambda a, s: np.where(a > 0, a, a * s),
    "shift_left": lambda a, s: a << s,
    "shift_right": lambda a, s: a >> s,
    "duplicate": lambda s: s,
}


def test_every_row_has_a_formula():
    assert {*FORMULAS, "copy", "cast"} == set(VECTOR)


@pytest.mark.parametrize("fn", FORMULAS)
def test_each_row_in_each_of_its_types(fn):
    row, rng, count = VECTOR[fn], np.random.default_rng(0), 150
    for target, source in ((a.numpy, b.numpy) for a, b in row.types):
        low = 1 if source.kind == "u" or fn in ("ln", "sqrt", "rsqrt", "reciprocal", "div") else -9
        dst, *sources = (rng.integers(low, 10, 160).astype(each) for each in (target, *[source] * row.sources))
        scalars = [SCALAR] * ("s" in row.operands)
        got = on_chip(lambda *tensors, s=scalars: getattr(asc, fn)(*tensors, *s, count), dst, *sources)[0]
        wide = np.float64 if source.kind == "f" else np.int64
        inputs = [*(each.astype(wide) for each in sources), *scalars, *[dst.astype(wide)] * ("d" in row.operands)]
        expected = np.broadcast_to(FORMULAS[fn](*inputs), 160)
        if target.kind != "f" and source.kind == "f":
            expected = expected.clip(np.iinfo(target).min, np.iinfo(target).max)
        np.testing.assert_allclose(got[:count], expected[:count].astype(target), rtol=1e-3 if target.kind == "f" else 0)
        same(got[count:], dst[count:])


def by_length(dst, a, b, length, repeats, *strides):
    asc.sub(dst, a, b, length, repeats, asc.BinaryRepeatParams(*strides))


def by_bits(dst, a, b, low, high, repeats, *strides):
    asc.sub(dst, a, b, mask=[low, high], repeat_times=repeats, repeat_params=asc.BinaryRepeatParams(*strides))


def by_counter(dst, a, b, count, *strides):
    asc.set_mask_count()
    asc.set_vector_mask(count, dtype=dst.dtype, mode=asc.MaskMode.COUNTER)
    asc.sub(dst, a, b, 0, 1, asc.BinaryRepeatParams(*strides), is_set_mask=False)
    asc.set_mask_norm()


@pytest.mark.parametrize(("body", "dtype"), [(by_length, np.int16), (by_bits, np.float16), (by_counter, np.int32)])
def test_masks_repeats_and_strides_follow_the_formula(backend, body, dtype):
    rng, width = np.random.default_rng(1), 256 // np.dtype(dtype).itemsize
    for _ in range(12):
        dst, a, b = rng.integers(-99, 99, (3, 8192)).astype(dtype)
        repeats, length = int(rng.integers(0, 20)), int(rng.integers(1, width + 1))
        low, high = map(int, rng.integers(1, 2**64, 2, np.uint64))
        blocks = [int(rng.integers(1, 3)), *rng.integers(0, 3, 2).tolist()]
        steps = [8 * blocks[0] + int(rng.integers(0, 3)), *rng.integers(0, 20, 2).tolist()]
        lanes, arguments = {
            by_length: ([(r, k) for r in range(repeats) for k in range(length)], (length, repeats)),
            by_bits: ([(r, k) for r in range(repeats) for k in active(low, high, width)], (low, high, repeats)),
            by_counter: ([divmod(k, width) for k in range(repeats * length)], (repeats * length,)),
        }[body]
        expected = dst.copy()
        for lane in lanes:
            to, first, second = (place(*lane, *strides, dtype) for strides in zip(blocks, steps, strict=True))
            expected[to] = a[first] - b[second]
        same(on_chip(body, dst, a, b, *arguments, *blocks, *steps)[0], expected)


def test_a_count_that_is_known_only_at_run_time(backend):
    def body(dst, src, count):
        asc.muls(dst, src, 2, count)

    x = np.arange(5000, dtype=np.float32)
    for count in (0, 1, 64, 1025, 5000):
        same(on_chip(body, x * 0, x, count)[0], np.where(x < count, 2 * x, 0))


def test_repeats_with_a_stride_of_zero_add_up_in_order(backend):
    rows = np.arange(5 * 64, dtype=np.float32)
    params = (1, 1, 1, 0, 8, 0)
    total, _ = on_chip(lambda d, s: asc.add(d, s, d, 64, 5, asc.BinaryRepeatParams(*params)), rows[:64] * 0, rows)
    same(total, rows.reshape(5, 64).sum(0))


def test_an_instruction_leaves_its_mask_for_the_next():
    def body(a, b, c):
        asc.set_vector_mask(0, 0b110, dtype=asc.float32, mode=asc.MaskMode.NORMAL)
        asc.duplicate(a, 1, 0, 1, 1, 8, is_set_mask=False)
        asc.duplicate(b, 2, 5, 1, 1, 8)
        asc.duplicate(c, 3, 0, 1, 1, 8, is_set_mask=False)

    a, b, c = on_chip(body, *np.zeros((3, 64), np.float32))
    assert [np.flatnonzero(each).tolist() for each in (a, b, c)] == [[1, 2], [0, 1, 2, 3, 4], [0, 1, 2, 3, 4]]


def test_copy_with_strides():
    x = np.arange(256, dtype=np.int32)
    got, _ = on_chip(lambda d, s: asc.copy(d, s, 64, 2, asc.CopyRepeatParams(1, 2, 8, 16)), x[:128] * 0, x)
    same(got, x.reshape(16, 2, 8)[:, 0].ravel())


ROUNDINGS = {
    "RINT": np.rint,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "TRUNC": np.trunc,
    "ROUND": lambda x: np.copysign(np.floor(abs(x) + 0.5), x),
}


@pytest.mark.parametrize("mode", ROUNDINGS)
def test_casts_round_as_they_are_told_and_saturate(mode):
    def body(whole, half, x):
        asc.cast(whole, x, asc.RoundMode[f"CAST_{mode}"], 256)
        asc.cast(half, x, asc.RoundMode[f"CAST_{mode}"], 256)

    x = np.concatenate([np.arange(-32, 32) / 4, np.arange(2048, 2111, 0.5), -np.arange(2048, 2080, 0.5), [4e4, -4e4]])
    whole, half, _ = on_chip(body, np.zeros(256, np.int16), np.zeros(256, np.float16), x.astype(np.float32))
    same(whole, ROUNDINGS[mode](x).clip(-32768, 32767))
    same(half, np.where(abs(x) < 2048, x, ROUNDINGS[mode](x / 2) * 2))


def test_a_cast_has_the_lanes_of_its_wider_type(backend):
    x = np.arange(128, dtype=np.float16)
    params = (1, 1, 8, 4)
    got, _ = on_chip(lambda d, s: asc.cast(d, s, 0, 40, 2, asc.UnaryRepeatParams(*params)), np.zeros(128, "f4"), x)
    same(got, np.where(x % 64 < 40, x, 0))


def test_compare_and_select(backend):
    def body(picked, clipped, bits, a, b):
        asc.compare(bits, a, b, asc.CMPMODE.LT, 128)
        asc.select(picked, bits, a, b, asc.SelMode.VSEL_TENSOR_TENSOR_MODE, 100)
        asc.compare_scalar(bits, a, 0.5, asc.CMPMODE.GE, 64, 2, asc.UnaryRepeatParams())
        asc.select(clipped, bits, a, -1.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 64, 2, asc.BinaryRepeatParams())

    a, b = np.random.default_rng(2).random((2, 128), np.float32)
    picked, clipped, bits, *_ = on_chip(body, a * 0, a * 0, np.zeros(32, np.uint8), a, b)
    same(picked, np.where(np.arange(128) < 100, np.minimum(a, b), 0))
    same(clipped, np.where(a >= 0.5, a, -1))
    same(bits[:16], np.packbits(a >= 0.5, bitorder="little"))


UNARY = asc.UnaryRepeatParams


@pytest.mark.parametrize(
    ("body", "code", "text"),
    [
        (lambda d, s: asc.abs(d[1:], s, 8), "misaligned", "dst starts 4 bytes into its tensor"),
        (lambda d, s: asc.abs(d, s[8:], 128), "out-of-bounds", "elements 8 to 135 of src, whose tensor has 128"),
        (lambda d, s: asc.abs(d, s, -1), "bad-operand", "the count must be 0 to"),
        (lambda d, s: asc.abs(d, s, 65, 1, UNARY()), "bad-operand", "must be 1 to 64, not 65"),
        (lambda d, s: asc.abs(d, s, 0, 1, UNARY()), "bad-operand", "must be 1 to 64, not 0"),
        (lambda d, s: asc.abs(d, s, [0, 1], 1, UNARY()), "bad-operand", "none of its 64 bits"),
        (lambda d, s: asc.abs(d, s, 1, 256, UNARY(1, 1, 0, 0)), "bad-operand", "repeats must be 0 to 255, not 256"),
        (lambda d, s: asc.abs(d, s, 8, 1, UNARY(0)), "bad-operand", "the block stride of dst"),
        (lambda d, s: asc.abs(d, s, 8, 1, UNARY(), False), "unsupported", "set_vector_mask"),
        (lambda d, s: asc.abs(d, s, 8, 1), "compile", "fit no form of abs"),
        (lambda d, s: asc.abs(d, s, 8.5), "compile", "expected an integer"),
        (lambda d, s: asc.add(d, s, s, 8, 1, UNARY()), "compile", "must be a BinaryRepeatParams"),
        (lambda d, s: asc.bitwise_not(d, s, 8), "compile", "takes int16, uint16, not float32"),
        (lambda d, s: asc.cast(d.reinterpret_cast(asc.int32), s, 0, 8), "compile", "not CAST_NONE"),
    ],
)
def test_bad_operands(body, code, text):
    with fails(code, text):
        on_chip(body, *np.zeros((2, 128), np.float32))


def test_with_a_counter_copy_still_repeats(backend):
    def body(dst, src, length, repeats):
        asc.set_mask_count()
        asc.copy(dst, src, length, repeats, asc.CopyRepeatParams(1, 2, 11, 1))

    src, expected = np.arange(1, 201, dtype=np.int32), np.zeros(256, np.int32)
    for repeat in range(3):
        for lane in range(80):
            expected[place(repeat, lane, 1, 11, np.int32)] = src[place(repeat, lane, 2, 1, np.int32)]
    same(on_chip(body, expected * 0, src, 80, 3)[0], expected)
