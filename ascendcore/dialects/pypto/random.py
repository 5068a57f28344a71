"""Random numbers from Philox4x32-10 (Salmon et al., 2011), in the device's order."""

import math
from collections.abc import Sequence
from typing import Any

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.pypto import arrays, sizes, types
from ascendcore.dialects.pypto.arrays import Array
from ascendcore.dialects.pypto.creation import new_shape
from ascendcore.dialects.pypto.options import without_vector_tiles
from ascendcore.ir import DType, Value, dtypes
from ascendcore.ops import Num

_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_ROUNDS, _WORDS = 10, 4
_LEAST_UNIFORM = 1e-7  # keeps the logarithm finite


def _halves(number: int) -> tuple[int, int]:
    return number % 2**32, number >> 32 & 0xFFFFFFFF


def _word(key: int, counter: int, position: Num) -> Num:
    """Each value of the counter's lower half gives four words of the stream."""
    block, keys = (position // _WORDS).to(dtypes.uint64), _halves(key)
    upper = (Num(ops.constant(each, dtypes.uint32)) for each in _halves(counter))
    words = [block.to(dtypes.uint32), (block >> 32).to(dtypes.uint32), *upper]
    for done in range(_ROUNDS):
        first, second = (words[2 * k].to(dtypes.uint64) * factor for k, factor in enumerate(_MULTIPLIERS))
        low, high = ((each + done * step) % 2**32 for each, step in zip(keys, _KEY_STEPS, strict=True))
        mixed = (second >> 32).to(dtypes.uint32) ^ words[1] ^ low, (first >> 32).to(dtypes.uint32) ^ words[3] ^ high
        words = [mixed[0], second.to(dtypes.uint32), mixed[1], first.to(dtypes.uint32)]
    lane = position % _WORDS
    return (lane < 2).where(lane.eq(0).where(words[0], words[1]), lane.eq(2).where(words[2], words[3]))


def _fraction(word: Num, dtype: DType) -> Num:
    """The low bits as the mantissa of a float from 1 to 2, less 1."""
    bits, bias, _ = dtype.float_format
    return (word & (1 << bits) - 1 | bias << bits).to(dtypes.integer(dtype.bits, signed=False)).bitcast(dtype) - 1


def _stream(shape: Any, key: Sequence[int], counter: Sequence[int], alg: Sequence[int], dtype: DType, fn: Any) -> Array:
    """`fn(word, position)`, where `word` gives the stream's word at a position. PyPTO ignores `counter[0]`."""
    require(len(key) == 1 and len(counter) == 2, "the key is a list of one integer, and the counter a list of two")
    require(list(alg) in ([1], [3]), f"alg must be [1] or [3], which both mean Philox, not {alg!r}")
    require(dtype in (dtypes.float32, dtypes.float16, dtypes.bfloat16), f"random numbers cannot be {dtype}")
    extents = new_shape(shape)
    flat = (sizes.product(extents),)

    def element(position: Value) -> Value:
        return fn(lambda at: _word(key[0], counter[1], at), Num(position)).to(dtype).value  # type: ignore[no-any-return]

    with without_vector_tiles():
        return arrays.reshaped(arrays.computed(flat, flat, element, arrays.positions(flat, 0)), extents, extents)


def uniform(shape: Any, key: Sequence[int], counter: Sequence[int], alg: Sequence[int], dtype: object) -> Array:
    kind = types.in_ir(dtype)
    return _stream(shape, key, counter, alg, kind, lambda word, at: _fraction(word(at), kind))


def normal(shape: Any, key: Sequence[int], counter: Sequence[int], alg: Sequence[int], dtype: object) -> Array:
    def box_muller(word: Any, at: Num) -> Num:
        first, second = (_fraction(word(at // 2 * 2 + k), dtypes.float32) for k in (0, 1))
        radius, angle = (first.max(_LEAST_UNIFORM).unary("log") * -2).unary("sqrt"), second * math.tau
        return (at % 2).eq(0).where(angle.unary("sin"), angle.unary("cos")) * radius

    return _stream(shape, key, counter, alg, types.in_ir(dtype), box_muller)


OPERATIONS = {"uniform": uniform, "normal": normal}
