import math

import numpy as np
import pypto
import pytest

from support import bfloat16, fails, same

D, FP32, INT32 = pypto.DYNAMIC, pypto.DT_FP32, pypto.DT_INT32
RANDOM = np.random.default_rng(0)
X, Y = (RANDOM.standard_normal((5, 7), np.float32) for _ in range(2))
PLACES = RANDOM.integers(0, 5, (3, 7))


@pypto.frontend.jit
def apply(out: pypto.Tensor(), a: pypto.Tensor(), b: pypto.Tensor(), fn):
    out[:] = fn(a, b)


def agrees(fn, expected, a=X, b=Y, tolerance=2e-6):
    out = np.zeros(expected.shape, expected.dtype)
    apply(out, a, b, fn)
    np.testing.assert_allclose(out.astype(float), expected.astype(float), rtol=tolerance, atol=tolerance)


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def scattered(values, add):
    result = X.copy()
    for (i, j), row in np.ndenumerate(PLACES):
        result[row, j] = values[i, j] + add * result[row, j]
    return result


FORMULAS = {
    "operators": (
        lambda a, b: (2 - a) * b / 3 + -a // 0.5 + 1 / (b**2 + 1),
        (2 - X) * Y / 3 + -X // 0.5 + 1 / (Y**2 + 1),
    ),
    "remainder": (lambda a, b: a % b + pypto.fmod(a, b), X % Y + np.fmod(X, Y)),
    "round": (lambda a, b: pypto.round(a * 100, -1) + b.round(1), np.round(X * 100, -1) + np.round(Y, 1)),
    "clip": (lambda a, b: pypto.clip(a, -0.5, b[0:1]), np.minimum(np.maximum(X, -0.5), Y[:1])),
    "where": (lambda a, b: pypto.where(a > b, a.relu(), 2.0), np.where(X > Y, np.maximum(X, 0), 2)),
    "sigmoid": (lambda a, b: a.sigmoid(), 1 / (1 + np.exp(-X))),
    "softmax": (lambda a, b: a.softmax(0), softmax(X, 0)),
    "rms_norm": (lambda a, b: pypto.rms_norm(a, b[0]), X / np.sqrt((X * X).mean(1, keepdims=True) + 1e-6) * Y[0]),
    "reductions": (lambda a, b: a.amax(0) * pypto.prod(b, 0) - a.amin(-2), X.max(0) * Y.prod(0) - X.min(0)),
    "reshape": (lambda a, b: (a + b).transpose(0, 1).reshape([-1, 1, 7]), (X + Y).T.reshape(-1, 1, 7)),
    "permute": (lambda a, b: (a.unsqueeze(2) * b.unsqueeze(1)).permute([2, 0, 1]), np.einsum("ij,ik->kij", X, Y)),
    "expand": (lambda a, b: a[:, 2:3].expand_clone([5, 4]), X[:, [2] * 4]),
    "slices": (lambda a, b: a[-2:, 1:-1] + b[..., 2:][1], X[-2:, 1:-1] + Y[1, 2:]),
    "concat": (lambda a, b: pypto.concat([a, b[:, :2] * 2, a], -1), np.concatenate([X, Y[:, :2] * 2, X], 1)),
    "triangles": (lambda a, b: a.triu(1) + b.tril(), np.triu(X, 1) + np.tril(Y)),
    "creation": (lambda a, b: pypto.arange(1, 4.5, 0.5) + pypto.ones(2, 7), np.float32([np.arange(2, 5.5, 0.5)] * 2)),
    "products": (lambda a, b: pypto.matmul(a, b * 2, FP32, a_trans=True) @ a.transpose(0, 1), X.T @ (Y * 2) @ X.T),
    "long chain": (lambda a, b: sum([a * b] * 128, a) / 128, X / 128 + X * Y),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas(interpreter, name):
    agrees(*FORMULAS[name], tolerance=1e-5)


def test_indexing(backend):
    def indexed(a, index):
        parts = [a.gather(0, index), pypto.index_select(a, 0, index[:, 0]), a.scatter(0, index, 9.0)]
        return pypto.concat([*parts, a.scatter(0, index, a + 1), a.scatter(0, index, a, reduce="add")])

    parts = [np.take_along_axis(X, PLACES, 0), X[PLACES[:, 0]], scattered(np.full_like(X, 9), 0)]
    agrees(indexed, np.concatenate([*parts, scattered(X + 1, 0), scattered(X, 1)]), b=PLACES)
    with fails("out-of-bounds", "index -1 is outside axis 0", at="a.gather"):
        agrees(indexed, np.zeros((21, 7), np.float32), b=PLACES * 0 - 1)


def test_erfc_keeps_its_digits_far_out():
    x, out = np.linspace(-3, 9, 49, dtype=np.float32), np.zeros(49, np.float32)
    apply(out, x, x, lambda a, b: pypto.erfc(a))
    np.testing.assert_allclose(out, list(map(math.erfc, x)), rtol=2e-7)


@pytest.mark.parametrize(
    ("mode", "satmode", "expected"),
    [
        ("CAST_NONE", "OFF", [-2, 0, 2, 44]),
        ("CAST_RINT", "ON", [-2, 0, 3, 127]),
        ("CAST_ROUND", "ON", [-3, 1, 3, 127]),
        ("CAST_FLOOR", "OFF", [-3, 0, 2, 44]),
        ("CAST_CEIL", "OFF", [-2, 1, 3, 44]),
    ],
)
def test_cast_modes(mode, satmode, expected):
    modes = pypto.CastMode[mode], pypto.SaturationMode[satmode]
    agrees(lambda a, b: pypto.cast(a, pypto.DT_INT8, *modes), np.int8(expected), np.float16([-2.5, 0.5, 2.75, 300]))


def test_integers():
    a = np.int32([-7, 5, 25])
    agrees(
        lambda a, b: a**3 + a % 4 + pypto.round(a, -1) + pypto.bitwise_and(a, 6),
        a**3 + a % 4 + a.round(-1) + (a & 6),
        a,
    )


@pypto.frontend.jit
def attend(q: pypto.Tensor([D, D, D]), k: pypto.Tensor([1, D, D]), out: pypto.Tensor([D, D, D])):
    print("built")
    out[:] = pypto.softmax(pypto.matmul(q, k, FP32, b_trans=True), -1) @ k


def test_one_build_serves_all_dynamic_sizes(backend, capsys):
    for batch, m, n, d in ((1, 1, 1, 1), (2, 130, 300, 270), (0, 4, 4, 4)):
        q, k = (RANDOM.standard_normal(shape, np.float32) / 4 for shape in ((batch, m, d), (1, n, d)))
        attend(q, k, out := np.zeros_like(q))
        np.testing.assert_allclose(out, softmax(q @ k.mT, -1) @ k, atol=1e-5)
    assert capsys.readouterr().out.count("built") <= 1
    with fails("bad-operand", "cannot be multiplied", "4 is not 5", at="matmul"):
        attend(X[None, :, :4].copy(), X[None, :, :5].copy(), X[None].copy())


def test_tensors_larger_than_any_tile():
    x = RANDOM.integers(0, 9, (3, 700_001), np.int32)
    agrees(lambda a, b: a - a.sum(1, keepdim=True), x - x.sum(1, np.int32, keepdims=True), x, tolerance=0)


def test_narrow_products_are_rounded_from_the_exact_sum(backend):
    a, b = (RANDOM.standard_normal(shape).astype(bfloat16) for shape in ((64, 700), (700, 300)))
    apply(out := np.zeros((64, 300), bfloat16), a, b, lambda a, b: a @ b)
    same(out, (a.astype(float) @ b.astype(float)).astype(np.float32).astype(bfloat16))


def test_bias_and_relu():
    a, bias = RANDOM.integers(-128, 128, (4, 4), np.int8), np.int32([[1, -2, 3, -4]])

    def product(a, bias):
        return pypto.matmul(a, a, INT32, extend_params={"bias_tensor": bias, "relu_type": pypto.ReLuType.RELU})

    agrees(product, np.maximum(a.astype(np.int32) @ a + bias, 0), a, bias)


@pytest.mark.parametrize(
    ("code", "fragment", "fn"),
    [
        ("compile", "cannot be broadcast: 7 is not 3", lambda a, b: a + b[:, :3]),
        ("compile", "one type", lambda a, b: a + pypto.cast(b, INT32)),
        ("compile", "cannot meet a tensor of int32", lambda a, b: pypto.cast(a, INT32) + 0.5),
        ("compile", "no axis 2", lambda a, b: a.sum(2)),
        ("compile", "35 elements, not 32", lambda a, b: a.reshape([4, 8])),
        ("compile", "bad call of transpose", lambda a, b: pypto.transpose(a, [1, 0])),
        ("compile", "cannot be moved into", lambda a, b: a[1:]),
        ("compile", "cannot be written into", lambda a, b: pypto.cast(a, INT32)),
        ("compile", "step of a slice", lambda a, b: a[::2]),
        ("compile", "not a condition", lambda a, b: a if a > b else b),
        ("compile", "at least 1", lambda a, b: pypto.set_vec_tile_shapes(0, 8)),
        ("unsupported", "pypto.quant_mx", lambda a, b: pypto.quant_mx(a)),
        ("unsupported", "DT_HF8", lambda a, b: pypto.cast(a, pypto.DT_HF8)),
        ("compile", "a scaled product", lambda a, b: a.matmul(b, FP32, b_trans=True, extend_params={"scale": 0.5})),
    ],
)
def test_refusals(code, fragment, fn):
    with fails(code, fragment):
        agrees(fn, X)
