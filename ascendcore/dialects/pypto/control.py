"""Loops and conditions that are decided at run time."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import attrs

from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.pypto import options, sizes
from ascendcore.dialects.pypto.scope import scope
from ascendcore.dialects.pypto.symbolic import Size, SymbolicScalar, combine, lowered, size, truth
from ascendcore.frontend import RuntimeRange
from ascendcore.ir import Value
from ascendcore.ir.builder import current
from ascendcore.passes.tensors.dependence import PROMISED

__all__ = ["cond", "is_loop_begin", "is_loop_end", "loop", "loop_unroll"]


def _bounds(args: Sequence[Any]) -> tuple[Size, Size, Size]:
    require(1 <= len(args) <= 3, f"a loop takes 1 to 3 bounds, not {len(args)}")
    start, stop, step = map(size, (0, *args, 1) if len(args) == 1 else (*args, 1)[:3])
    sizes.demand(step != 0, "compile", "the step of a loop cannot be 0")
    scope().has_loops = True
    return start, stop, step


def _range(
    bounds: tuple[Size, Size, Size],
    keywords: dict[str, Any],
    part: tuple[Size, Size, Size],
    wrap: Callable[[SymbolicScalar], object] = lambda index: index,
    then: RuntimeRange | None = None,
) -> RuntimeRange:
    """The trips `part` of the loop that has `bounds`."""
    name = f"loop_idx_{keywords.get('idx_name', current().loop_depth)}"

    def index(value: Value) -> object:
        scalar = SymbolicScalar.of(value, name)
        scalar.loop = bounds
        return wrap(scalar)

    start, stop, step = sizes.in_ir(part)
    hints = (PROMISED,) if keywords.get("parallel") else ()
    return RuntimeRange(start, stop, step, index, hints, then, around=options.options)


def _iterated(trips: RuntimeRange) -> RuntimeRange | Iterable[object]:
    recorder = scope().recorder
    return recorder.trips(trips) if recorder else trips


@attrs.frozen
class _Block:
    """A loop of one trip. Like any loop's, the settings that are made inside it end with it."""

    index: SymbolicScalar

    def __iter__(self) -> Iterator[SymbolicScalar]:
        before = options.in_force()
        yield self.index
        options.restore(before)


def loop(*bounds: Size, **keywords: Any) -> RuntimeRange | Iterable[object]:
    """Like PyPTO's, it ignores keywords that it does not know.

    A loop of one trip only groups operations for the device, and what it defines is used after it.
    """
    start, stop, step = _bounds(bounds)
    if isinstance(start, int) and isinstance(step, int) and sizes.same(stop, start + step):
        only = SymbolicScalar(start)
        only.loop = start, stop, step
        recorder = scope().recorder
        return recorder.block(only) if recorder else _Block(only)
    return _iterated(_range((start, stop, step), keywords, (start, stop, step)))


def loop_unroll(*bounds: Size, **keywords: Any) -> RuntimeRange | Iterable[object]:
    """One loop for each factor, the greatest first. Each yields its index and its factor."""
    whole = start, stop, step = _bounds(bounds)
    factors = sorted({*(keywords.get("unroll_list") or ()), 1}, reverse=True)
    require(factors[-1] == 1, f"the factors must be at least 1, not {factors}")
    edges = [start]
    for factor in factors[:-1]:
        groups = combine("max", (stop - edges[-1]) // (step * factor), 0)
        edges.append(size(edges[-1] + groups * step * factor))
    rest = None
    for factor, first, end in reversed(list(zip(factors, edges, [*edges[1:], stop], strict=True))):
        rest = _range(whole, keywords, (first, end, step * factor), functools.partial(_with_factor, factor), rest)
    assert rest
    return _iterated(attrs.evolve(rest, merged=functools.partial(_as_one_loop, whole, keywords, edges, factors)))


def _as_one_loop(
    whole: tuple[Size, Size, Size], keywords: dict[str, Any], edges: Sequence[Size], factors: Sequence[int]
) -> RuntimeRange:
    """The same trips, for a body that ignores the factor. The loop counts them, and computes each one's index."""
    _, stop, step = whole
    counts = [(end - first) // (step * factor) for factor, first, end in zip(factors, edges, edges[1:], strict=False)]
    counts.append(combine("max", (stop - edges[-1] + step - (step > 0) + (step < 0)) // step, 0))

    def index(trip: SymbolicScalar) -> tuple[SymbolicScalar, None]:
        position = SymbolicScalar(edges[0])
        for factor, count in zip(factors, counts, strict=True):
            position, trip = position + trip.min(count) * (step * factor), (trip - count).max(0)
        position.loop = whole
        return position, None

    return _range(whole, keywords, (0, size(sum(counts)), 1), index)


def _with_factor(factor: int, index: SymbolicScalar) -> tuple[SymbolicScalar, int]:
    return index, factor


def _loop_of(index: object) -> tuple[Size, Size, Size]:
    if not (isinstance(index, SymbolicScalar) and index.loop):
        raise Refusal(f"{index!r} is not the index of a pypto.loop")
    return index.loop


def is_loop_begin(scalar: SymbolicScalar) -> SymbolicScalar:
    return scalar == _loop_of(scalar)[0]


def is_loop_end(scalar: SymbolicScalar) -> SymbolicScalar:
    _, stop, step = _loop_of(scalar)
    return scalar <= stop - step if isinstance(step, int) and step < 0 else scalar >= stop - step


def cond(scalar: Size, file: str | None = None, lineno: int | None = None) -> Size:
    """In a jit function an `if` needs no marking. Python's own `if` gets each answer in turn."""
    recorder = scope().recorder
    return recorder.decide(truth(lowered(scalar))) if recorder else scalar
