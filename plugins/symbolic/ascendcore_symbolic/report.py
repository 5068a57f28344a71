"""What backend `symbolic` tells of a launch."""

import contextlib
import contextvars
import functools
from collections.abc import Iterator, Mapping, Sequence

import attrs

import ascendcore
from ascendcore.backend import Launch, Walker
from ascendcore.diagnostics import Location
from ascendcore.ir import Shape
from ascendcore.ir.terms import Symbol, Term
from ascendcore_symbolic import tracer
from ascendcore_symbolic.algebra import exact, greatest, is_lane, lane, least, minus, plus, sources
from ascendcore_symbolic.extremes import Extremes, inequalities, lesser_of
from ascendcore_symbolic.intervals import Intervals
from ascendcore_symbolic.polynomials import ONE, as_term, expanded, text
from ascendcore_symbolic.scene import Scene
from ascendcore_symbolic.solver import Clock, OutOfTime, Problem, one_at_a_time
from ascendcore_symbolic.walk import walk

_collectors: contextvars.ContextVar[list["Report"] | None] = contextvars.ContextVar("collectors", default=None)


@attrs.frozen
class Quantity:
    """An expression, with its least and greatest value in this launch. Both are None if they depend on data."""

    expression: str
    least: int | None
    greatest: int | None
    is_exact: bool = True
    """If not, the expression is a bound that this launch does not reach."""

    def __str__(self) -> str:
        if not self.is_exact:
            return f"{self.least} (within {self.expression})"
        numbers = str(self.least) if self.least == self.greatest else f"{self.least} to {self.greatest}"
        return self.expression if self.least is None or numbers == self.expression else f"{self.expression} = {numbers}"


@attrs.frozen
class Span:
    """The first and the last offset that is touched, in elements from the argument's first one."""

    first: Quantity
    last: Quantity

    def __str__(self) -> str:
        return f"from {self.first} to {self.last}"


@attrs.frozen
class LoopReport:
    location: Location
    bounds: tuple[Quantity, ...]
    """The start, stop and step of a `for`. A `while` has none."""
    trips: Quantity

    def __str__(self) -> str:
        if not self.bounds:
            return f"line {self.location.line}: while, with trips: {self.trips}"
        return f"line {self.location.line}: range({', '.join(map(str, self.bounds))}), with trips: {self.trips}"


@attrs.frozen
class AccessReport:
    location: Location
    op: str
    argument: str
    shape: Shape
    valid_shape: tuple[Quantity, ...]
    """On each axis, where the mask ends."""

    def __str__(self) -> str:
        valid = ", ".join(map(str, self.valid_shape))
        shown = f"line {self.location.line}: {self.op} {self.argument} {list(self.shape)}"
        return shown if f"[{valid}]" == str(list(self.shape)) else f"{shown}, valid [{valid}]"


@attrs.frozen
class Report:
    kernel: str
    location: Location
    grid: tuple[int, int, int]
    parameters: Mapping[str, int]
    shapes: Mapping[str, Shape]
    loops: tuple[LoopReport, ...]
    accesses: tuple[AccessReport, ...]
    reads: Mapping[str, Span]
    writes: Mapping[str, Span]

    def __str__(self) -> str:
        parameters = "".join(f", {name} = {value}" for name, value in self.parameters.items())
        lines = [f"{self.location}: {self.kernel}, grid = {list(self.grid)}{parameters}"]
        lines += sorted(dict.fromkeys(map(str, (*self.loops, *self.accesses))), key=_line_number)
        for name, shape in self.shapes.items():
            uses = (("read", self.reads), ("written", self.writes))
            spans = "; ".join(f"{verb} {spans[name]}" for verb, spans in uses if name in spans)
            lines.append(f"{name} {list(shape)}: {spans or 'not touched'}")
        return "\n  ".join(lines)


def _line_number(line: str) -> int:
    return int(line.removeprefix("line ").partition(":")[0])


@contextlib.contextmanager
def reports() -> Iterator[list[Report]]:
    """Run kernels on backend `symbolic` inside a `with` block, and collect its reports instead of printing them."""
    found: list[Report] = []
    token = _collectors.set(found)
    try:
        with ascendcore.use("symbolic"):
            yield found
    finally:
        _collectors.reset(token)


def run(walker: Walker, launch: Launch) -> None:
    with one_at_a_time:
        report = _Reporter(walker, launch).report()
    if (found := _collectors.get()) is None:
        print(report)
    else:
        found.append(report)


class _Reporter:
    def __init__(self, walker: Walker, launch: Launch) -> None:
        self._launch, self._kernel, self._clock = launch, walker.kernel, Clock()
        self._scene = Scene.named(walker, launch)
        self._steps = walk(walker, self._scene, self._clock).steps

    def report(self) -> Report:
        launch, values = self._launch, zip(self._scene.arguments, self._launch.arguments, strict=True)
        accesses = [step for step in self._steps if isinstance(step, tracer.Access) and self._happens(step.live)]
        loops = [step for step in self._steps if isinstance(step, tracer.Loop) and self._happens(step.facts)]
        return Report(
            self._kernel.name,
            self._kernel.location,
            launch.grid,
            {str(term): int(value) for term, value in values if isinstance(term, Symbol)},
            {buffer.name: tuple(getattr(buffer.owner, "shape", ())) for buffer in launch.buffers[: launch.passed]},
            tuple(map(self._loop, loops)),
            tuple(map(self._access, accesses)),
            self._spans([access for access in accesses if access.reads]),
            self._spans([access for access in accesses if access.writes]),
        )

    def _happens(self, facts: Sequence[Term]) -> bool:
        with contextlib.suppress(OutOfTime):
            return Problem((*self._scene.facts, *facts), self._clock).is_possible()
        return True

    def _least(self, term: Term, facts: Sequence[Term]) -> int:
        """If time runs out, a number that is no greater."""
        facts = (*self._scene.facts, *facts)
        with contextlib.suppress(OutOfTime):
            return Problem(facts, self._clock).minimise(term)
        return Intervals(facts)[term][0]

    def _quantity(self, term: Term, facts: Sequence[Term]) -> Quantity:
        if _depends_on_data(term, Intervals((*self._scene.facts, *facts))):
            return Quantity(text(term), None, None)
        return Quantity(text(term), self._least(term, facts), -self._least(minus(0, term), facts))

    def _loop(self, loop: tracer.Loop) -> LoopReport:
        bounds = tuple(self._quantity(bound, loop.facts) for bound in loop.bounds)
        trips = self._quantity(loop.trips, loop.facts)
        if len(bounds) == 3:
            start, stop, step = loop.bounds
            distance = text(minus(stop, start))
            trips = attrs.evolve(
                trips, expression=distance if step.is_constant(1) else f"cdiv({distance}, {text(step)})"
            )
        elif trips.least is not None:
            trips = attrs.evolve(trips, expression=f"while@{loop.op.location.line}")
        return LoopReport(loop.op.location, bounds, trips)

    def _access(self, access: tracer.Access) -> AccessReport:
        valid = tuple(self._quantity(_valid_extent(access, axis), access.facts) for axis in range(len(access.shape)))
        name = access.memory.name if access.memory else "memory"
        return AccessReport(access.op.location, access.op.name, name, access.shape, valid)

    def _spans(self, accesses: list[tracer.Access]) -> dict[str, Span]:
        memories = dict.fromkeys(each.memory for each in accesses if each.memory and not each.memory.is_on_chip)
        groups = {memory.name: [each for each in accesses if each.memory is memory] for memory in memories}
        return {name: Span(self._end(group, 1), self._end(group, -1)) for name, group in groups.items()}

    def _end(self, accesses: list[tracer.Access], sign: int) -> Quantity:
        """The first offset for a `sign` of 1, and the last for -1."""
        offsets = [(each.own_offsets[sign < 0], each.live) for each in accesses]
        signed = [(offset if sign > 0 else minus(0, offset), facts) for offset, facts in offsets]
        bounds = list(dict.fromkeys(Extremes((*self._scene.facts, *facts)).lowest(term) for term, facts in signed))
        while len(bounds) > 1 and (both := lesser_of(*bounds[-2:])) in bounds[-2:] and both is not None:
            bounds[-2:] = [both]
        ends = [as_term(expanded(bound if sign > 0 else minus(0, bound))) for bound in bounds]
        end = functools.reduce(least if sign > 0 else greatest, ends)
        number = None if sources(end) else sign * min(self._least(term, facts) for term, facts in signed)
        return Quantity(text(end), number, number, number is None or Intervals(self._scene.facts).value(end) == number)


def _depends_on_data(term: Term, intervals: Intervals) -> bool:
    return bool(sources(term)) and intervals.value(term) is None


def _valid_extent(access: tracer.Access, axis: int) -> Term:
    extent, own = exact(access.shape[axis]), frozenset({(lane(axis), 1)})
    for varying, limit in inequalities(access.mask):
        if varying.pop(own, None) == {ONE: 1}:
            for product, scale in varying.items():
                limit = minus(limit, as_term({each | product: count for each, count in scale.items()}))
            if not any(map(is_lane, limit.symbols())):
                extent = least(extent, plus(limit, 1))
    return extent if extent.is_constant(access.shape[axis]) else greatest(0, extent)
