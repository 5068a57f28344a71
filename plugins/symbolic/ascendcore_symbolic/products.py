"""Linearisation: each nonlinear product becomes a fresh variable, with linear lemmas about it.

z3 is unreliable on `row * stride + column`. So each comparison is written as `factor * cofactor + rest`, with the
lemma that `abs(factor * cofactor) >= factor` unless the cofactor is 0. That decides most queries in linear arithmetic.
"""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeAlias

import z3

from ascendcore.ir.terms import Call, Term
from ascendcore_symbolic.algebra import coordinates, operands, postorder
from ascendcore_symbolic.intervals import Intervals
from ascendcore_symbolic.polynomials import ONE, Polynomial, Product, added, atom, combined, factors, multiplied

Formula: TypeAlias = Any

_MAX_PAIRED = 10
_SMALL = (1, 2, 3)


class Products:
    def __init__(
        self, intervals: Intervals, number: Callable[[Term], Formula], fixed: Callable[[Term], int | None]
    ) -> None:
        self.definitions: list[Formula] = []
        """The nonlinear definition of each product. A model that ignores them may be spurious."""
        self.compared: list[Callable[[], Polynomial]] = []
        """`lhs - rhs` of each comparison. They are computed only if there is a product."""
        self._intervals, self._number, self._fixed = intervals, number, fixed
        self._polynomials: dict[Term, Polynomial] = {}
        self._quotients: dict[Hashable, Term] = {}
        self._monomials: dict[Product, Formula] = {}
        self._bounds: list[Formula] = []

    def __getitem__(self, whole: Term) -> Polynomial:
        """The exact polynomial of a term. A subterm that may overflow becomes one atom."""
        for term in postorder([whole], self._polynomials, self._parts):
            self._polynomials[term] = self._combined(term, [self._polynomials[part] for part in self._parts(term)])
        return self._polynomials[whole]

    def _combined(self, term: Term, parts: list[Polynomial]) -> Polynomial:
        if (value := self._fixed(term)) is not None:
            return added({}, {ONE: value})
        if parts and isinstance(term, Call) and term.fn == "div":  # the host and the kernel both divide sizes
            return atom(self._quotients.setdefault(tuple(frozenset(part.items()) for part in parts), term))
        return combined(term, parts)

    def _parts(self, term: Term) -> tuple[Term, ...]:
        is_plain = (
            isinstance(term, Call) and term.fn in ("add", "sub", "mul", "div", "cast") and self._fixed(term) is None
        )
        is_exact = is_plain and (term in self._intervals.fitting or not self._intervals.may_wrap(term))
        return operands(term) if is_exact else ()

    def formula(self, polynomial: Polynomial) -> Formula:
        summands = [self._monomial(product) * count if product else count for product, count in polynomial.items()]
        return z3.Sum([z3.IntVal(0), *summands])

    def _monomial(self, product: Product) -> Formula:
        if product not in self._monomials:
            numbers = [self._number(each) for each in factors(product)]
            self._monomials[product] = numbers[0] if len(numbers) == 1 else z3.FreshInt()
            if len(numbers) > 1:
                corners = [
                    math.prod(ends) for ends in itertools.product(*map(self._intervals.__getitem__, factors(product)))
                ]
                self._bounds += self._monomials[product] >= min(corners), self._monomials[product] <= max(corners)
                self.definitions.append(self._monomials[product] == z3.Product(numbers))
        return self._monomials[product]

    def guesses(self, model: Any) -> Iterator[list[Formula]]:
        """Values to try for the sizes in products, which make the query almost linear: small ones, then the model's."""
        every = (each for product in self._monomials if len(list(factors(product))) > 1 for each in factors(product))
        sizes = [(self._number(each), *self._intervals[each]) for each in dict.fromkeys(every) if not coordinates(each)]
        yield from ([size == min(max(low, small), high) for size, low, high in sizes] for small in _SMALL)
        yield [size == model.eval(size, model_completion=True) for size, _, _ in sizes]

    def lemmas(self) -> list[Formula]:
        if not self.definitions:
            return []
        cofactors: dict[Term, list[Polynomial]] = {}
        pending = [difference() for difference in self.compared]
        for polynomial in pending:
            for factor in self._strides(polynomial):
                cofactor, known = _cofactor(polynomial, factor), cofactors.setdefault(factor, [])
                if cofactor not in known and added({}, cofactor, -1) not in known:
                    known.append(cofactor)
                    pending.append(cofactor)
        lemmas: list[Formula] = []
        for factor, known in cofactors.items():
            pairs = itertools.combinations(sorted(known, key=_complexity)[:_MAX_PAIRED], 2)
            for cofactor in (
                *known,
                *(added(a, b, sign) for a, b in pairs for sign in (1, -1) if _may_cancel(a, b, sign)),
            ):
                lemmas += self._moves(factor, cofactor)
        return [*lemmas, *self._bounds]

    def _strides(self, polynomial: Polynomial) -> list[Term]:
        """In each product, the factors that are the same for the whole launch, or else all."""
        found = []
        for product in polynomial:
            if len(every := list(factors(product))) > 1:
                found += [each for each in every if not coordinates(each)] or every
        return [each for each in dict.fromkeys(found) if self._intervals[each][0] >= 0]

    def _moves(self, factor: Term, cofactor: Polynomial) -> Iterator[Formula]:
        times, stride = self.formula(cofactor), self._number(factor)
        whole = self.formula(multiplied(cofactor, atom(factor)))
        yield z3.If(times > 0, whole >= stride, z3.If(times < 0, whole <= -stride, whole == 0))


def _cofactor(polynomial: Polynomial, factor: Term) -> Polynomial:
    """The products that contain `factor`, each divided by it."""
    return {
        frozenset((each, power - (each == factor)) for each, power in product if (each, power) != (factor, 1)): count
        for product, count in polynomial.items()
        if factor in dict(product)
    }


def _complexity(polynomial: Polynomial) -> tuple[int, int]:
    return max(map(len, polynomial)), len(polynomial)


def _may_cancel(a: Polynomial, b: Polynomial, sign: int) -> bool:
    """Whether `a + sign * b` has coefficients of both signs. If not, its lemma would be redundant."""
    counts = [count for product, count in added(a, b, sign).items() if product]
    return bool(counts) and min(counts) < 0 < max(counts)
