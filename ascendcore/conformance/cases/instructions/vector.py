from collections.abc import Callable
from functools import partial

import asc
import numpy as np

from ascendcore.conformance.case import Array, Scenario
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.cases.instructions import Tensor, on_chip, places
from ascendcore.conformance.samples import small_values
from ascendcore.ir import DType, dtypes
from ascendcore.ops.instructions import VECTOR

_SCALAR, _COUNT, _ROOM = 3, 70, 96

# Of the two sources and the destination's old value, in a type that is wide enough to be exact.
_ANSWERS: dict[tuple[DType, DType], dict[str, Callable[[Array, Array, Array], Array]]] = {
    (dtypes.float32, dtypes.float32): {
        "exp": lambda a, b, d: np.exp(a),
        "ln": lambda a, b, d: np.log(a),
        "sqrt": lambda a, b, d: np.sqrt(a),
        "rsqrt": lambda a, b, d: 1 / np.sqrt(a),
        "reciprocal": lambda a, b, d: 1 / a,
        "abs": lambda a, b, d: abs(a),
        "relu": lambda a, b, d: a.clip(0),
        "leaky_relu": lambda a, b, d: np.where(a > 0, a, a * _SCALAR),
        "div": lambda a, b, d: a / b,
        "mul_add_dst": lambda a, b, d: a * b + d,
        "fused_mul_add": lambda a, b, d: a * d + b,
        "fused_mul_add_relu": lambda a, b, d: (a * d + b).clip(0),
        "axpy": lambda a, b, d: a * _SCALAR + d,
    },
    (dtypes.int16, dtypes.int16): {
        "add": lambda a, b, d: a + b,
        "sub": lambda a, b, d: a - b,
        "mul": lambda a, b, d: a * b,
        "max": lambda a, b, d: np.maximum(a, b),
        "min": lambda a, b, d: np.minimum(a, b),
        "adds": lambda a, b, d: a + _SCALAR,
        "muls": lambda a, b, d: a * _SCALAR,
        "maxs": lambda a, b, d: a.clip(_SCALAR),
        "mins": lambda a, b, d: a.clip(None, _SCALAR),
        "add_relu": lambda a, b, d: (a + b).clip(0),
        "sub_relu": lambda a, b, d: (a - b).clip(0),
        "bitwise_not": lambda a, b, d: ~a,
        "bitwise_and": lambda a, b, d: a & b,
        "bitwise_or": lambda a, b, d: a | b,
        "shift_left": lambda a, b, d: a * 2**_SCALAR,
        "shift_right": lambda a, b, d: a // 2**_SCALAR,
        "duplicate": lambda a, b, d: a * 0 + _SCALAR,
    },
    (dtypes.int8, dtypes.float16): {
        "add_relu_cast": lambda a, b, d: (a + b).clip(0, 127),
        "sub_relu_cast": lambda a, b, d: (a - b).clip(0, 127),
        "mul_cast": lambda a, b, d: (a * b).clip(-128, 127),
    },
}


def _each_function(names: list[str], dst: Tensor, a: Tensor, b: Tensor) -> None:
    for row, fn in enumerate(names):
        scalars = [_SCALAR] * ("s" in VECTOR[fn].operands)
        getattr(asc, fn)(dst[row * _ROOM], *(a, b)[: VECTOR[fn].sources], *scalars, _COUNT)


def _functions() -> Cases:
    for (target, source), answers in _ANSWERS.items():
        a, b, old = (small_values(dtypes.int64, (_COUNT,), seed) * 9 for seed in range(3))
        before = np.tile(np.pad(old, (0, _ROOM - _COUNT), constant_values=5), (len(answers), 1)).astype(target.numpy)
        expected = before.copy()
        expected[:, :_COUNT] = [answer(a, b, old) for answer in answers.values()]
        run = partial(
            on_chip, partial(_each_function, [*answers]), [before], a.astype(source.numpy), b.astype(source.numpy)
        )
        yield Scenario(f"functions of {source}", run, expected, ulps=4)


_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "RINT": np.rint,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "TRUNC": np.trunc,
    "ROUND": lambda x: np.trunc(x + np.copysign(0.5, x)),
}


def _each_rounding(dst: Tensor, src: Tensor) -> None:
    for row, mode in enumerate(_ROUNDINGS):
        asc.cast(dst[row * 16], src, asc.RoundMode[f"CAST_{mode}"], 16)


def _each_form(dst: Tensor, a: Tensor, b: Tensor) -> None:
    asc.sub(dst, a, b, 20, 2, asc.BinaryRepeatParams(2, 1, 0, 1, 8, 3))
    asc.copy(dst[128], a, [0b1001 << 40, 0], 2, asc.CopyRepeatParams(1, 1, 8, 4))
    asc.set_mask_count()
    asc.set_vector_mask(70, dtype=asc.int32, mode=asc.MaskMode.COUNTER)
    asc.muls(dst[256], b, 2, 0, 1, asc.UnaryRepeatParams(), is_set_mask=False)
    asc.set_mask_norm()


def vector() -> Cases:
    yield from _functions()

    x = np.array([0.5, 1.5, 2.5, 2.75, 3.25, 0, 7, 40000], np.float32)
    x = np.concatenate([x, -x])
    rows = np.array([rounding(x).clip(-(2**15), 2**15 - 1) for rounding in _ROUNDINGS.values()], np.int16)
    yield Scenario("roundings", partial(on_chip, _each_rounding, [np.zeros_like(rows)], x), rows)

    a, b = np.arange(128, dtype=np.int32) * 100, np.arange(128, dtype=np.int32)
    expected, first, chosen = np.full(384, -1, np.int32), np.arange(20), np.array([40, 43])
    expected[places(first, 2, 8, 2, 1)] = a[places(first, 2, 8, 1, 8)] - b[places(first, 2, 8, 0, 3)]
    expected[128 + places(chosen, 2, 8, 1, 8)] = a[places(chosen, 2, 8, 1, 4)]
    expected[256:326] = b[:70] * 2
    yield Scenario("masks and strides", partial(on_chip, _each_form, [np.full(384, -1, np.int32)], a, b), expected)
