"""A case is a question to a backend, with the answer worked out some other way."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import attrs
import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ascendcore.ir import Value, dtypes

Array: TypeAlias = NDArray[Any]


def arrays(given: Any) -> tuple[Array, ...]:
    return tuple(map(np.asarray, given if isinstance(given, tuple | list) else [given]))


@attrs.frozen(eq=False)
class Memory:
    """An input that `Case.build` gets as a buffer, and what it must hold afterwards if that is something else."""

    before: Array
    after: Array = attrs.field(default=attrs.Factory(lambda self: self.before, takes_self=True))


@attrs.frozen(eq=False)
class Case:
    """`build` gets a tile for each input and builds ops. What it returns must equal `expected`, an array for each."""

    name: str
    build: Callable[..., Value | Sequence[Value] | None]
    inputs: Sequence[Array | np.generic | Memory] = ()
    expected: tuple[Array, ...] = attrs.field(default=(), converter=arrays)
    ulps: float | None = attrs.field(default=None, kw_only=True)
    """How far a float may be off, in units of its last place. With None, even the sign of a zero must agree."""
    fault: str | None = attrs.field(default=None, kw_only=True)
    """The code that must be reported. It is made a warning, so that the values count too."""
    grid: tuple[int, int, int] = attrs.field(default=(1, 1, 1), kw_only=True)


@attrs.frozen(eq=False)
class Scenario:
    """For ops that only make sense together. `run` launches kernels in any dialect, and returns their outputs.

    It also counts for each op in those kernels that has no cases of its own.
    """

    name: str
    run: Callable[[], Array | Sequence[Array]]
    expected: tuple[Array, ...] = attrs.field(default=(), converter=arrays)
    ulps: float | None = attrs.field(default=None, kw_only=True)
    fault: str | None = attrs.field(default=None, kw_only=True)
    """The code of the error that it must stop with."""


def difference(got: Array, expected: Array, ulps: float | None) -> str | None:
    """The first lane that is wrong, in words."""
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"expected {expected.dtype}{list(expected.shape)}, got {got.dtype}{list(got.shape)}"
    wrong = ~_agree(got, expected, ulps) if dtypes.BY_NAME[got.dtype.name].is_float else got != expected
    if not wrong.any():
        return None
    lane = tuple(np.argwhere(wrong)[0].tolist())
    wanted, found = expected[lane].item(), got[lane].item()
    return f"at {list(lane)} expected {wanted}, got {found}; {wrong.sum()} of {wrong.size} lanes differ"


def _agree(got: Array, expected: Array, ulps: float | None) -> Array:
    info = ml_dtypes.finfo(expected.dtype)
    got, expected = got.astype(np.float64), expected.astype(np.float64)
    equal: Array = (got == expected) | np.isnan(got) & np.isnan(expected)
    if ulps is None:
        return equal & ((np.signbit(got) == np.signbit(expected)) | (expected != 0))  # type: ignore[no-any-return]
    last_place = np.maximum(np.abs(expected), float(info.smallest_normal)) * float(info.eps)
    return equal | np.isfinite(expected) & (np.abs(got - expected) <= ulps * last_place)  # type: ignore[no-any-return]
