"""Integers that stand for many.

A size goes through the host's code and the dialect as an int would. Wherever that code needs to know something
about it, it answers as in one trial launch, and notes the answer. So the launch holds for all sizes that answer alike.
"""

import contextlib
import contextvars
import functools
import itertools
import numbers
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import attrs
import numpy as np

from ascendcore import AscendcoreError
from ascendcore.diagnostics import Refusal
from ascendcore.ir import dtypes, is_building
from ascendcore.ir.terms import Symbol, Term
from ascendcore_symbolic import algebra
from ascendcore_symbolic.algebra import EXACT, exact, minus, plus, select, times
from ascendcore_symbolic.intervals import Interval, Intervals
from ascendcore_symbolic.polynomials import text

_LARGEST = 2**63 - 1

_serials = itertools.count()


@attrs.frozen(eq=False)
class Variable:
    name: str
    least: int
    greatest: int
    serial: int = attrs.field(factory=lambda: next(_serials))

    def __str__(self) -> str:
        return self.name


def variable(symbol: Symbol) -> Variable:
    assert isinstance(symbol.key, Variable)
    return symbol.key


def variables(*terms: Term) -> tuple[Symbol, ...]:
    """In the order in which they were made."""
    found = {symbol for term in terms for symbol in term.symbols() if isinstance(symbol.key, Variable)}
    return tuple(sorted(found, key=lambda symbol: variable(symbol).serial))


def ranges(symbols: Iterable[Symbol]) -> list[Term]:
    return [algebra.within(each, variable(each).least, variable(each).greatest + 1) for each in symbols]


def interval(term: Term) -> Interval:
    return Intervals(ranges(variables(term)))[term]


@attrs.define
class Trial:
    values: dict[Symbol, int]
    """A size that is not here has its least value."""
    answers: dict[Term, int] = attrs.field(factory=dict)
    storages: dict[object, int] = attrs.field(factory=dict)
    """A number for each one that a launch was given."""

    def value(self, term: Term) -> int:
        values: dict[Term, Term] = {
            each: exact(self.values.get(each, variable(each).least)) for each in variables(term)
        }
        return Intervals(())[algebra.substitution([term], values)[term]][0]

    @property
    def facts(self) -> list[Term]:
        """They hold for exactly the sizes that would have given the same answers."""
        return [algebra.equal(term, value) for term, value in self.answers.items()]

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        token = _trial.set(self)
        try:
            yield
        finally:
            _trial.reset(token)


_trial: contextvars.ContextVar[Trial | None] = contextvars.ContextVar("trial", default=None)


def current_trial(what: object) -> Trial:
    if (trial := _trial.get()) is None:
        raise AscendcoreError(f"{what} has no single value; pass it to prove(), or use it in a function that is proved")
    return trial


def term_of(number: Any) -> Term:
    return number.term if isinstance(number, Size) else exact(operator.index(number))


def _floor_quotient(lhs: Term, rhs: Term) -> Term:
    if not Size(rhs):
        raise ZeroDivisionError("integer division or modulo by zero")
    is_plain = interval(lhs)[0] >= 0 and interval(rhs)[0] > 0
    return algebra.quotient(lhs, rhs) if is_plain else algebra.floor_quotient(lhs, rhs)


def _modulo(lhs: Term, rhs: Term) -> Term:
    is_plain = interval(lhs)[0] >= 0 and interval(rhs)[0] > 0
    return algebra.remainder(lhs, rhs) if is_plain else minus(lhs, times(_floor_quotient(lhs, rhs), rhs))


def _shift(fn: str, lhs: Term, rhs: Term) -> Term:
    if not 0 <= Size(rhs) < 64:
        raise ValueError("a size can be shifted by 0 to 63 bits")
    return algebra.call(fn, exact(lhs), exact(rhs))


def _power(base: Term, exponent: Term) -> Term:
    if base.is_constant(2):
        return _shift("shl", exact(1), exponent)
    if (count := operator.index(Size(exponent))) < 0:
        raise ValueError("a size cannot be raised to a negative integer; make the power a float")
    return functools.reduce(times, [base] * count, exact(1))


def _bitwise(fn: str, lhs: Term, rhs: Term) -> Term:
    return algebra.call(fn, lhs, rhs) if lhs.dtype is rhs.dtype else algebra.call(fn, exact(lhs), exact(rhs))


Operator: TypeAlias = Callable[["Size", Any], "Size"]


def _operators(combine: Callable[[Term, Term], Term] | None, inexact: Any = None) -> tuple[Operator, Operator]:
    """With a size on the left, and on the right. `inexact` does it in floats, for which the size must be known."""

    def apply(lhs: Any, rhs: Any) -> Any:
        if combine and isinstance(lhs, numbers.Integral) and isinstance(rhs, numbers.Integral):
            return Size(combine(term_of(lhs), term_of(rhs)))
        if inexact and isinstance(lhs, numbers.Real) and isinstance(rhs, numbers.Real):
            return inexact(*(each.item() if isinstance(each, Size) else each for each in (lhs, rhs)))
        return NotImplemented

    return apply, lambda rhs, lhs: apply(lhs, rhs)


@numbers.Integral.register
class Size:
    """An integer that ranges over many values. Arithmetic and comparisons give further sizes."""

    def __init__(self, term: Term) -> None:
        self.term = term

    __add__, __radd__ = _operators(plus, operator.add)
    __sub__, __rsub__ = _operators(minus, operator.sub)
    __mul__, __rmul__ = _operators(times, operator.mul)
    __truediv__, __rtruediv__ = _operators(None, operator.truediv)
    __pow__, __rpow__ = _operators(_power, operator.pow)
    __floordiv__, __rfloordiv__ = _operators(_floor_quotient, operator.floordiv)
    __mod__, __rmod__ = _operators(_modulo, operator.mod)
    __lshift__, __rlshift__ = _operators(functools.partial(_shift, "shl"))
    __rshift__, __rrshift__ = _operators(functools.partial(_shift, "shr"))
    __and__, __rand__ = _operators(functools.partial(_bitwise, "and"))
    __or__, __ror__ = _operators(functools.partial(_bitwise, "or"))
    __xor__, __rxor__ = _operators(functools.partial(_bitwise, "xor"))
    __lt__, __gt__ = _operators(algebra.less, operator.lt)
    __le__, __ge__ = _operators(algebra.at_most, operator.le)
    __eq__ = _operators(algebra.equal, operator.eq)[0]  # type: ignore[assignment]
    __ne__ = _operators(algebra.differs, operator.ne)[0]  # type: ignore[assignment]

    def __pos__(self) -> "Size":
        return Size(exact(self.term))

    def __neg__(self) -> "Size":
        return Size(minus(0, self.term))

    def __invert__(self) -> "Size":
        """Of a comparison, its opposite, as in NumPy."""
        return Size(algebra.negation(self.term) if self.term.dtype is dtypes.bool_ else minus(-1, self.term))

    def __divmod__(self, other: "int | Size") -> tuple["Size", "Size"]:
        return self // other, self % other

    def __rdivmod__(self, other: int) -> tuple["Size", "Size"]:
        return other // self, other % self

    def __abs__(self) -> "Size":
        return Size(algebra.magnitude(self.term))

    def bit_length(self) -> "Size":
        size, length = abs(self).term, exact(0)
        for bit in range(interval(size)[1].bit_length()):
            length = select(algebra.at_most(1 << bit, size), exact(bit + 1), length)
        return Size(length)

    def __index__(self) -> int:
        least, greatest = interval(self.term)
        if least == greatest:
            return least
        if is_building():  # the kernel would be kept, and used for other values
            raise Refusal(f"the size {text(self.term)} is not an argument of its own", hint="pass it as one")
        trial = current_trial(self)
        return trial.answers.setdefault(self.term, trial.value(self.term))

    def __bool__(self) -> bool:
        return bool(operator.index(Size(algebra.cast(self.term, dtypes.bool_))))

    def item(self) -> int:
        """As a constant, and as a bool if it is a comparison."""
        return bool(self) if self.term.dtype is dtypes.bool_ else operator.index(self)

    def __hash__(self) -> int:
        return hash(operator.index(self))

    def __repr__(self) -> str:
        trial = _trial.get()
        return str(trial.value(self.term)) if trial else text(self.term)


def size(name: str, least: int, greatest: int) -> Size:
    """An integer from `least` to `greatest`, both included."""
    if not isinstance(name, str):
        raise AscendcoreError(f"a size takes its name first, as in size('rows', 1, 4096), not {name!r}")
    are_integers = all(isinstance(each, int | np.integer) for each in (least, greatest))
    if not (are_integers and -_LARGEST <= least <= greatest <= _LARGEST):
        raise AscendcoreError(f"size {name!r} needs a least and then a greatest int64, not {least!r} and {greatest!r}")
    return Size(Symbol(EXACT, Variable(name, int(least), int(greatest))))
