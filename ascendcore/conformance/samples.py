"""Inputs for cases. They are the same in every run."""

import math
from collections.abc import Iterable

import ml_dtypes
import numpy as np

from ascendcore.conformance.case import Array
from ascendcore.ir import DType, Kind, Number, Shape, dtypes


def of_kind(kinds: Kind) -> list[DType]:
    return [dtype for dtype in dtypes.BY_NAME.values() if dtype.kind in kinds]


EACH_WIDTH = (dtypes.bool_, dtypes.int8, dtypes.bfloat16, dtypes.float32, dtypes.int64)
"""Enough for an op that only moves lanes."""


def converted(numbers: Iterable[Number], dtype: DType) -> Array:
    return np.array([dtype.convert(number) for number in numbers], dtype.numpy)


def rounded(exact: Array, dtype: DType) -> Array:
    """Rounded once, which `astype` does not do for every type."""
    return converted(exact.ravel().tolist(), dtype).reshape(exact.shape)


def edge_values(dtype: DType) -> Array:
    """The limits of a type, both zeros, infinities, NaN and ties, among a few ordinary values."""
    if dtype.kind is Kind.BOOL:
        return np.array([False, True])
    if dtype.is_int:
        limits = (dtype.min, dtype.min + 1, dtype.max // 2 + 1, dtype.max - 1, dtype.max)
        return np.unique(converted((0, 1, 2, 3, 7, 100, -1, -2, -7, dtype.bits - 1, dtype.bits, *limits), dtype))
    info = ml_dtypes.finfo(dtype.numpy)
    limits_of_float = (info.smallest_subnormal, info.smallest_normal, info.max)
    sizes = (0.0, 0.3, 0.5, 1.0, 1.5, 2.5, 7.0, 80.0, *map(float, limits_of_float), math.inf)
    return converted((*sizes, *(-size for size in sizes), math.nan), dtype)


def edge_pairs(dtype: DType) -> tuple[Array, Array]:
    """Each edge value beside each."""
    values = edge_values(dtype)
    return values.repeat(len(values)), np.tile(values, len(values))


def small_values(dtype: DType, shape: Shape, seed: int = 0) -> Array:
    """Whole numbers from -8 to 8, wrapped if unsigned. Every type holds them, and their sums are exact in any order."""
    numbers = np.random.RandomState(seed).randint(-8, 9, shape)
    return np.asarray(numbers > 0 if dtype.kind is Kind.BOOL else numbers).astype(dtype.numpy)
