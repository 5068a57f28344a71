"""The report that backend `symbolic` gives for a launch."""

import contextlib
import contextvars
import functools
from collections.abc import Iterator, Mapping, Sequence

import attrs

import ascendcore
from ascendcore import ops
from ascendcore.backend import Launch, Walker
from ascendcore.diagnostics import Location
from ascendcore.ir import Op, Shape, Trait
from ascendcore.ir.terms import Symbol, Term
from ascendcore_symbolic import tracer
from ascendcore_symbolic.algebra import exact, greatest, is_lane, lane, least, less, minus, plus, sources
from ascendcore_symbolic.exclusive import exclusive
from ascendcore_symbolic.extremes import Extremes, inequalities
from ascendcore_symbolic.intervals import Intervals
from ascendcore_symbolic.polynomials import ONE, as_term, expanded, text
from ascendcore_symbolic.scene import Scene, SymbolicBuffer
from ascendcore_symbolic.solver import Clock, OutOfTime, Problem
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
class ViewReport:
    location: Location
    tensor: str
    """Empty for a result that has no memory yet."""
    shape: tuple[Quantity, ...]
    offsets: tuple[Quantity, ...]
    valid_shape: tuple[Quantity, ...]

    def __str__(self) -> str:
        shape, offsets, valid = (", ".join(map(str, each)) for each in (self.shape, self.offsets, self.valid_shape))
        return f"line {self.location.line}: view {self.tensor or 'a result'} [{shape}] at [{offsets}], valid [{valid}]"


@attrs.frozen
class Report:
    kernel: str
    location: Location
    grid: tuple[int, int, int]
    parameters: Mapping[str, int]
    shapes: Mapping[str, Shape]
    loops: tuple[LoopReport, ...]
    views: tuple[ViewReport, ...]
    accesses: tuple[AccessReport, ...]
    reads: Mapping[str, Span]
    writes: Mapping[str, Span]

    def __str__(self) -> str:
        parameters = "".join(f", {name} = {value}" for name, value in self.parameters.items())
        lines = [f"{self.location}: {self.kernel}, grid = {list(self.grid)}{parameters}"]
        lines += sorted(dict.fromkeys(map(str, (*self.loops, *self.views, *self.accesses))), key=_line_number)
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
    with exclusive():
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
        steps = [step for step in self._steps if self._happens(step)]
        accesses = [step for step in steps if isinstance(step, tracer.Access) and not _is_temporary(step.memory)]
        reads = self._spans([access for access in accesses if access.reads])
        writes = self._spans([access for access in accesses if access.writes])
        memories = self._scene.memories
        shown = (each for k, each in enumerate(memories) if k < launch.passed or each.name in reads | writes)
        return Report(
            self._kernel.name,
            self._kernel.location,
            launch.grid,
            {str(term): int(value) for term, value in values if isinstance(term, Symbol)},
            {memory.name: memory.buffer.layout[0] for memory in shown if not _is_temporary(memory)},
            tuple(self._loop(step) for step in steps if isinstance(step, tracer.Loop) and not _cuts_tiles(step.op)),
            tuple(self._view(step) for step in steps if isinstance(step, tracer.View)),
            tuple(self._access(access) for access in accesses if not any(map(_cuts_tiles, access.loops))),
            reads,
            writes,
        )

    def _happens(self, step: tracer.Step) -> bool:
        facts = step.live if isinstance(step, tracer.Access) else step.facts
        is_told = isinstance(step, tracer.Access | tracer.Loop | tracer.View)
        return is_told and not Problem((*self._scene.facts, *facts), self._clock).is_excluded()

    def _least(self, term: Term, facts: Sequence[Term]) -> int:
        """The minimum of `term`, or a lower bound if time runs out."""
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

    def _view(self, view: tracer.View) -> ViewReport:
        parts = (
            tuple(self._quantity(term, view.facts) for term in each)
            for each in (view.extents, view.offsets, view.valid)
        )
        return ViewReport(view.op.location, view.op.args["name"], *parts)

    def _access(self, access: tracer.Access) -> AccessReport:
        valid = tuple(self._quantity(_valid_extent(access, axis), access.facts) for axis in range(len(access.shape)))
        name = access.memory.name if access.memory else "memory"
        return AccessReport(access.op.location, access.kind, name, access.shape, valid)

    def _spans(self, accesses: list[tracer.Access]) -> dict[str, Span]:
        memories = dict.fromkeys(each.memory for each in accesses if each.memory and not each.memory.is_on_chip)
        groups = {memory.name: [each for each in accesses if each.memory is memory] for memory in memories}
        return {name: Span(self._end(group, 1), self._end(group, -1)) for name, group in groups.items()}

    def _end(self, accesses: list[tracer.Access], sign: int) -> Quantity:
        """The first offset for a `sign` of 1, and the last for -1."""
        offsets = [(each.own_offsets[sign < 0], each.live) for each in accesses]
        signed = [(offset if sign > 0 else minus(0, offset), facts) for offset, facts in offsets]
        bounds: list[Term] = []
        for term, facts in signed:
            bound = Extremes((*self._scene.facts, *facts)).lowest(term)
            if not any(self._is_at_most(other, bound) for other in bounds):
                bounds = [*(other for other in bounds if not self._is_at_most(bound, other)), bound]
        ends = [as_term(expanded(bound if sign > 0 else minus(0, bound))) for bound in bounds]
        end = functools.reduce(least if sign > 0 else greatest, ends)
        if sources(end):
            return Quantity(text(end), None, None)
        number = sign * min(self._least(term, facts) for term, facts in signed)
        if any(access.buffer.symbols() for access in accesses):  # the expression would be one of addresses
            end = exact(number)
        return Quantity(text(end), number, number, Intervals(self._scene.facts).value(end) == number)

    def _is_at_most(self, a: Term, b: Term) -> bool:
        """Whether `a <= b`, assuming only that the parameters that are positive in this launch are positive."""
        pinned = Intervals(self._scene.facts)
        signs = [less(0, each) for each in a.symbols() | b.symbols() if pinned[each][0] > 0]
        return Intervals(signs)[as_term(expanded(minus(b, a)))][0] >= 0


def _cuts_tiles(loop: Op) -> bool:
    """Whether the loop is a part of one op, so that the kernel's source does not show it."""
    return "tiles" in loop.args["hints"] if loop.spec is ops.for_loop else not loop.has(Trait.LOOP)


def _is_temporary(memory: SymbolicBuffer | None) -> bool:
    return memory is not None and memory.name.endswith(" temporaries")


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
