import itertools
import operator
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Array, Case
from ascendcore.conformance.cases import Cases, in_numpy
from ascendcore.conformance.samples import (
    EACH_WIDTH,
    converted,
    edge_pairs,
    edge_values,
    of_kind,
    rounded,
    small_values,
)
from ascendcore.ir import DType, Kind, dtypes
from ascendcore.ops.elementwise import BINARY, COMPARE, UNARY

_EXACT = frozenset("abs sqrt floor ceil trunc rint add sub mul div rem copysign".split())
_ULPS = dict.fromkeys(_EXACT) | dict.fromkeys(("min", "max", "fmin", "fmax"), 0)
_USUAL_ULPS = 4
_ON_NARROW_FLOATS = frozenset("abs exp sqrt add mul div max lt".split())
"""A backend computes on narrow floats in float32, so a few functions show that it rounds them."""


def _each_use(functions: Mapping[str, Kind]) -> Iterator[tuple[str, DType]]:
    for dtype, (fn, kinds) in itertools.product(of_kind(Kind.DATA), functions.items()):
        if dtype.kind in kinds and (fn in _ON_NARROW_FLOATS or not dtype.is_narrow_float):
            yield fn, dtype


def _on_floats(fn: str, dtype: DType, *operands: Array) -> Array:
    return rounded(in_numpy(fn)(*(operand.astype(np.float64) for operand in operands)), dtype)


def _on_integers(fn: str, bits: int, a: int, b: int) -> int:
    if fn in ("div", "rem"):
        if b == 0:
            return -1
        quotient = a // b + (a % b != 0 and (a < 0) != (b < 0))
        return quotient if fn == "div" else a - quotient * b
    if fn in ("shl", "shr"):
        scale = 1 << (b if 0 <= b < bits else bits)
        return a * scale if fn == "shl" else a // scale
    return {"min": min(a, b), "max": max(a, b)}[fn] if fn in ("min", "max") else getattr(operator, f"__{fn}__")(a, b)


def unary() -> Cases:
    for fn, dtype in _each_use(UNARY):
        x = edge_values(dtype)
        if dtype.is_float:
            x = np.concatenate([x, rounded(np.linspace(-9.1, 9.3, 42), dtype)])
            expected = _on_floats(fn, dtype, x)
        else:
            expected = ~x if fn == "not" else converted(map(abs, x.tolist()), dtype)
        yield Case(f"{fn} {dtype}", partial(ops.unary, fn), [x], expected, ulps=_ULPS.get(fn, _USUAL_ULPS))


def binary() -> Cases:
    for fn, dtype in _each_use(BINARY):
        a, b = edge_pairs(dtype)
        if dtype.is_float:
            expected = _on_floats(fn, dtype, a, b)
        else:
            expected = converted(map(partial(_on_integers, fn, dtype.bits), a.tolist(), b.tolist()), dtype)
        yield Case(f"{fn} {dtype}", partial(ops.binary, fn), [a, b], expected, ulps=_ULPS.get(fn, _USUAL_ULPS))
    for shape in ((), (1,), (3, 1, 5)):
        a, b = (small_values(dtypes.int32, shape, seed) for seed in (0, 1))
        yield Case(f"sub of shape {shape}", partial(ops.binary, "sub"), [a, b], a - b)


def compare() -> Cases:
    for fn, dtype in _each_use(COMPARE):
        a, b = edge_pairs(dtype)
        expected = np.array([*map(getattr(operator, fn), a.tolist(), b.tolist())])
        yield Case(f"{fn} {dtype}", partial(ops.compare, fn), [a, b], expected)


def select() -> Cases:
    for dtype in EACH_WIDTH:
        a, b = edge_pairs(dtype)
        condition = np.arange(len(a)) % 3 == 1
        yield Case(str(dtype), ops.select, [condition, a, b], np.where(condition, a, b))
    yield Case("scalars", ops.select, [np.False_, np.int32(1), np.int32(2)], np.int32(2))
