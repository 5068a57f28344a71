"""Finds the loops of a tensor graph whose trips are independent.

Trips are independent if the loop carries nothing, and for each outer tensor that it writes there is an axis on which
every access of a trip stays inside a window that moves on with the loop's index.
"""

import collections
from collections.abc import Iterator
from typing import Any, TypeAlias

import attrs

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Region, Trait, Value
from ascendcore.ops import graph
from ascendcore.passes.tensors.aliases import Aliases

PROMISED, PROVED, IN_ORDER = "parallel", "independent", "in order"
"""Hints of a `for_loop`. A promise is kept `IN_ORDER` if the trips share a temporary tensor that they write."""

_MAX_TERMS = 64
_Monomial: TypeAlias = frozenset[tuple[Value, int]]
_Polynomial: TypeAlias = dict[_Monomial, int]
_ONE: _Monomial = frozenset()


def _sum(*parts: tuple[int, _Polynomial]) -> _Polynomial:
    total = collections.Counter[_Monomial]()
    for factor, part in parts:
        total.update({monomial: factor * count for monomial, count in part.items()})
    return {monomial: count for monomial, count in total.items() if count}


def _product(a: _Polynomial, b: _Polynomial) -> _Polynomial:
    def times(x: _Monomial, y: _Monomial) -> _Monomial:
        return frozenset((collections.Counter(dict(x)) + collections.Counter(dict(y))).items())

    return _sum(*((p * q, {times(x, y): 1}) for x, p in a.items() for y, q in b.items()))


def _constant(polynomial: _Polynomial) -> int | None:
    return polynomial.get(_ONE, 0) if polynomial.keys() <= {_ONE} else None


class _Polynomials:
    """Integers of the kernel as polynomials. Whatever is not a sum or a product is a variable."""

    def __init__(self, kernel: Kernel) -> None:
        self._known: dict[Value, _Polynomial] = {}
        for op in kernel.body.walk():
            if op.spec is ops.constant and op.result.dtype.is_int:
                self._known[op.result] = _sum((op.args["value"], {_ONE: 1}))
            elif op.spec is ops.binary and (fn := op.args["fn"]) in ("add", "sub", "mul") and op.result.dtype.is_int:
                a, b = map(self.of, op.operands)
                found = _product(a, b) if fn == "mul" else _sum((1, a), (1 if fn == "add" else -1, b))
                if len(found) <= _MAX_TERMS:
                    self._known[op.result] = found

    def of(self, value: Value) -> _Polynomial:
        return self._known.get(value, {frozenset({(value, 1)}): 1})


@attrs.frozen
class _Window:
    """The positions on one axis from `index * pitch + first` up to `index * pitch + end`."""

    pitch: _Polynomial
    first: _Polynomial
    end: _Polynomial


class _Loop:
    def __init__(self, loop: Op, aliases: Aliases, polynomials: _Polynomials) -> None:
        (body,) = loop.regions
        self._index, self._step = body.params[0], polynomials.of(loop.args["step"])
        self._aliases, self._of = aliases, polynomials.of
        self._ops = list(body.walk())
        params = (param for op in self._ops for region in op.regions for param in region.params)
        self._varying = {self._index, *params, *(result for op in self._ops for result in op.results)}
        self._inner_loops = {op.args["body"].params[0]: op for op in self._ops if op.spec is ops.for_loop}
        self.shared = aliases.written_by(loop) - self._varying
        """The roots from outside the loop that it writes."""

    def has_other_effects(self) -> bool:
        """Such as those of a plugin's op, whose order may matter."""
        known = (*vars(graph).values(), ops.check, ops.tensor_view, ops.while_loop)
        return any(not op.spec.effects.none and op.spec not in known for op in self._ops)

    def keeps_trips_apart(self, root: Value) -> bool:
        uses = [(op, value) for op in self._ops for value in op.operands if self._aliases.root(value) is root]
        if len({value for _, value in uses}) > 1:  # the axes of two aliases cannot be compared
            return False
        accesses = [list(self._windows(op, value)) for op, value in uses]
        return any(map(self._are_apart, zip(*accesses, strict=False)))

    def _windows(self, op: Op, tensor: Value) -> Iterator[_Window | None]:
        """For each axis of `tensor`, what `op` may touch of it. An op that takes the whole of it has none."""
        args = op.args
        if op.spec in (graph.tensor_load, graph.tensor_store):
            yield from (self._window(each, {_ONE: 1}) for each in args["position"])
        elif op.spec is graph.tensor_write and args["source"] is not tensor:
            yield from (self._window(at, self._of(n)) for at, n in zip(args["origin"], args["shape"], strict=True))
        elif op.spec is graph.tensor_slice:
            for start, steps in zip(args["origin"], args["steps"], strict=True):
                reaches = ((step, self._of(extent)) for step, extent in zip(steps, args["shape"], strict=True))
                yield self._window(start, _sum(*reaches, (1 - sum(steps), {_ONE: 1})))

    def _window(self, start: Value, length: _Polynomial) -> _Window | None:
        pitch: _Polynomial = {}
        first, end = _Polynomial(), length
        for monomial, factor in self._of(start).items():
            moving = {each for each in monomial if each[0] in self._varying}
            rest = {monomial - moving: factor}
            if not moving:
                first, end = _sum((1, first), (1, rest)), _sum((1, end), (1, rest))
            elif moving == {(self._index, 1)}:
                pitch = _sum((1, pitch), (1, rest))
            elif (span := self._span(moving)) and (_constant(rest) or 0) > 0:
                first, end = _sum((1, first), (factor, span[0])), _sum((1, end), (factor, span[1]))
            else:
                return None
        is_fixed = not any(value in self._varying for each in (first, end) for term in each for value, _ in term)
        return _Window(pitch, first, end) if is_fixed else None

    def _span(self, moving: set[tuple[Value, int]]) -> tuple[_Polynomial, _Polynomial] | None:
        """The least and the greatest value, if this is the index of an inner loop that counts up."""
        (value, power), *others = moving
        if others or power != 1 or not (loop := self._inner_loops.get(value)):
            return None
        start, stop, step = (self._of(loop.args[name]) for name in ("start", "stop", "step"))
        if (stride := _constant(step) or 0) <= 0:
            return None
        length = _constant(_sum((1, stop), (-1, start)))
        if length is None:
            return start, _sum((1, stop), (-1, {_ONE: 1}))
        return start, _sum((1, start), ((length - 1) // stride * stride, {_ONE: 1}))

    def _are_apart(self, windows: tuple[_Window | None, ...]) -> bool:
        """Whether each window ends before any window of the next trip starts."""
        known = [each for each in windows if each]
        if len(known) < len(windows) or any(each.pitch != known[0].pitch for each in known):
            return False
        advance = _product(known[0].pitch, self._step)
        advance = _sum((-1 if (_constant(advance) or 0) < 0 else 1, advance))
        gaps = (_constant(_sum((1, advance), (1, a.first), (-1, b.end))) for a in known for b in known)
        return all(gap is not None and gap >= 0 for gap in gaps)


def mark_independent_loops(kernel: Kernel) -> Kernel:
    aliases, polynomials = Aliases(kernel), _Polynomials(kernel)

    def hints(op: Op) -> tuple[str, ...]:
        if op.carried:
            return ()
        loop = _Loop(op, aliases, polynomials)
        doubtful = {root for root in loop.shared if not loop.keeps_trips_apart(root)}
        if not doubtful and not loop.has_other_effects():
            return (PROVED,)
        if PROMISED not in op.args["hints"]:
            return ()
        # The device gives each trip its own version of a temporary. Here they have one between them.
        return (PROMISED,) if doubtful <= aliases.arguments else (PROMISED, IN_ORDER)

    def marked(op: Op) -> Op:
        args: dict[str, Any] = {name: visit(arg) if isinstance(arg, Region) else arg for name, arg in op.args.items()}
        return attrs.evolve(op, args=args | {"hints": hints(op)} if op.spec is ops.for_loop else args)

    def visit(region: Region) -> Region:
        return attrs.evolve(region, ops=tuple(marked(op) if op.has(Trait.CONTROL) else op for op in region.ops))

    return attrs.evolve(kernel, body=visit(kernel.body))
