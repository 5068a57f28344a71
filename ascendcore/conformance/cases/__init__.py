"""The cases of the core's ops, by family. Each public generator gives those of the op of its name."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from ascendcore import ops
from ascendcore.conformance.case import Array, Case, Scenario
from ascendcore.ir import Value, Values, dtypes

Cases: TypeAlias = Iterator[Case | Scenario]


def index(number: int) -> Value:
    return ops.constant(number, dtypes.int64)


def indices(*numbers: int) -> Values:
    return tuple(map(index, numbers))


def launched(kernel: Any, programs: int, arrays: Sequence[Array], *scalars: object) -> list[Array]:
    """Copies of `arrays`, after a launch on them."""
    copies = [array.copy() for array in arrays]
    kernel[(programs,)](*copies, *scalars)
    return copies
