"""Symbolic bounds of a term over all programs, lanes and trips, as expressions of the kernel's parameters.

A bound is valid if nothing overflows and each stride has the same sign as in this launch.
"""

import collections
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from ascendcore.ir.terms import Call, Term
from ascendcore_symbolic.algebra import (
    call,
    conjuncts,
    coordinates,
    exact,
    greatest,
    least,
    minus,
    plus,
    quotient,
    source_of,
    sources,
    times,
)
from ascendcore_symbolic.induction import MAX_TRIPS, ORDERS
from ascendcore_symbolic.intervals import Intervals
from ascendcore_symbolic.polynomials import ONE, Polynomial, Product, added, as_term, expanded, multiplied

Linear: TypeAlias = dict[Product, Polynomial]
"""A polynomial in the coordinates: maps each product of coordinates to its coefficient."""

_MAX_DEPTH = 4


def linear(polynomial: Polynomial) -> Linear:
    grouped: Linear = collections.defaultdict(dict)
    for product, count in polynomial.items():
        varying = frozenset(pair for pair in product if coordinates(pair[0]))
        grouped[varying][product - varying] = count
    return dict(grouped)


def inequalities(*facts: Term) -> Iterator[tuple[Linear, Term]]:
    """The facts as pairs `(lhs, rhs)`, each of which means `lhs <= rhs`."""
    for fact in conjuncts(*facts):
        is_denied = isinstance(fact, Call) and fact.fn == "not"
        fact = fact.operands[0] if isinstance(fact, Call) and is_denied else fact
        if isinstance(fact, Call) and fact.fn in ORDERS:
            lesser, greater, slack = ORDERS[fact.fn]
            gap = plus(minus(fact.operands[lesser], fact.operands[greater]), 1 - slack)
            varying = linear(expanded(minus(1, gap) if is_denied else gap))
            limit = minus(0, as_term(varying.pop(ONE, {})))
            if varying and not limit.is_constant(MAX_TRIPS - 1):
                yield varying, limit


def lesser_of(a: Term | None, b: Term | None) -> Term | None:
    if a is None or b is None:
        return b if a is None else a
    difference = expanded(minus(a, b))
    return least(a, b) if difference.keys() - {ONE} else a if difference.get(ONE, 0) < 0 else b


class Extremes:
    def __init__(self, facts: Sequence[Term]) -> None:
        self._intervals = Intervals(facts)
        known = (term for term, span in self._intervals.narrowed.items() if span == (1, 1))
        parts = (part for fact in conjuncts(*facts, *known) for part in self._split(fact))
        self._inequalities = sorted(inequalities(*parts), key=lambda pair: -len(pair[0]))

    def _split(self, fact: Term) -> Iterator[Term]:
        """Splits `x < min(a, b)` into `x < a` and `x < b`."""
        match fact:
            case Call(fn="lt", operands=(lesser, Call(fn="cast", operands=(Call(fn="min" | "max") as limit,)))):
                yield from self._split(call("lt", lesser, call(limit.fn, *map(exact, limit.operands))))
            case Call(fn="lt", operands=(lesser, Call(fn="min", operands=limits))):
                yield from (part for limit in limits for part in self._split(call("lt", lesser, limit)))
            case Call(fn="lt", operands=(lesser, Call(fn="max", operands=(limit, floor)))) if (
                self._intervals[floor][1] <= self._intervals[lesser][0]
            ):
                yield from self._split(call("lt", lesser, limit))
            case _:
                yield fact

    def highest(self, term: Term, depth: int = _MAX_DEPTH) -> Term:
        bound = self._highest(linear(expanded(term)), self._inequalities, depth) if depth else None
        return exact(self._intervals[term][1]) if bound is None else bound

    def lowest(self, term: Term, depth: int = _MAX_DEPTH) -> Term:
        return minus(0, self.highest(minus(0, term), depth))

    def _highest(self, rest: Linear, known: list[tuple[Linear, Term]], depth: int) -> Term | None:
        rest = dict(rest)
        total = as_term(rest.pop(ONE, {}))
        for k, (part, limit) in enumerate(known):
            if (ratio := self._ratio(rest, part)) is not None:
                others = [pair for pair in known[k + 1 :] if pair != known[k]]
                limit = self._reached(part, limit)
                total = plus(total, times(ratio, lesser_of(limit, self._highest(part, others, depth)) or limit))
                rest = {product: scale for product, scale in rest.items() if product not in part}
        for product, scale in rest.items():
            factor, sign = as_term({product: 1}), self._intervals[as_term(scale)]
            bound = self._of_factor(next(iter(product))[0], sign[0] >= 0, depth - 1) if len(product) == 1 else None
            if bound is None and known is not self._inequalities:
                return None
            if bound is None or max(power for _, power in product) > 1:
                bound = factor if sources(factor) else exact(self._intervals[factor][sign[0] >= 0])
            total = plus(total, times(as_term(scale), bound))
        return total

    def _reached(self, part: Linear, limit: Term) -> Term:
        """Rounds `limit` down to a multiple of the coefficient: `64 * x <= 100` gives 64."""
        (scale, *others) = part.values()
        if others or scale.keys() != {ONE} or scale[ONE] < 2 or self._intervals[limit][0] < 0:
            return limit
        return times(quotient(limit, scale[ONE]), scale[ONE])

    def _ratio(self, whole: Linear, part: Linear) -> Term | None:
        """The factor with which `part` occurs in `whole`. None if it does not occur, or the factor may be negative."""
        if not part.keys() <= whole.keys():
            return None
        for product, scale in part.items():
            if scale.keys() == {ONE} and all(count % scale[ONE] == 0 for count in whole[product].values()):
                ratio = {each: count // scale[ONE] for each, count in whole[product].items()}
                fits = not any(added(whole[each], multiplied(ratio, part[each]), -1) for each in part)
                return as_term(ratio) if fits and self._intervals[as_term(ratio)][0] >= 0 else None
        return exact(1) if all(whole[each] == part[each] for each in part) else None

    def _of_factor(self, factor: Term, is_upper: bool, depth: int) -> Term | None:
        if not isinstance(factor, Call) or source_of(factor):
            return None
        reach = self.highest if is_upper else self.lowest
        *_, a, b = factor.operands * 2
        is_positive = self._intervals[a][0] >= 0 and self._intervals[b][0] > 0
        if factor.fn in ("min", "max", "select"):
            fn = factor.fn if factor.fn != "select" else "max" if is_upper else "min"
            return (least if fn == "min" else greatest)(reach(a, depth), reach(b, depth))
        if factor.fn == "div" and is_positive and not coordinates(b):
            return quotient(reach(a, depth), b)
        if factor.fn == "rem" and is_positive:
            return lesser_of(reach(minus(b, 1), depth), reach(a, depth)) if is_upper else exact(0)
        return None
