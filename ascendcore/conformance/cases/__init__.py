"""The cases of the core's ops, by family. Each public generator gives those of the op of its name."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from ascendcore import ops
from ascendcore.conformance.case import Array, Case, Scenario
from ascendcore.ir import OpSpec, Value, Values, dtypes

Cases: TypeAlias = Iterator[Case | Scenario]

_RENAMED = {
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "rem": np.fmod,
    "min": np.minimum,
    "max": np.maximum,
    **{fn: getattr(np, f"bitwise_{fn}") for fn in ("and", "or", "xor")},
    **{f"a{fn}": getattr(np, f"arc{fn}") for fn in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    "pow": np.power,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": np.vectorize(math.erf),
    "xchg": lambda _, new: new,
}


def in_numpy(fn: str) -> Any:
    """The function that an op's `fn` names."""
    return _RENAMED.get(fn) or getattr(np, fn)


def index(number: int) -> Value:
    return ops.constant(number, dtypes.int64)


def indices(*numbers: int) -> Values:
    return tuple(map(index, numbers))


def launched(kernel: Any, programs: int, arrays: Sequence[Array], *scalars: object) -> list[Array]:
    """Copies of `arrays`, after a launch on them."""
    copies = [array.copy() for array in arrays]
    kernel[(programs,)](*copies, *scalars)
    return copies


def by_default(spec: OpSpec[..., Any], *args: object) -> Any:
    """Builds the op's default in place of the op, so that a case can hold a backend's hook against it."""
    assert spec.default_rule
    return spec.default_rule(*args)
