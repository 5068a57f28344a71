"""`race`: two cores access one element without ordering, and at least one of them writes it.

The second access of a pair gets renamed copies ("twins") of all coordinates, so one query covers all pairs of programs.
"""

import itertools
from collections.abc import Container, Iterator, Mapping, Sequence

import attrs

from ascendcore.diagnostics import Diagnostic
from ascendcore.ir.terms import Symbol, Term
from ascendcore_symbolic.algebra import (
    CORE,
    EXACT,
    FALSE,
    TRUE,
    Coordinate,
    all_of,
    both,
    call,
    coordinates,
    equal,
    less,
    negation,
    plus,
    postorder,
    program,
    source_of,
    sources,
    substitution,
    times,
    within,
)
from ascendcore_symbolic.intervals import Intervals
from ascendcore_symbolic.polynomials import as_term, expanded
from ascendcore_symbolic.prover.order import Order
from ascendcore_symbolic.prover.overflow import Widening
from ascendcore_symbolic.prover.search import Counterexample, Search, open_sources, shown, unproved
from ascendcore_symbolic.prover.verdicts import Answer, Objection, Verdict
from ascendcore_symbolic.scene import SymbolicBuffer
from ascendcore_symbolic.solver import OutOfTime
from ascendcore_symbolic.tracer import CUBE, Access, Step

_VERBS = {"load": "loads", "store": "stores to"}
_HINT = "give each program elements of its own, use an atomic, or split the work into two launches"


def _twins(*terms: Term) -> dict[Term, Term]:
    """Maps the terms and their subterms to copies whose coordinates belong to the second access."""
    symbols = coordinates(*terms)
    keys = [(each, each.key) for each in symbols if isinstance(each.key, Coordinate)]
    return substitution(terms, {each: Symbol(EXACT, attrs.evolve(key, twin=True)) for each, key in keys})


def _overlap(a: Access, b: Access, twins: Mapping[Term, Term]) -> Term:
    assert a.memory
    assert b.memory
    ours, theirs = a.element.size, b.element.size
    lead = b.memory.origin(b.element) - a.memory.origin(a.element)
    if ours == theirs:
        return equal(a.offset, plus(twins[b.offset], lead // ours))
    first, second = times(a.offset, ours), plus(times(twins[b.offset], theirs), lead)
    return both(less(first, plus(second, theirs)), less(second, plus(first, ours)))


class Races:
    def __init__(self, search: Search, wrapping: Container[Step]) -> None:
        """The lanes that wrap in the `wrapping` accesses have been reported, and are left out."""
        self._search, self._order, self._wrapping = search, Order(search), wrapping
        self._spans: dict[Access, range] = {}

    def _reached(self, access: Access) -> Term:
        """The condition that a lane accesses memory. Lanes that are out of bounds do not."""
        is_inside = within(access.offset, *access.memory.extent(access.element)) if access.memory else TRUE
        is_right = negation(Widening.of(self._search, access).is_wrong) if access in self._wrapping else TRUE
        return all_of([*access.live, is_inside, is_right])

    def judge(self, accesses: Sequence[Access]) -> Iterator[Verdict]:
        """A race counts against both accesses, and is reported at the later one."""
        if not self._order.has_cores and all(extent.is_constant(1) for extent in self._search.scene.grid):
            return
        settled: set[Access] = set()
        for memory in dict.fromkeys(access.memory for access in accesses):
            if memory and self._is_partitioned(memory, accesses):
                accesses = [access for access in accesses if access.memory is not memory]
        for b, a in itertools.combinations_with_replacement(accesses, 2):
            if settled >= {a, b} or not self._may_conflict(a, b) or self._are_apart(a, b):
                continue
            try:
                self._search.clock.check()
                with self._search.about(a.offset, b.offset):
                    objection = self._judge_pair(a, b)
            except OutOfTime:
                objection = unproved(a.op.location, _claim(a, b), open_sources(a.offset, b.offset))
            if objection:
                is_final = objection.answer is Answer.REFUTED and not objection.sizes  # or smaller sizes may follow
                if is_final or self._search.clock.has_run_out:
                    settled |= {a, b}
                yield from (Verdict(each.op.location, each.subject, (objection,)) for each in (a, b))

    def _are_apart(self, a: Access, b: Access) -> bool:
        """Whether intervals show that no byte is touched by both. An unrolled loop makes thousands of such pairs."""
        if not (a.memory and b.memory):
            return False
        ours, theirs = self._bytes(a, a.memory), self._bytes(b, b.memory)
        return ours.stop <= theirs.start or theirs.stop <= ours.start

    def _bytes(self, access: Access, memory: SymbolicBuffer) -> range:
        if access not in self._spans:
            low, high = self._search.problem(access.live).intervals[access.offset]
            origin, size = memory.origin(access.element), access.element.size
            self._spans[access] = range(origin + low * size, origin + (high + 1) * size)
        return self._spans[access]

    def _is_partitioned(self, memory: SymbolicBuffer, accesses: Sequence[Access]) -> bool:
        """Whether intervals show that programs access disjoint ranges. That saves hundreds of queries."""
        group = [each for each in accesses if not each.memory or each.memory.storage == memory.storage]
        is_plain = all(each.memory is memory and each.element.size == memory.dtype.size for each in group)
        if not is_plain or self._order.has_cores or self._search.scene.sizes:
            return False
        strides, ends = set(), list[int]()
        for access in group:
            fitting = self._search.fitting(access)
            intervals, rest = self._search.problem(access.live, fitting).intervals, expanded(access.offset)
            if any(intervals.may_wrap(part) and part not in fitting for part in postorder([access.offset])):
                return False
            strides.add(tuple(rest.pop(frozenset({(program(axis), 1)}), 0) for axis in range(3)))
            ends += intervals[as_term(rest)]
        width, extents = max(ends) - min(ends) + 1, [Intervals(())[each][1] for each in self._search.scene.grid]
        for stride, extent in sorted(zip(map(abs, min(strides)), extents, strict=True)):
            if extent > 1 and stride < width:
                return False
            width += stride * (extent - 1)
        return len(strides) == 1

    def _may_conflict(self, a: Access, b: Access) -> bool:
        if any(each.memory and each.memory.is_on_chip for each in (a, b)):
            is_shared = a.memory is b.memory and self._order.has_cores
        else:
            is_shared = not (a.memory and b.memory) or a.memory.storage == b.memory.storage
        are_atomic = all(each.reads and each.writes for each in (a, b))
        is_polled = any(each.op.is_volatile for each in (a, b))
        return is_shared and (a.writes or b.writes) and not (are_atomic or is_polled)

    def _judge_pair(self, a: Access, b: Access) -> Objection | None:
        search, places = self._search, (*map(program, range(3)), CORE)
        fitting, is_reached = search.fitting(b), self._reached(b)
        twins = _twins(is_reached, b.offset, b.stored or TRUE, *places, *b.registers.values(), *fitting)
        is_same_program = all_of(equal(each, twins[each]) for each in places[:3])
        is_unordered, is_surely_unordered = self._order.between(a, b, twins, is_same_program)
        if a.memory and a.memory.is_on_chip:
            is_unordered = both(is_same_program, is_unordered)
        given = self._reached(a), twins[is_reached], is_unordered
        fitting = {*search.fitting(a), *(twins[each] for each in fitting)}
        if not (a.memory and b.memory):
            is_open = search.is_possible(given, TRUE)
            return unproved(a.op.location, _claim(a, b), sources(a.buffer, b.buffer)) if is_open else None
        collides = _overlap(a, b, twins)
        if not search.is_possible(given, collides, fitting):
            return None
        differ = _values_differ(a, b, twins)
        if differ != TRUE and not search.is_possible((*given, collides), differ, fitting):
            return None
        # Stored values usually come from arbitrary data, so it is enough that they can differ.
        is_arbitrary = differ != TRUE and all(each.is_data or not each.location for each in sources(differ))
        chosen, needed = (both(differ, _in_step(a, b, twins)), TRUE) if is_arbitrary else (TRUE, differ)
        point = search.find((*given, is_surely_unordered, needed), collides, fitting, chosen)
        if point and point.is_certain:
            return search.refutation(self._diagnostic(a, b, point, twins, differ), a, point)
        causes = open_sources(collides) or open_sources(*given) or open_sources(differ)
        if causes and search.is_possible((*given, is_surely_unordered), collides, fitting):
            rule = f"it holds if no two programs get one offset from {shown(a.offset)}, or if they store one value"
            return unproved(a.op.location, _claim(a, b), causes, *[rule] * (a is b))
        reason = "the two touch one element, and only a lock, a flag or a chain of events might order them"
        hint = "if one does, say so with `# ascendcore: ignore[race]`; `ascendcore check` follows it in one run"
        return unproved(a.op.location, _claim(a, b), (), reason=reason, hint=hint)

    def _diagnostic(
        self, a: Access, b: Access, point: Counterexample, twins: Mapping[Term, Term], differ: Term
    ) -> Diagnostic:
        assert a.memory
        assert b.memory

        def actor(access: Access, names: Mapping[Term, Term]) -> str:
            core = "the cube core of " if access.core == CUBE else f"vector core {point[names.get(CORE, CORE)]} of "
            verb = _VERBS.get(access.kind, "atomically updates")
            return f"{core * self._order.has_cores}program {point.program(names)} {verb}"

        line, alias = b.op.location.line, "it" if a.memory is b.memory else f"it, as {b.memory.name!r},"
        ours = f"{actor(a, {})} {a.memory.name!r} at offset {point[a.offset]}"
        details = [f"line {line}: {b.op.location.source}"] * (a.op.location != b.op.location)
        details.append("no atomic, event or barrier orders the two")
        if sources(differ):
            details.append("the values are computed from different inputs, so only chance makes them equal")
        text = f"{ours}, and {actor(b, twins)} {alias} at line {line}"
        return Diagnostic("race", text, a.op.location, _HINT, details=tuple(details), related=(b.op.location,))


def _values_differ(a: Access, b: Access, twins: Mapping[Term, Term]) -> Term:
    """Two stores of the same value are not a race."""
    if a.kind == b.kind == "store" and a.stored and b.stored and a.element is b.element:
        return negation(call("eq", a.stored, twins[b.stored])) if a.stored != twins[b.stored] else FALSE
    return TRUE


def _in_step(a: Access, b: Access, twins: Mapping[Term, Term]) -> Term:
    """Requires equal lanes and trips for opaque results such as `dot`, whose other lanes might hold equal values."""
    parts = postorder(each.stored for each in (a, b) if each.stored)
    closed = coordinates(*(part for part in parts if (source := source_of(part)) and source.location))
    kinds = ((each, each.key.kind) for each in closed if isinstance(each.key, Coordinate))
    return all_of(equal(each, twins[each]) for each, kind in kinds if kind not in ("program", "core") and each in twins)


def _claim(a: Access, b: Access) -> str:
    other = "itself" if a is b else f"the {b.kind} at line {b.op.location.line}"
    return f"this {a.kind} does not race with {other}"
