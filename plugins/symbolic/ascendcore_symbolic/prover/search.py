"""Searches for counterexamples, and tells real ones from those that may be spurious.

Unknowns over-approximate the kernel. So a model is a refutation only if it faults for all values of the unknowns.
"""

import contextlib
from collections.abc import Container, Iterator, Mapping, Sequence

import attrs

from ascendcore.diagnostics import Diagnostic, Location
from ascendcore.ir.terms import Constant, Term
from ascendcore_symbolic.algebra import (
    CORE,
    TRUE,
    Source,
    all_of,
    can_wrap,
    clamp,
    conjuncts,
    contents_of,
    coordinates,
    equal,
    is_lane,
    lane,
    lineage,
    negation,
    operands,
    postorder,
    program,
    source_of,
    sources,
    substitution,
    trip,
    unknowns_in,
    wraps,
)
from ascendcore_symbolic.intervals import Intervals
from ascendcore_symbolic.polynomials import text
from ascendcore_symbolic.prover.verdicts import Objection
from ascendcore_symbolic.solver import Clock, Problem
from ascendcore_symbolic.tracer import Access, Step, Tracer

_ROUNDS = 4
_MAX_LOADS_SHOWN = 6
_SECONDS_FOR_DATA = 3.0
_SECONDS_BEFORE_READING = 0.1
_SECONDS_TO_FIT = 1.0
_SECONDS_TO_SHRINK = 4.0


@attrs.frozen
class Counterexample:
    """A possible counterexample: values for the sizes, the coordinates and the data that may be chosen."""

    values: Mapping[Term, int]
    sizes: Mapping[str, int]
    is_certain: bool
    is_smallest: bool
    loads: tuple[Term, ...]
    """The loads from tensors with known contents on which the fault depends."""

    @property
    def facts(self) -> list[Term]:
        return [equal(term, value) for term, value in self.values.items()]

    def __getitem__(self, term: Term) -> int:
        """The value of `term` here. If that is not determined, the possible value that is nearest to 0."""
        low, high = Intervals(self.facts)[term]
        return min(max(0, low), high)

    def knows(self, term: Term) -> bool:
        return Intervals(self.facts).value(term) is not None

    def program(self, twins: Mapping[Term, Term] | None = None) -> tuple[int, int, int]:
        x, y, z = (self[(twins or {}).get(each, each)] for each in map(program, range(3)))
        return x, y, z

    def data(self) -> Iterator[str]:
        for term in self.values:
            if (source := source_of(term)) and source.limits:
                yield f"{source}[{self[operands(term)[1]]}] = {self[clamp(term, *source.limits)]}"
        for term in self.loads[:_MAX_LOADS_SHOWN]:
            contents, offset = contents_of(term), self[operands(term)[-1]]
            if contents and contents.first <= offset <= contents.last:
                yield f"{source_of(term)}[{offset}] = {contents[offset]}"

    def place(self, step: Step, vector_cores: int) -> Iterator[str]:
        """Describes the core, the trips and the lane."""
        if vector_cores > 1:
            yield f"vector core {self[CORE]}"
        yield from (f"trip {self[trip(k)]} of the loop at line {op.location.line}" for k, op in enumerate(step.loops))
        if step.shape:
            yield f"lane {[self[lane(axis)] for axis in range(len(step.shape))]}"


class Search:
    """Its methods raise `OutOfTime` rather than guess."""

    def __init__(self, tracer: Tracer, readable: Container[str] = ()) -> None:
        """What depends on the `readable` tensors can be asked again with their values, so it gets little time."""
        self._readable = readable
        self.tracer, self.scene, self.clock = tracer, tracer.scene, tracer.clock
        self._fitting: dict[Access, set[Term]] = {}

    @contextlib.contextmanager
    def about(self, *terms: Term) -> Iterator[None]:
        """Limits the time for queries about loaded values, so that they leave time for the others."""
        outer = self.clock
        if any(source.name in self._readable for source in lineage(*terms)):
            self.clock = outer.part(_SECONDS_BEFORE_READING)
        elif any(source.contents or (source.is_data and not source.is_exact) for source in sources(*terms)):
            self.clock = outer.part(_SECONDS_FOR_DATA)
        try:
            yield
        finally:
            self.clock = outer

    def fitting(self, access: Access) -> set[Term]:
        """The subterms of the offset and mask that are quickly proved not to overflow. They simplify later queries."""
        if access not in self._fitting:
            found = self._fitting[access] = set()
            given = [fact for fact in conjuncts(*access.live) if not sources(fact)]
            intervals = self.problem(given).intervals
            for term in postorder((*given, access.offset), into=lambda each: () if source_of(each) else operands(each)):
                if can_wrap(term) and intervals.may_wrap(term) and not sources(term):
                    problem = self.problem((*given, wraps(term)), found, self.clock.part(_SECONDS_TO_FIT))
                    if problem.is_excluded():
                        found.add(term)
                        intervals = self.problem(given, found).intervals
        return self._fitting[access]

    def problem(self, facts: Sequence[Term], fitting: Container[Term] = (), clock: Clock | None = None) -> Problem:
        return Problem((*self.scene.facts, *facts), clock or self.clock, fitting)

    def is_possible(self, given: Sequence[Term], fault: Term, fitting: Container[Term] = ()) -> bool:
        """A mask that is computed from data can be large, and seldom matters, so it is left out at first."""
        whole = self.problem((*given, fault), fitting)
        relevant = set(sources(fault))
        simple = [fact for fact in conjuncts(*given) if relevant.issuperset(sources(fact))]
        is_worth_it = len(simple) < len(conjuncts(*given)) and not whole.intervals.is_impossible
        return not (is_worth_it and self.problem((*simple, fault), fitting).is_excluded()) and whole.is_possible()

    def find(
        self, given: Sequence[Term], fault: Term, fitting: Container[Term] = (), chosen: Term = TRUE
    ) -> Counterexample | None:
        """The smallest certain counterexample, or else an uncertain one, or None. `chosen` need only be satisfiable."""
        if not self.is_possible((*given, chosen), fault, fitting):
            return None
        facts, claim, point = [*given, fault, chosen], all_of([*given, fault]), None
        open_unknowns = [each for each in unknowns_in(claim) if open_sources(each)]
        for _ in range(_ROUNDS):
            problem = self.problem(facts, fitting)
            if not problem.is_possible():
                break
            point = self._smallest(problem, claim)
            if not open_unknowns:
                return attrs.evolve(point, is_certain=True)
            escape = self.problem((*point.facts, negation(claim)))
            if not escape.is_possible():
                return attrs.evolve(point, is_certain=True)
            # Refinement: the next candidate must also fault for the values that made this one safe.
            values: dict[Term, Term] = {each: Constant(each.dtype, escape.value(each)) for each in open_unknowns}
            facts.append(substitution([claim], values)[claim])
        return point

    def _smallest(self, problem: Problem, claim: Term) -> Counterexample:
        chosen = [term for term in postorder([claim]) if source_of(term) and not open_sources(term)]
        loads = tuple(filter(contents_of, chosen))  # these follow from the other values
        chosen = [term for term in chosen if not contents_of(term)]
        places = sorted(coordinates(claim), key=is_lane)
        with problem.for_at_most(_SECONDS_TO_SHRINK):
            is_smallest = problem.shrink(self.scene.sizes)
            problem.shrink(places)
        values = {term: problem.value(term) for term in (*self.scene.sizes, *places, *chosen)}
        return Counterexample(values, {str(size): values[size] for size in self.scene.sizes}, False, is_smallest, loads)

    def refutation(self, diagnostic: Diagnostic, step: Step, point: Counterexample) -> Objection:
        place = ", ".join(point.place(step, self.tracer.vector_cores))
        data = list(point.data())
        details = [f"at {place}"] * bool(place) + [f"with {', '.join(dict.fromkeys(data))}"] * bool(data)
        details += sizes_note(point.sizes, is_smallest=point.is_smallest)
        placed = attrs.evolve(diagnostic, program=point.program(), details=(*details, *diagnostic.details))
        return Objection(placed, point.sizes)


def sizes_note(sizes: Mapping[str, int], *, is_smallest: bool) -> list[str]:
    listed = ", ".join(f"{name} = {value}" for name, value in sizes.items())
    return [f"{'the smallest ' * is_smallest}sizes that break it: {listed}"] if sizes else []


def unproved(
    location: Location, claim: str, causes: Sequence[Source], *details: str, reason: str = "", hint: str = ""
) -> Objection:
    """An `unproved` warning. The default reason is the first of `causes`, or a timeout if there is none."""
    if causes and not reason:
        cause = causes[0]
        where = f" at line {cause.location.line}" if cause.location and cause.location.line != location.line else ""
        reason = f"it depends on {cause.meaning}{where}"
    elif not reason:
        reason, hint = "the solver ran out of time", hint or "narrow the ranges, or make a size or a stride a number"
    diagnostic = Diagnostic("unproved", f"cannot prove that {claim}: {reason}", location, hint, details=details)
    return Objection(diagnostic, is_about_data=any(each.is_data for each in causes))


def open_sources(*terms: Term) -> list[Source]:
    return [source for source in sources(*terms) if not source.is_exact]


def shown(term: Term) -> str:
    return text(term, depth=3)
