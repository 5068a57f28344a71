"""Interval analysis of terms under assumptions. It decides most queries, without the solver."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import TypeAlias

from ascendcore.ir import DType, dtypes
from ascendcore.ir.terms import ARITHMETIC, COMPARISONS, Call, Constant, Term
from ascendcore_symbolic.algebra import contents_of, operands, postorder

Interval: TypeAlias = tuple[int, int]

_ROUNDS = 2
_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}
_EITHER = (0, 1)


def _hull(*values: int) -> Interval:
    return min(values), max(values)


def _corners(fn: str) -> Callable[[Interval, Interval], Interval]:
    """For a function that is monotonic in each operand."""
    return lambda a, b: _hull(*(ARITHMETIC[fn](x, y) for x in a for y in b))


def _shift(fn: str) -> Callable[[Interval, Interval], Interval]:
    return lambda a, b: _corners(fn)(a, b if b[0] >= 0 else (0, 64))


def _quotient(a: Interval, b: Interval) -> Interval:
    divisors = [each for each in (*b, -1, 0, 1) if b[0] <= each <= b[1]]
    return _hull(*(ARITHMETIC["div"](x, y) for x in a for y in divisors))


def _remainder(a: Interval, b: Interval) -> Interval:
    reach = max(abs(b[0]), abs(b[1]), 1) - 1
    by_zero = [-1] if b[0] <= 0 <= b[1] else []
    return _hull(0, max(min(a[0], 0), -reach), min(max(a[1], 0), reach), *by_zero)


def _bits(a: Interval, b: Interval) -> Interval:
    end = 1 << max((~each if each < 0 else each).bit_length() for each in (*a, *b))
    return (-end if min(a[0], b[0]) < 0 else 0), end - 1


def _and(a: Interval, b: Interval) -> Interval:
    limits = [high for low, high in (a, b) if low >= 0]
    return (0, min(limits)) if limits else _bits(a, b)


def _or(a: Interval, b: Interval) -> Interval:
    low, high = _bits(a, b)
    return (low if low else max(a[0], b[0])), high


def _order(fn: str) -> Callable[[Interval, Interval], Interval]:
    return lambda a, b: _hull(*(int(COMPARISONS[fn](x, y)) for x in a for y in b))


def _are_apart(a: Interval, b: Interval) -> bool:
    return a[1] < b[0] or b[1] < a[0]


_RULES: dict[str, Callable[..., Interval]] = {
    **{fn: _corners(fn) for fn in ("add", "sub", "mul", "min", "max")},
    **{fn: _shift(fn) for fn in ("shl", "shr")},
    **{fn: _order(fn) for fn in ("lt", "le", "gt", "ge")},
    "div": _quotient,
    "rem": _remainder,
    "and": _and,
    "or": _or,
    "xor": _bits,
    "eq": lambda a, b: (0, 0) if _are_apart(a, b) else _EITHER,
    "ne": lambda a, b: (1, 1) if _are_apart(a, b) else _EITHER,
    "not": lambda a: (1 - a[1], 1 - a[0]),
    "cast": lambda a: a,
    "select": lambda c, a, b: a if c[0] else _hull(*a, *b) if c[1] else b,
}
"""Each function's result before it wraps."""


def _whole(dtype: DType) -> Interval:
    return dtype.min, dtype.max


def _needed(term: Term) -> tuple[Term, ...]:
    if isinstance(term, Call) and term.fn == "unknown":
        return term.operands[-1:] if contents_of(term) else ()
    return operands(term)


class Intervals:
    def __init__(self, facts: Sequence[Term], fitting: Container[Term] = ()) -> None:
        self.fitting = fitting
        """The terms that are assumed not to overflow."""
        self.narrowed: dict[Term, Interval] = {}
        """The intervals of subterms that the facts have narrowed."""
        self.is_impossible = False
        self._known: dict[Term, Interval] = {}
        for _ in range(_ROUNDS):
            for fact in facts:
                self._assume(fact)
            self._known.clear()
        self.is_impossible |= any(self[fact] == (0, 0) for fact in facts)

    def __getitem__(self, term: Term) -> Interval:
        if term not in self._known:
            for part in postorder([term], self._known, _needed):
                self._known[part] = self._met(self.computed(part), self.narrowed.get(part))
        return self._known[term]

    def value(self, term: Term) -> int | None:
        low, high = self[term]
        return low if low == high else None

    def computed(self, term: Term) -> Interval:
        """The interval that follows from the operands, before the facts narrow it."""
        low, high = self.unwrapped(term)
        if term in self.fitting:
            return self._met((low, high), _whole(term.dtype))
        shift = term.dtype.wrap(low) - low
        return (low + shift, high + shift) if high + shift <= term.dtype.max else _whole(term.dtype)

    def unwrapped(self, term: Term) -> Interval:
        if isinstance(term, Constant):
            return term.value, term.value
        if not isinstance(term, Call) or term.fn == "unknown":
            contents = contents_of(term)
            return contents.interval(self[operands(term)[-1]]) if contents else _whole(term.dtype)
        parts = [self[operand] for operand in term.operands]
        meaning = ARITHMETIC.get(term.fn) or COMPARISONS.get(term.fn)
        if meaning and all(low == high for low, high in parts):
            return _hull(int(meaning(parts[0][0], parts[1][0])))
        return _RULES[term.fn](*parts)

    def may_wrap(self, term: Term) -> bool:
        low, high = self.unwrapped(term)
        return low < term.dtype.min or high > term.dtype.max

    def _met(self, a: Interval, b: Interval | None) -> Interval:
        if b is None or _are_apart(a, b):
            self.is_impossible |= b is not None
            return a
        return max(a[0], b[0]), min(a[1], b[1])

    def _assume(self, fact: Term) -> None:
        pending, seen = [(fact, (1, 1))], set()
        while pending and not self.is_impossible:
            term, wanted = pending.pop()
            self.is_impossible |= wanted[0] > wanted[1]
            before = self[term]
            now = self._met(before, wanted)
            if now != before:
                self._known[term] = self.narrowed[term] = now
            # A condition is propagated again in each round, since its operands may have narrowed.
            has_changed = now != before or (term.dtype is dtypes.bool_ and now != _EITHER and term not in seen)
            if (
                has_changed
                and isinstance(term, Call)
                and term.fn != "unknown"
                and (term in self.fitting or not self.may_wrap(term))
            ):
                seen.add(term)
                pending += self._consequences(term, *now)

    def _consequences(self, term: Call, low: int, high: int) -> Iterator[tuple[Term, Interval]]:
        """Backward propagation: the intervals of the operands, if `low <= term <= high` without overflow."""
        fn, parts = term.fn, term.operands
        if fn in COMPARISONS:
            yield from self._ordered(fn if low else _OPPOSITES[fn], *parts)
        elif fn == "not":
            yield parts[0], (1 - high, 1 - low)
        elif fn == "cast":
            yield parts[0], (low, high)
        elif fn == "select" and (choice := self.value(parts[0])) is not None:
            yield parts[2 - choice], (low, high)
        elif fn == "sub":
            a, b = self[parts[0]], self[parts[1]]
            yield from ((parts[0], (low + b[0], high + b[1])), (parts[1], (a[0] - high, a[1] - low)))
        elif fn in ("add", "mul", "and", "or"):
            for part, other in (parts[::-1], parts):
                least, greatest = self[other]
                if fn == "add":
                    yield part, (low - greatest, high - least)
                elif fn == "mul" and least > 0:
                    yield part, (min(low // least, low // greatest), max(high // least, high // greatest))
                elif term.dtype is dtypes.bool_ and (low == (fn == "and") or least == greatest != low):
                    yield part, (low, high)

    def _ordered(self, fn: str, lhs: Term, rhs: Term) -> Iterator[tuple[Term, Interval]]:
        if fn in ("gt", "ge"):
            lhs, rhs = rhs, lhs
        a, b, gap = self[lhs], self[rhs], int(fn in ("lt", "gt"))
        if fn == "eq":
            yield from ((lhs, b), (rhs, a))
        elif fn != "ne":
            yield from ((lhs, (a[0], b[1] - gap)), (rhs, (a[0] + gap, b[1])))
