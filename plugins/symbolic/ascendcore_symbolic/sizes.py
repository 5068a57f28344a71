"""Symbolic integers, for concolic execution of the code that launches a kernel.

Arithmetic on a size builds a term. Any other use, such as a comparison, an index or `str`, gets the value that the
term has in the current `Trial`, which records it as a path condition. `prover.cases` then tries the other values.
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
from ascendcore.diagnostics import Location, Refusal
from ascendcore.ir import dtypes, is_building
from ascendcore.ir.terms import Call, Symbol, Term
from ascendcore_symbolic import algebra
from ascendcore_symbolic.algebra import EXACT, exact, minus, plus, select, times
from ascendcore_symbolic.callers import is_called_by_us, user_caller
from ascendcore_symbolic.intervals import Interval, Intervals
from ascendcore_symbolic.polynomials import text

_LARGEST = 2**63 - 1
_MIRRORED = {"lt": "gt", "le": "ge"}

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
    """The sizes in these terms, in order of creation."""
    found = {symbol for term in terms for symbol in term.symbols() if isinstance(symbol.key, Variable)}
    return tuple(sorted(found, key=lambda symbol: variable(symbol).serial))


def ranges(symbols: Iterable[Symbol]) -> list[Term]:
    return [algebra.within(each, variable(each).least, variable(each).greatest + 1) for each in symbols]


def interval(term: Term) -> Interval:
    return Intervals(ranges(variables(term)))[term]


@attrs.define(eq=False)
class Trial:
    """One run of a launching function, with a value for each size."""

    values: dict[Symbol, int]
    """A size that is not here has its least value."""
    is_replay: bool = False
    """The function gets plain ints in place of sizes."""
    conditions: dict[Term, int] = attrs.field(factory=dict)
    """The path conditions: each term whose value was needed, with that value."""
    storages: dict[object, int] = attrs.field(factory=dict)
    """A number for each `tensor` that was passed to a kernel."""
    observed: dict[Term, tuple[Location, str]] = attrs.field(factory=dict)
    """Where and how the user's code made a term's value necessary, though it may not depend on all of it."""
    has_other_thread: bool = False
    """Whether a thread with no trial has used a size or a `tensor` during this run."""
    unfollowed: list[tuple[Location, str]] = attrs.field(factory=list)
    """Where and why this run may differ from one with real arguments."""

    def value(self, term: Term) -> int:
        values: dict[Term, Term] = {
            each: exact(self.values.get(each, variable(each).least)) for each in variables(term)
        }
        return Intervals(())[algebra.substitution([term], values)[term]][0]

    @property
    def facts(self) -> list[Term]:
        """The conditions under which other sizes take the same path."""
        return [algebra.equal(term, value) for term, value in self.conditions.items()]

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        token = _trial.set(self)
        _running.append(self)
        try:
            yield
        finally:
            _running.remove(self)
            _trial.reset(token)


_trial: contextvars.ContextVar[Trial | None] = contextvars.ContextVar("trial", default=None)
_running: list[Trial] = []  # in all threads


def _note_other_thread() -> None:
    """Any of the running functions may have handed its work to this thread, which nothing follows."""
    for trial in tuple(_running):
        trial.has_other_thread = True


def current_trial(what: object) -> Trial:
    if (trial := _trial.get()) is None:
        _note_other_thread()
        raise AscendcoreError(f"{what} has no single value; pass it to prove(), or use it in a function that is proved")
    return trial


def note_unfollowed(location: Location | None, reason: str) -> None:
    """Makes the current case `unproved`, if there is a line of the user's to blame."""
    if location and (trial := _trial.get()):
        trial.unfollowed.append((location, reason))
    elif location:
        _note_other_thread()


def term_of(number: Any) -> Term:
    return number.term if isinstance(number, Size) else exact(operator.index(number))


def condition_of(term: Term) -> Term:
    """A term as a condition of `assume`. There `~` negates a comparison, as in NumPy, also under `&`, `|` and `^`."""

    def logical(term: Term) -> Term | None:
        term = algebra.unwidened(term)
        if term.dtype is dtypes.bool_ or not isinstance(term, Call):
            return term if term.dtype is dtypes.bool_ else None
        if term.fn == "sub" and term.operands[0].is_constant(-1) and (inverted := logical(term.operands[1])):
            return algebra.negation(inverted)
        lhs, rhs = map(logical, term.operands) if term.fn in ("and", "or", "xor") else (None, None)
        return algebra.call(term.fn, lhs, rhs) if lhs and rhs else None

    return logical(term) or algebra.cast(term, dtypes.bool_)


# The next functions give None for operands that Python treats specially. Python then does the operation itself.


def _floor_quotient(lhs: Term, rhs: Term) -> Term | None:
    if interval(lhs)[0] >= 0 and interval(rhs)[0] > 0:
        return algebra.quotient(lhs, rhs)
    return algebra.floor_quotient(lhs, rhs) if Size(rhs) else None


def _modulo(lhs: Term, rhs: Term) -> Term | None:
    if interval(lhs)[0] >= 0 and interval(rhs)[0] > 0:
        return algebra.remainder(lhs, rhs)
    return minus(lhs, times(algebra.floor_quotient(lhs, rhs), rhs)) if Size(rhs) else None


def _shift(fn: str, lhs: Term, rhs: Term) -> Term | None:
    return algebra.call(fn, exact(lhs), exact(rhs)) if 0 <= Size(rhs) < 64 else None


def _power(base: Term, exponent: Term) -> Term | None:
    if base.is_constant(2):
        return _shift("shl", exact(1), exponent)
    count = operator.index(Size(exponent))
    fits = count >= 0 and count * _bits(base) <= EXACT.bits // 2
    return functools.reduce(times, [base] * count, exact(1)) if fits else None


def _bitwise(fn: str, lhs: Term, rhs: Term) -> Term:
    return algebra.call(fn, lhs, rhs) if lhs.dtype is rhs.dtype else algebra.call(fn, exact(lhs), exact(rhs))


def _bits(term: Term) -> int:
    return max(abs(end).bit_length() for end in interval(term))


def _terms(*numbers: object) -> list[Term] | None:
    """None unless all are integers on which no operation wraps. NumPy's narrow integers do wrap."""
    if not all(isinstance(each, Size | int | np.int64) for each in numbers):
        return None
    terms = [algebra.TRUE if each is True else algebra.FALSE if each is False else term_of(each) for each in numbers]
    return terms if max(map(_bits, terms)) < EXACT.bits // 2 else None


def _plain(value: object) -> Any:
    return value.item() if isinstance(value, Size) else value


def _may_take_an_int(other: object, names: Iterable[str]) -> bool:
    """Whether the operators of `other` may work with an int and not with a size, as those of a torch tensor do."""
    bases = (base for base in type(other).__mro__ if not vars(base).keys().isdisjoint(names))
    return any(base.__module__.partition(".")[0] not in ("builtins", "ascendcore", __package__) for base in bases)


Operator: TypeAlias = Callable[..., "Size"]


def _operators(function: Callable[..., Any], symbolic: Callable[[Term, Term], Term | None] | None) -> list[Operator]:
    """The method for a binary operator, and the reflected one. Where `symbolic` does not apply, `function` does."""

    name = function.__name__.rstrip("_")
    methods = (f"__{name}__", f"__r{name}__", f"__{_MIRRORED.get(name, name)}__")

    def apply(lhs: object, rhs: object, *modulus: object) -> Any:
        size, other = (lhs, rhs) if type(lhs) is Size else (rhs, lhs)
        if not isinstance(other, numbers.Number | np.generic | np.ndarray):
            if not _may_take_an_int(other, methods):
                return NotImplemented
            if (trial := _trial.get()) and (location := user_caller()):
                trial.observed.setdefault(term_of(size), (location, f"an operation of a {type(other).__name__} on"))
        if symbolic and not modulus and (terms := _terms(lhs, rhs)) and (term := symbolic(*terms)):
            # In a trial a comparison is a real bool, since `is True` cannot be intercepted.
            return bool(Size(term)) if term.dtype is dtypes.bool_ and _trial.get() else Size(term)
        return function(*map(_plain, (lhs, rhs, *modulus)))

    return [apply, lambda rhs, lhs: apply(lhs, rhs)]


def _on_value(function: Callable[..., Any]) -> Callable[..., Any]:
    """A method that needs the size's value."""
    return lambda self, *args, **kwargs: function(self.item(), *args, **kwargs)


@numbers.Integral.register
class Size:
    """A symbolic integer, with the operators, methods and attributes of `int`."""

    __array_priority__ = 100  # so that NumPy leaves `numpy_value * size` to the reflected methods here

    def __init__(self, term: Term) -> None:
        self.term = term

    __add__, __radd__ = _operators(operator.add, plus)
    __sub__, __rsub__ = _operators(operator.sub, minus)
    __mul__, __rmul__ = _operators(operator.mul, times)
    __truediv__, __rtruediv__ = _operators(operator.truediv, None)
    __pow__, __rpow__ = _operators(pow, _power)
    __floordiv__, __rfloordiv__ = _operators(operator.floordiv, _floor_quotient)
    __mod__, __rmod__ = _operators(operator.mod, _modulo)
    __lshift__, __rlshift__ = _operators(operator.lshift, functools.partial(_shift, "shl"))
    __rshift__, __rrshift__ = _operators(operator.rshift, functools.partial(_shift, "shr"))
    __and__, __rand__ = _operators(operator.and_, functools.partial(_bitwise, "and"))
    __or__, __ror__ = _operators(operator.or_, functools.partial(_bitwise, "or"))
    __xor__, __rxor__ = _operators(operator.xor, functools.partial(_bitwise, "xor"))
    __lt__, __gt__ = _operators(operator.lt, algebra.less)
    __le__, __ge__ = _operators(operator.le, algebra.at_most)
    __eq__ = _operators(operator.eq, algebra.equal)[0]  # type: ignore[assignment]
    __ne__ = _operators(operator.ne, algebra.differs)[0]  # type: ignore[assignment]
    __hash__ = _on_value(hash)
    __sizeof__ = _on_value(int.__sizeof__)
    bit_count = _on_value(int.bit_count)
    to_bytes = _on_value(int.to_bytes)

    def __pos__(self) -> "Size":
        return Size(exact(self.term))

    __trunc__ = __floor__ = __ceil__ = conjugate = __pos__
    real = numerator = property(__pos__)
    imag, denominator = 0, 1

    def __neg__(self) -> "Size":
        return Size(minus(0, self.term))

    def __invert__(self) -> "Size":
        return Size(minus(-1, self.term))

    def __divmod__(self, other: "int | Size") -> tuple["Size", "Size"]:
        return self // other, self % other

    def __rdivmod__(self, other: int) -> tuple["Size", "Size"]:
        return other // self, other % self

    def __abs__(self) -> "Size":
        return Size(algebra.magnitude(self.term))

    def __round__(self, digits: int = 0) -> "Size":
        """A tie goes to the even multiple."""
        if (unit := 10 ** max(0, -operator.index(digits))) == 1:
            return +self
        rounded: Size = (self + (unit // 2 - 1) + self // unit % 2) // unit * unit
        return rounded

    def as_integer_ratio(self) -> tuple["Size", int]:
        return +self, 1

    def bit_length(self) -> "Size":
        size, length = abs(self).term, exact(0)
        for bit in range(interval(size)[1].bit_length()):
            length = select(algebra.at_most(1 << bit, size), exact(bit + 1), length)
        return Size(length)

    def __index__(self) -> int:
        least, greatest = interval(self.term)
        if least == greatest:
            return least
        if is_building():  # the kernel would be cached, and used for other values
            raise Refusal(f"the size {text(self.term)} is not an argument of its own", hint="pass it as one")
        trial = current_trial(self)
        return trial.conditions.setdefault(self.term, trial.value(self.term))

    def __bool__(self) -> bool:
        return bool(operator.index(Size(algebra.cast(self.term, dtypes.bool_))))

    def item(self) -> int:
        """The value as an int, or as a bool if this is a comparison."""
        return bool(self) if self.term.dtype is dtypes.bool_ else operator.index(self)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance` and `match` see: an int in a launching function, and a size everywhere else."""
        if _trial.get() and user_caller():
            return bool if self.term.dtype is dtypes.bool_ else int
        if _running and not _trial.get() and not is_called_by_us():
            _note_other_thread()
        return Size

    def __format__(self, spec: str = "") -> str:
        if (trial := _trial.get()) is None:
            if _running and not is_called_by_us():
                _note_other_thread()
            return format(text(self.term), spec)
        if location := user_caller():
            trial.observed.setdefault(self.term, (location, "the text of"))
            return format(self.item(), spec)
        return format(trial.value(self.term), spec)  # for a message of ascendcore, which decides nothing

    __repr__ = __format__

    def __reduce__(self) -> tuple[Any, ...]:
        if _trial.get():
            return type(value := self.item()), (value,)
        _note_other_thread()  # a pool of processes pickles in a thread
        return Size, (self.term,)

    def __deepcopy__(self, memo: object = None) -> "Size":
        return self

    __copy__ = __deepcopy__


def size(name: str, least: int, greatest: int) -> Size:
    """An integer from `least` to `greatest`, both included."""
    if not isinstance(name, str):
        raise AscendcoreError(f"a size takes its name first, as in size('rows', 1, 4096), not {name!r}")
    are_integers = all(isinstance(each, int | np.integer) for each in (least, greatest))
    if not (are_integers and -_LARGEST <= least <= greatest <= _LARGEST):
        raise AscendcoreError(f"size {name!r} needs a least and then a greatest int64, not {least!r} and {greatest!r}")
    if (trial := _trial.get()) and trial.is_replay:
        return {str(each): value for each, value in trial.values.items()}.get(name, int(least))  # type: ignore[return-value]
    return Size(Symbol(EXACT, Variable(name, int(least), int(greatest))))
