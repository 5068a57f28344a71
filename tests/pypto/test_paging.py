import numpy as np
import pypto
import pytest

import ascendcore
from support import bfloat16, fails, same

D = pypto.DYNAMIC


@pypto.frontend.jit
def update(cache: pypto.Tensor(), slots: pypto.Tensor(), rows: pypto.Tensor(), mode="PA_BSND", block_size=None):
    cache.move(pypto.scatter_update(cache, -2, slots, rows, cache_mode=mode, block_size=block_size))


@pypto.frontend.jit
def update_in_tiles(cache: pypto.Tensor([D, D]), slots: pypto.Tensor([D, 2]), rows: pypto.Tensor([D, D])):
    for i in pypto.loop(0, slots.shape[0], 3):
        cache = pypto.scatter_update(cache, -2, slots[i : i + 3], rows[2 * i : 2 * i + 6])


def numbered(*shape):
    return (100 * np.arange(1, np.prod(shape[:-1]) + 1)[:, None] + np.arange(shape[-1])).astype(np.int32).reshape(shape)


@pytest.mark.parametrize(
    ("mode", "block_size", "cache", "rows", "slots", "every_eighth"),
    [
        ("PA_BSND", None, (6, 8), (4, 8), [[1, 2, 4, 5]], "0 100 200 0 300 400"),
        ("PA_BSND", None, (6, 8), (4, 8), [[1, -1, 4, 5]], "0 100 0 0 300 400"),
        ("PA_BSND", None, (2, 3, 1, 8), (2, 2, 1, 8), [[1, 2], [4, 5]], "0 100 200 0 300 400"),
        ("PA_BNSD", None, (2, 1, 4, 8), (2, 1, 2, 8), [[3, 0], [1, 2]], "200 0 0 100 0 300 400 0"),
        ("PA_NZ", 2, (4, 32), (2, 32), [[1, 2]], "0 100 0 108 0 116 0 124 200 0 208 0 216 0 224 0"),
    ],
)
def test_what_the_wheel_computed(backend, mode, block_size, cache, rows, slots, every_eighth):
    cache = np.zeros(cache, np.int32)
    update(cache, np.array(slots), numbered(*rows), mode, block_size)
    assert cache.ravel()[::8].tolist() == list(map(int, every_eighth.split()))


def by_formula(mode, cache, slots, rows, block):
    flat, d, piece = cache.ravel().copy(), cache.shape[-1], 32 // cache.itemsize
    c = np.arange(d)
    for r, row in enumerate(rows.reshape(-1, d)):
        i, t = r // slots.shape[1], int(slots.flat[r])
        if t >= 0 and mode == "PA_NZ":
            flat[t // block * block * d + c // piece * block * piece + t % block * piece + c % piece] = row
        elif t >= 0:
            flat[((i * cache.shape[-2] if mode == "PA_BNSD" else 0) + t) * d + c] = row
    return flat.reshape(cache.shape)


@pytest.mark.parametrize(("dtype", "index"), [(np.float32, np.int64), (bfloat16, np.int16)])
@pytest.mark.parametrize(
    ("mode", "cache", "rows"),
    [
        ("PA_BSND", (8, 5), (15, 5)),
        ("PA_BSND", (2, 4, 1, 5), (3, 5, 1, 5)),
        ("PA_BNSD", (8, 5), (5, 5)),
        ("PA_BNSD", (3, 1, 8, 5), (3, 1, 5, 5)),
        ("PA_NZ", (8, 48), (15, 48)),
    ],
)
def test_negative_slots_are_skipped_and_the_last_duplicate_wins(interpreter, mode, cache, rows, dtype, index):
    random = np.random.default_rng(0)
    cache, rows = (random.standard_normal(shape).astype(dtype) for shape in (cache, rows))
    slots = random.integers(-2, 8, (3, 5)).astype(index)
    expected = by_formula(mode, cache, slots, rows, 4)
    update(cache, slots, rows, mode, 4)
    same(cache, expected)


def test_views_of_a_dynamic_batch(backend):
    random = np.random.default_rng(1)
    for batch, width in ((1, 3), (7, 300)):
        cache, rows = np.zeros((9, width), np.int32), numbered(2 * batch, width)
        slots = random.integers(-1, 9, (batch, 2))
        expected = by_formula("PA_BSND", cache, slots, rows, 1)
        update_in_tiles(cache, slots, rows)
        same(cache, expected)


def test_only_the_valid_part_of_an_index_counts(interpreter):
    @pypto.frontend.jit
    def kernel(cache: pypto.Tensor(), slots: pypto.Tensor(), rows: pypto.Tensor()):
        for _ in pypto.loop(1):
            flat = pypto.reshape(cache, [2, 3, 1, 8], inplace=True)
        flat.scatter_update(-2, pypto.view(slots, [2, 2], [0, 0], valid_shape=[2, 1]), rows)

    cache = np.zeros((6, 8), np.int32)
    kernel(cache, np.array([[1, 2], [4, 5]]), numbered(2, 2, 1, 8))
    assert cache[:, 0].tolist() == [0, 100, 0, 0, 300, 0]


def test_a_slot_past_the_end(backend):
    cache, slots, rows = np.zeros((8, 8), np.int32), np.array([[1, 6, 4, 5]]), numbered(4, 8)
    with fails("out-of-bounds", "index 6 of source row 1", "0 to 5", at="scatter_update"):
        update(cache[:6], slots, rows)
    with ascendcore.use(warn=["out-of-bounds"]):
        update(cache[:6], slots, rows)
    assert cache[:, 0].tolist() == [0, 100, 0, 0, 300, 400, 0, 0]


@pytest.mark.parametrize(
    ("cache", "rows", "options", "fragment"),
    [
        ((6, 8), (4, 8), {"mode": "PA_BSDN"}, "did you mean"),
        ((6, 8), (3, 8), {}, "source must be [4, 8]"),
        ((6, 1, 8), (4, 1, 8), {}, "rank 2 or 4"),
        ((6, 8), (4, 8), {"mode": "PA_NZ"}, "needs the block_size"),
        ((6, 8), (4, 8), {"mode": "PA_NZ", "block_size": 4}, "not whole blocks"),
        ((6, 4), (4, 4), {"mode": "PA_NZ", "block_size": 2}, "multiple of 8"),
        ((2, 3, 1, 8), (2, 2, 1, 8), {"block_size": 2}, "block_size is 2"),
    ],
)
def test_refusals(cache, rows, options, fragment):
    with fails("compile", fragment, at="scatter_update"):
        update(np.zeros(cache, np.int32), np.zeros((2, 2), np.int64), numbered(*rows), **options)


def test_a_quantised_cache(interpreter):
    @pypto.frontend.jit
    def update(cache, index, rows):
        pypto.scatter_update(cache, -2, index, rows)

    update(cache := np.zeros((6, 32), np.int8), np.int32([[4, 1]]), np.int8([[-7], [9]]).repeat(32, 1))
    assert (cache == np.int8([[0], [9], [0], [0], [-7], [0]])).all()


def test_a_cache_that_is_updated_through_an_alias(interpreter):
    @pypto.frontend.jit
    def update(cache: pypto.Tensor([pypto.DYNAMIC, 2, 8]), twin: pypto.Tensor([pypto.DYNAMIC, 2, 8]), index, rows):
        flat = pypto.reshape(cache, [twin.shape[0] * 2, 8], inplace=True)
        cache.move(pypto.scatter_update(flat, -2, index, rows))

    cache, twin = np.zeros((2, 3, 2, 8), np.float32)
    update(cache, twin, np.int32([[3]]), np.ones((1, 8), np.float32))
    assert cache.sum(2).tolist() == [[0, 0], [0, 8], [0, 0]]
