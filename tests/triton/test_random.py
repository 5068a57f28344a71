import numpy as np
import pytest
import triton
import triton.language as tl

from support import mapped, same

pytestmark = pytest.mark.usefixtures("backend")


def philox_4x32(counter, seed):
    a, b, c, d, k0, k1 = counter % 2**32, counter >> 32, 0, 0, seed % 2**32, seed >> 32
    for _ in range(10):
        p, q = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = q >> 32 ^ b ^ k0, q % 2**32, p >> 32 ^ d ^ k1, p % 2**32
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return a, b, c, d


def test_the_reference_gives_the_published_answer_for_zeros():
    assert philox_4x32(0, 0) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)


@triton.jit
def draws(counter):
    seed = 2**40 + 7
    return *tl.randint4x(seed, counter), tl.rand(seed, counter), tl.randn(seed, counter)


def test_integers_uniforms_and_normals():
    counters = np.array([0, 1, 5, 2**31, 2**45 + 3])
    *words, uniform, normal = mapped(draws, (counters,), [np.uint32] * 4 + [np.float32] * 2)
    expected = np.array([philox_4x32(counter, 2**40 + 7) for counter in counters.tolist()], np.uint32).T
    same(words, expected)
    signed = expected.view(np.int32)
    u = np.where(signed < 0, -signed - 1, signed).astype(np.float32) * np.float32(2**-31 - 2**-55)
    same(uniform, u[0])
    np.testing.assert_allclose(normal, np.sqrt(-2 * np.log(u[0])) * np.cos(2 * np.pi * u[1]), rtol=1e-5)


@triton.jit
def wide_words(counter):
    return tl.philox(11, counter, counter * 0, counter * 0, counter * 0)


def test_sixty_four_bits_match_numpys_philox():
    words = mapped(wide_words, (np.arange(1, 4),), [np.uint64] * 4)
    same(np.transpose(words).ravel(), np.random.Philox(key=11).random_raw(12))
