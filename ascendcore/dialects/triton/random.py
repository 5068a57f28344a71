"""Counter-based random numbers, bit for bit Triton's: Philox 4x32 and 4x64 (Salmon and others, SC 2011)."""

import math
from typing import TypeAlias

from ascendcore.diagnostics import require
from ascendcore.dialects.triton import refusals, types
from ascendcore.dialects.triton.conversion import cast
from ascendcore.dialects.triton.elementwise import maximum, where
from ascendcore.dialects.triton.math import cos, log, sin, sqrt, umulhi
from ascendcore.dialects.triton.tensor import static_int, tensor, to_tensor

__all__ = [
    "pair_uniform_to_normal", "philox", "philox_impl", "rand", "rand4x", "randint", "randint4x", "randn", "randn4x",
    "uint_to_uniform_float",
]  # fmt: skip

_Four: TypeAlias = tuple[tensor, tensor, tensor, tensor]

_ROUNDS = 10
# By width: the two multipliers, then the two steps of the key.
_CONSTANTS = {
    32: (0xD2511F53, 0xCD9E8D57, 0x9E3779B9, 0xBB67AE85),
    64: (0xD2E7470EE14C6C93, 0xCA5A826395121157, 0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B),
}
# By width: the largest float32 that keeps every product below 1.
_UNIT = {32: 4.6566127342e-10, 64: 1.0842020432385337e-19}
_LEAST_UNIFORM = 1e-7


def _width(x: tensor) -> int:
    require(x.dtype.is_int() and x.value.dtype.bits in _CONSTANTS, f"expected 32-bit or 64-bit integers, not {x.dtype}")
    return x.value.dtype.bits


def philox_impl(
    c0: tensor, c1: tensor, c2: tensor, c3: tensor, k0: tensor, k1: tensor, n_rounds: object = _ROUNDS
) -> _Four:
    first, second, step0, step1 = _CONSTANTS[_width(c0)]
    for _ in range(static_int(n_rounds, "n_rounds")):
        c0, c1, c2, c3 = umulhi(c2, second) ^ c1 ^ k0, c2 * second, umulhi(c0, first) ^ c3 ^ k1, c0 * first
        k0, k1 = k0 + step0, k1 + step1
    return c0, c1, c2, c3


def philox(seed: object, c0: object, c1: object, c2: object, c3: object, n_rounds: object = _ROUNDS) -> _Four:
    require(to_tensor(seed).dtype.is_int(), f"a seed is an integer, not {to_tensor(seed).dtype}")
    word, key = types.get_int_dtype(_width(to_tensor(c0)), signed=False), cast(seed, types.uint64)
    a, b, c, d = (cast(counter, word, bitcast=True) for counter in (c0, c1, c2, c3))
    return philox_impl(a, b, c, d, cast(key, word), cast(key >> word.primitive_bitwidth, word), n_rounds)


def randint4x(seed: object, offset: object, n_rounds: object = _ROUNDS) -> _Four:
    counter = to_tensor(offset)
    refusals.note("an offset of random numbers", counter.numbers.dtype)
    low = cast(counter, types.uint32)
    high = cast(counter >> 32, types.uint32) if counter.dtype.primitive_bitwidth > 32 else low * 0
    return philox(seed, low, high, low * 0, low * 0, n_rounds)


def randint(seed: object, offset: object, n_rounds: object = _ROUNDS) -> tensor:
    return randint4x(seed, offset, n_rounds)[0]


def uint_to_uniform_float(x: tensor) -> tensor:
    signed = cast(x, types.get_int_dtype(_width(x), signed=True))
    return where(signed < 0, ~signed, signed) * _UNIT[_width(x)]


def rand4x(seed: object, offsets: object, n_rounds: object = _ROUNDS) -> tuple[tensor, ...]:
    return tuple(map(uint_to_uniform_float, randint4x(seed, offsets, n_rounds)))


def rand(seed: object, offset: object, n_rounds: object = _ROUNDS) -> tensor:
    return rand4x(seed, offset, n_rounds)[0]


def pair_uniform_to_normal(u1: tensor, u2: tensor) -> tuple[tensor, tensor]:
    """The Box-Muller transform."""
    radius, angle = sqrt(-2.0 * log(maximum(_LEAST_UNIFORM, u1))), math.tau * u2
    return radius * cos(angle), radius * sin(angle)


def randn4x(seed: object, offset: object, n_rounds: object = _ROUNDS) -> tuple[tensor, ...]:
    a, b, c, d = rand4x(seed, offset, n_rounds)
    return *pair_uniform_to_normal(a, b), *pair_uniform_to_normal(c, d)


def randn(seed: object, offset: object, n_rounds: object = _ROUNDS) -> tensor:
    return randn4x(seed, offset, n_rounds)[0]
