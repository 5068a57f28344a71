import itertools
import math
from functools import partial

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Array, Case
from ascendcore.conformance.cases import Cases
from ascendcore.conformance.samples import converted, edge_values, of_kind, rounded
from ascendcore.ir import DType, Kind, dtypes

# Ties of each float type, values that only rounding twice takes for ties, and the ends of the integers.
_AWKWARD = (
    *(2**bits + step for bits in (8, 11, 24) for step in (1, 3)),
    1 + 2**-8 + 2**-30,
    2**62 + 2**54 + 1,
    *(
        sign * size
        for sign in (1, -1)
        for size in (127.9, 300, 465, 65520, 2**31, 2**40 + 5, 2**63, 1.5 * 2**63, 2**64)
    ),
)


def _awkward_values(dtype: DType) -> Array:
    return np.concatenate([edge_values(dtype), converted(_AWKWARD, dtype)])


def cast() -> Cases:
    for source, target in itertools.permutations(of_kind(Kind.DATA), 2):
        # Every type meets these, and a backend sees any other cast of a narrow float as two.
        is_direct = not (source.is_narrow_float or target.is_narrow_float)
        if is_direct or {source, target} & {dtypes.float32, dtypes.float64, dtypes.int64}:
            x = _awkward_values(source)
            yield Case(f"{source} to {target}", partial(ops.cast, dtype=target), [x], rounded(x, target))


def bitcast() -> Cases:
    for source, target in itertools.permutations(of_kind(Kind.NUMBER), 2):
        if source.bits == target.bits and Kind.SIGNED in (source.kind, target.kind):
            x = edge_values(source)
            x = x[x == x]  # the bits of a NaN are left open
            yield Case(f"{source} to {target}", partial(ops.bitcast, dtype=target), [x], x.view(target.numpy))


def cast_toward_zero() -> Cases:
    single, double = dtypes.float32, dtypes.float64
    for source, target in ((single, dtypes.float16), (single, dtypes.bfloat16), (double, single)):
        x = _awkward_values(source)
        nearest = rounded(x, target)
        expected = np.where(abs(nearest.astype(float)) > abs(x), np.nextafter(nearest, np.zeros_like(nearest)), nearest)
        yield Case(f"{source} to {target}", partial(ops.cast_toward_zero, dtype=target), [x], expected)


def cast_saturating() -> Cases:
    sources = (dtypes.int32, dtypes.uint64, dtypes.float16, dtypes.float32)
    for source, target in itertools.product(sources, (dtypes.int8, dtypes.uint16, dtypes.int64)):
        x = _awkward_values(source)
        clamped = [0 if math.isnan(each) else int(min(max(each, target.min), target.max)) for each in x.tolist()]
        build = partial(ops.cast_saturating, dtype=target)
        yield Case(f"{source} to {target}", build, [x], np.array(clamped, target.numpy))
