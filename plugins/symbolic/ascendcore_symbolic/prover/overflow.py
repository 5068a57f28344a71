"""`int-overflow`: 32-bit arithmetic wraps, so that an address differs from the one that 64-bit arithmetic gives.

An op that reduces a value to a small range stops the tracking, because hash functions overflow on purpose and end
that way. The rules for each op are the same as in `check`.
"""

from typing import Self

from ascendcore.diagnostics import Diagnostic
from ascendcore.ir import Kind, dtypes
from ascendcore.ir.terms import Call, Term
from ascendcore_symbolic.algebra import (
    EXACT,
    FALSE,
    TRUE,
    Source,
    any_of,
    both,
    call,
    can_wrap,
    cast,
    differs,
    equal,
    is_magnitude,
    less,
    negation,
    postorder,
    select,
    source_of,
)
from ascendcore_symbolic.intervals import Intervals
from ascendcore_symbolic.prover.search import Counterexample, Search
from ascendcore_symbolic.prover.verdicts import Objection
from ascendcore_symbolic.tracer import Access, Carry

_RING = {"add": "sum", "sub": "difference", "mul": "product", "shl": "shift"}
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "shl": "<<"}
_HASH_SHIFT = 16


class Widening:
    """Maps a term to its value under 64-bit arithmetic."""

    def __init__(self, whole: Term, intervals: Intervals) -> None:
        self._intervals = intervals
        self._wide: dict[Term, Term] = {}
        self.carried: list[Source] = []
        """The loop-carried subterms that have no closed form."""
        for term in postorder([whole], into=self._passes_on):
            is_suspect = term.dtype.bits == 32 and can_wrap(term) and intervals.may_wrap(term)
            is_suspect = is_suspect and term not in intervals.fitting
            if isinstance(term, Call) and (is_suspect or any(part in self._wide for part in self._passes_on(term))):
                self._wide[term] = self._widened(term, is_suspect)
            elif (source := source_of(term)) and source.carried:
                self.carried.append(source)
        self.is_wrong = self._is_wrong(whole)

    @classmethod
    def of(cls, search: Search, access: Access) -> Self:
        return cls(access.offset, search.problem(access.live, search.fitting(access)).intervals)

    def __getitem__(self, term: Term) -> Term:
        return self._wide.get(term) or cast(term, dtypes.int64)

    def _passes_on(self, term: Term) -> tuple[Term, ...]:
        """The operands whose overflow may propagate to the result."""
        if not isinstance(term, Call) or not term.dtype.is_int or term.dtype.bits < 32 or is_magnitude(term):
            return ()
        parts, is_signed = term.operands, term.dtype.kind is Kind.SIGNED
        match term.fn:
            case "select":
                return parts[1:]
            case "and":
                return tuple(part for part, other in (parts, parts[::-1]) if self._intervals[other][0] < 0)
            case "shr":
                return parts if is_signed and self._intervals[parts[1]][0] < _HASH_SHIFT else ()
            case "div":
                return parts if is_signed else ()
        return parts if term.fn in (*_RING, "cast", "min", "max", "or") else ()

    def _is_wrong(self, term: Term) -> Term:
        return differs(self[term], cast(term, dtypes.int64)) if term in self._wide else FALSE

    def _widened(self, term: Call, is_suspect: bool) -> Term:
        own, operands = cast(term, dtypes.int64), term.operands[term.fn == "select" :]
        a, b = operands[0], operands[-1]
        if term.fn in _RING:
            return call(term.fn, self[a], self[b])
        if term.fn == "cast":  # a cast that only changes the signedness is intended
            keeps_sign = is_suspect or (term.dtype.min <= b.dtype.min and b.dtype.max <= term.dtype.max)
            return self[b] if keeps_sign else select(self._is_wrong(b), self[b], own)
        if term.fn == "select":
            return select(term.operands[0], self[a], self[b])
        if term.dtype is EXACT and term.fn != "div":  # a bound that the prover put on an unknown
            return select(equal(term, a), self[a], self[b])
        *first, last = (part for part in self._passes_on(term) if part in self._wide)
        lost = select(self._is_wrong(a), self._lost(a), self._lost(last)) if first else self._lost(last)
        return select(self._stays_wrong(term, a, b), call("add", own, lost), own)

    def _lost(self, term: Term) -> Term:
        return call("sub", self[term], cast(term, dtypes.int64))

    def _stays_wrong(self, term: Call, a: Term, b: Term) -> Term:
        """Whether a wrapped operand makes a wrong result."""
        match term.fn:
            case "min" | "max":
                return differs(call(term.fn, self[a], self[b]), cast(term, dtypes.int64))
            case "shr":  # a non-negative 64-bit value is usually an unsigned hash
                return both(less(b, _HASH_SHIFT), TRUE if term.dtype is dtypes.int32 else less(a, 0))
            case "and":  # as in x & ~15
                return any_of(both(less(mask, 0), negation(self._is_wrong(mask))) for mask in (a, b))
        return TRUE

    def cause(self, point: Counterexample) -> Call:
        """The innermost subterm that overflows at `point` and affects the result."""
        known = Intervals(point.facts)
        *_, term = self._wide
        while wrong := [each for each in self._passes_on(term) if known[self._is_wrong(each)][1]]:
            is_choice = isinstance(term, Call) and term.fn in ("select", "min", "max")
            term = next((each for each in wrong if is_choice and known[each] == known[term]), wrong[0])
        assert isinstance(term, Call)
        return term


def refutation(search: Search, access: Access, widening: Widening, point: Counterexample) -> Objection:
    cause, name = widening.cause(point), access.memory.name if access.memory else "memory"
    location = search.tracer.origins.get(cause, access.op).location
    text = f"this {_RING.get(cause.fn, 'value')} wraps in {cause.dtype}, on its way to an address"
    details = []
    if point.knows(cause):
        formula = f" {_SIGNS.get(cause.fn)} ".join(str(point[part]) for part in cause.operands)
        details.append(f"{formula} becomes {point[cause]}")
    offset = f"offset {point[access.offset]}" if point.knows(access.offset) else "a wrong offset"
    details.append(f"the {access.kind} at line {access.op.location.line} gets {offset} of {name!r}")
    hint = "widen an operand before the arithmetic, as in tl.program_id(0).to(tl.int64) * stride"
    diagnostic = Diagnostic("int-overflow", text, location, hint, details=tuple(details), related=(access.op.location,))
    return search.refutation(diagnostic, access, point)


def may_carry_a_wrap(search: Search, widening: Widening) -> bool:
    """Whether arithmetic may have wrapped in an earlier trip, in a value of which only bounds are known."""
    params = [source.carried for source in widening.carried]
    for param in params:
        for step in search.tracer.steps:
            for value in step.values if isinstance(step, Carry) and step.param is param else ():
                earlier = Widening(value, search.problem(step.facts).intervals)
                params += (source.carried for source in earlier.carried if source.carried not in params)
                if search.is_possible(step.facts, earlier.is_wrong):
                    return True
    return False
