"""Encodes terms as z3 integers. Overflow is encoded only where interval analysis cannot rule it out."""

import operator
from collections.abc import Callable, Hashable
from typing import Any

import z3

from ascendcore.ir import dtypes
from ascendcore.ir.terms import COMPARISONS, Call, Term
from ascendcore_symbolic.algebra import call, contents_of, exact, operands, postorder
from ascendcore_symbolic.intervals import Intervals
from ascendcore_symbolic.lookups import Lookups
from ascendcore_symbolic.polynomials import ONE, added, factors, multiplied
from ascendcore_symbolic.products import Formula, Products

_LOGIC = {"and": z3.And, "or": z3.Or, "xor": z3.Xor, "not": z3.Not}
_PLAIN: dict[str, Callable[..., Formula]] = {
    **COMPARISONS,
    "add": operator.add,
    "sub": operator.sub,
    "min": lambda a, b: z3.If(a < b, a, b),
    "max": lambda a, b: z3.If(a < b, b, a),
    "cast": lambda a: a,
}
_LONGEST_SHIFT = 64


class Encoding:
    """Maps terms to formulas. A formula equals its term only if `constraints` hold."""

    def __init__(self, intervals: Intervals) -> None:
        self.constraints: list[Formula] = []
        self._intervals = intervals
        self._formulas: dict[Term, Formula] = {}
        self._shared: dict[Hashable, Any] = {}
        self.lookups = Lookups()
        self.products = Products(intervals, self.number, self._fixed)
        # Formulas are simplified with the intervals, so z3 must get the intervals as constraints.
        for term, (low, high) in intervals.narrowed.items():
            if term.dtype is dtypes.bool_:
                self.constraints.append(self[term] if low else z3.Not(self[term]))
            elif intervals.value(term) is None or isinstance(term, Call):
                self._bound(self[term], low, high)

    def __getitem__(self, term: Term) -> Formula:
        if term not in self._formulas:
            for part in postorder([term], self._formulas, self._needed):
                self._formulas[part] = self._encode(part)
        return self._formulas[term]

    def number(self, term: Term) -> Formula:
        return z3.If(self[term], 1, 0) if term.dtype is dtypes.bool_ else self[term]

    def _fixed(self, term: Term) -> int | None:
        low, high = self._intervals.computed(term) if isinstance(term, Call) else self._intervals[term]
        return low if low == high else None

    def _needed(self, term: Term) -> tuple[Term, ...]:
        if not isinstance(term, Call) or self._fixed(term) is not None:
            return ()
        if term.fn == "select" and (choice := self._intervals.value(term.operands[0])) is not None:
            return (term.operands[2 - choice],)
        return operands(term)[term.fn == "unknown" :]

    def _encode(self, term: Term) -> Formula:
        is_bool, parts = term.dtype is dtypes.bool_, self._needed(term)
        if (value := self._fixed(term)) is not None:
            return z3.BoolVal(bool(value)) if is_bool else z3.IntVal(value)
        if not isinstance(term, Call) or term.fn == "unknown":
            name = term.operands[0] if isinstance(term, Call) else term
            sorts = [*(z3.IntSort() for _ in parts), z3.BoolSort() if is_bool else z3.IntSort()]
            function = self._once((name, term.dtype, len(parts)), lambda: z3.FreshFunction(*sorts))
            applied = function(*map(self.number, parts))
            if contents := contents_of(term):
                self.lookups.add(contents, self.number(parts[-1]), z3.If(applied, 1, 0) if is_bool else applied)
            return applied if is_bool or term.dtype.is_float else self._bound(applied, *self._intervals[term])
        if term.fn == "select":
            return z3.If(*(self[part] for part in parts)) if len(parts) > 1 else self[parts[0]]
        if is_bool and term.fn in _LOGIC:
            return _LOGIC[term.fn](*(self[part] for part in parts))
        if term.fn in COMPARISONS and parts[0].dtype.is_int:
            self.products.compared.append(lambda: added(self.products[parts[0]], self.products[parts[1]], -1))
        raw = _PLAIN[term.fn](*map(self.number, parts)) if term.fn in _PLAIN else self._nonlinear(term.fn, *parts)
        if not self._intervals.may_wrap(term):
            return self._bound(raw, *self._intervals[term]) if term.fn == "mul" and self.products.definitions else raw
        wrapped = raw if term in self._intervals.fitting else raw - (1 << term.dtype.bits) * z3.FreshInt()
        return self._bound(wrapped, term.dtype.min, term.dtype.max)

    def _nonlinear(self, fn: str, lhs: Term, rhs: Term) -> Formula:
        if fn == "mul":
            return self._multiplied(lhs, rhs)
        if fn in ("div", "rem"):
            return self._once((lhs, rhs), lambda: self._divided(lhs, rhs))[fn == "rem"]
        if fn in ("shl", "shr"):
            return self._shifted(operator.mul if fn == "shl" else operator.truediv, lhs, rhs)
        both, total = self._common_bits(lhs, rhs), self[lhs] + self[rhs]
        return both if fn == "and" else total - both if fn == "or" else total - 2 * both

    def _multiplied(self, lhs: Term, rhs: Term) -> Formula:
        if self._fixed(lhs) is not None or self._fixed(rhs) is not None:
            return self[lhs] * self[rhs]
        return self.products.formula(multiplied(self.products[lhs], self.products[rhs]))

    def _divided(self, lhs: Term, rhs: Term) -> tuple[Formula, Formula]:
        a, b, rest = self[lhs], self[rhs], z3.FreshInt()
        named = self.products[call("div", exact(lhs), exact(rhs))]
        for product in named.keys() - {ONE}:
            self._formulas.setdefault(next(factors(product)), z3.FreshInt())
        quotient, multiple = self.products.formula(named), multiplied(named, self.products[rhs])
        self.products.compared.append(lambda: added(self.products[lhs], multiple, -1))
        size = b if self._intervals[rhs][0] > 0 else z3.If(b < 0, -b, b)
        above, below = z3.And(rest >= 0, rest < size), z3.And(rest <= 0, rest > -size)
        divides = z3.And(
            a == self.products.formula(multiple) + rest,
            above if self._intervals[lhs][0] >= 0 else z3.If(a < 0, below, above),
        )
        self.constraints.append(z3.If(b == 0, z3.And(quotient == -1, rest == -1), divides))
        if self._intervals[lhs][0] >= 0 and self._intervals[rhs][0] > 0:
            self.constraints += (quotient >= 0, quotient <= a)
        return quotient, rest

    def _shifted(self, scale: Callable[[Formula, int], Formula], lhs: Term, rhs: Term) -> Formula:
        low, high = self._intervals[rhs]
        shifted = scale(self[lhs], 1 << _LONGEST_SHIFT)
        for count in range(max(low, 0), min(high + 1, _LONGEST_SHIFT)):
            by_count = scale(self[lhs], 1 << count)
            shifted = by_count if low == high else z3.If(self[rhs] == count, by_count, shifted)
        return shifted

    def _common_bits(self, lhs: Term, rhs: Term) -> Formula:
        for term, other in ((lhs, rhs), (rhs, lhs)):
            if (mask := self._intervals.value(other)) is not None:
                return _masked(self[term], mask)
        width = max(abs(end).bit_length() for term in (lhs, rhs) for end in self._intervals[term])
        pairs = zip(self._bits(lhs, width), self._bits(rhs, width), strict=True)
        return _from_bits([z3.And(a, b) for a, b in pairs])

    def _bits(self, term: Term, width: int) -> list[Formula]:
        def split() -> list[Formula]:
            bits = [z3.FreshBool() for _ in range(width + 1)]
            self.constraints.append(self[term] == _from_bits(bits))
            return bits

        return list(self._once((term, width), split))

    def _once(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def _bound(self, formula: Formula, low: int, high: int) -> Formula:
        self.constraints += (formula >= low, formula <= high)
        return formula


def _masked(number: Formula, mask: int) -> Formula:
    """Each run of ones in `mask` is the difference of two remainders."""
    if mask < 0:
        return number - _masked(number, ~mask)
    edges = (k for k in range(1, mask.bit_length() + 1) if (mask >> k ^ mask >> k - 1) & 1)
    return z3.Sum([z3.IntVal(0), *(number % (1 << k) * (-1 if mask >> k & 1 else 1) for k in edges)])


def _from_bits(bits: list[Formula]) -> Formula:
    """Two's complement, with the sign last."""
    *low, sign = bits
    return z3.Sum([*(z3.If(bit, 1 << k, 0) for k, bit in enumerate(low)), z3.If(sign, -(1 << len(low)), 0)])
