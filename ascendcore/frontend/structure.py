"""Flattens nested Python objects to tuples of IR values and back, since regions take only flat tuples."""

from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from ascendcore.diagnostics import Refusal
from ascendcore.frontend.dialect import Traced
from ascendcore.ir import Value, Values
from ascendcore.ir.keys import exact_key


@attrs.frozen
class Unavailable:
    """The value of a variable that could not be merged where paths join. Reading it is an error."""

    reason: str
    code: str = "compile"

    def refusal(self) -> Refusal:
        return Refusal(self.reason, code=self.code)


def map_traced(change: Callable[[Traced], object], thing: object) -> object:
    if isinstance(thing, tuple | list):
        return like(thing, [map_traced(change, member) for member in thing])
    return change(thing) if isinstance(thing, Traced) else thing


def like(sequence: Any, members: list[object]) -> object:
    return getattr(sequence, "_make", type(sequence))(members)


def flatten(thing: object) -> Values:
    values: list[Value] = []
    map_traced(lambda traced: values.extend(traced.ir_values), thing)
    return tuple(values)


def unflatten(template: object, values: Iterator[Value]) -> Any:
    return map_traced(lambda traced: traced.with_ir_values(tuple(next(values) for _ in traced.ir_values)), template)


def is_same(a: object, b: object) -> bool:
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        return len(a) == len(b) and all(map(is_same, a, b))
    if isinstance(a, float | np.floating):
        return exact_key(a) == exact_key(b)
    return a is b or (type(a) is type(b) and not isinstance(a, Traced) and (a == b) is True)


def describe(thing: object) -> str:
    if isinstance(thing, tuple | list):
        return f"({', '.join(map(describe, thing))})"
    return thing.type_name() if isinstance(thing, Traced) else repr(thing)
