"""Integers and tensors that stand for many.

A size goes through the host's code and the dialect as an int would. Wherever that code needs to know something
about it, it answers as in one trial launch, and notes the answer. So the launch holds for all sizes that answer alike.
"""

import contextlib
import contextvars
import functools
import itertools
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

from ascendcore import AscendcoreError
from ascendcore.backend import Buffer, StandIn
from ascendcore.diagnostics import Refusal, unknown_name
from ascendcore.ir import DType, dtypes, is_building
from ascendcore.ir.terms import Symbol, Term
from ascendcore_symbolic import algebra
from ascendcore_symbolic.algebra import EXACT, exact, minus, plus, select, times
from ascendcore_symbolic.intervals import Interval, Intervals
from ascendcore_symbolic.polynomials import text

MAX_TENSOR_BYTES = 2**52
_FIRST_ADDRESS = 2**62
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
    tensors: dict["Tensor", int] = attrs.field(factory=dict)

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


def _current(what: object) -> Trial:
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

    def __divmod__(self, other: "Integer") -> tuple["Size", "Size"]:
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
        trial = _current(self)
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


Integer: TypeAlias = int | Size


@attrs.frozen(eq=False)
class Tensor(StandIn):
    """It has the attributes of a torch tensor that a launch needs, and no elements."""

    shape: tuple[Integer, ...]
    dtype: Any
    _strides: tuple[Integer, ...]
    _values: tuple[Integer, Integer] | None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def dim(self) -> int:
        return self.ndim

    def stride(self, axis: int | None = None) -> Any:
        return self._strides if axis is None else self._strides[axis]

    def size(self, axis: int | None = None) -> Any:
        return self.shape if axis is None else self.shape[axis]

    def numel(self) -> Any:
        return math.prod(self.shape)

    @property
    def span(self) -> Term:
        """How many elements its storage has: just enough."""
        shape, strides = list(map(term_of, self.shape)), list(map(term_of, self._strides))
        if strides == list(map(term_of, _dense(self.shape))):
            return term_of(self.numel())
        last = functools.reduce(plus, (times(minus(n, 1), stride) for n, stride in zip(shape, strides, strict=True)))
        return select(algebra.any_of(algebra.equal(extent, 0) for extent in shape), exact(0), plus(last, 1))

    @property
    def limits(self) -> tuple[Term, Term] | None:
        return self._values and (term_of(self._values[0]), term_of(self._values[1]))

    def buffer(self, name: str) -> Buffer:
        tensors, element = _current(f"the tensor {name!r}").tensors, _element(self.dtype)
        address = _FIRST_ADDRESS + tensors.setdefault(self, len(tensors)) * MAX_TENSOR_BYTES
        stop = min(interval(self.span)[1], MAX_TENSOR_BYTES // element.size)
        return Buffer(name, element, address, 0, stop, True, self)

    def new_empty(self, count: Integer, dtype: object) -> "Tensor":
        return Tensor((count,), dtype, (1,), None)

    @classmethod
    def __torch_function__(cls, function: Any, types: object, args: Any = (), kwargs: Any = None) -> "Tensor":
        """A launching function mostly makes its output like an input."""
        if function.__name__ not in ("empty_like", "zeros_like", "ones_like", "full_like") or not args:
            raise AscendcoreError(f"{function.__name__} needs elements, and a tensor() has none; pass its result in")
        like = args[0]
        if not like.is_contiguous():
            raise AscendcoreError(f"{function.__name__} is followed only for a contiguous tensor(); pass its result in")
        return tensor(*like.shape, dtype=(kwargs or {}).get("dtype") or like.dtype)

    def is_contiguous(self) -> bool:
        return all(a == b or n == 1 for n, a, b in zip(self.shape, self._strides, _dense(self.shape), strict=True))

    def __setitem__(self, place: object, value: object) -> None:
        """A tuner may clear it."""


def _dense(shape: Sequence[Any]) -> tuple[Integer, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _element(dtype: Any) -> DType:
    is_numpy = isinstance(dtype, type) and issubclass(dtype, np.generic)
    name = dtype.__name__ if is_numpy else str(dtype).removeprefix("torch.")
    if name not in dtypes.BY_NAME:
        raise AscendcoreError(unknown_name("dtype", name, dtypes.BY_NAME))
    return dtypes.BY_NAME[name]


def tensor(
    *shape: Integer,
    dtype: object = "float32",
    strides: Sequence[Integer] | None = None,
    values: tuple[Integer, Integer] | None = None,
) -> Tensor:
    """A tensor whose storage is just large enough. Without `strides`, which count elements, it is contiguous.

    `dtype` is a name, or NumPy's or torch's. `values` are the least and greatest integer that it may hold.
    """
    shape = tuple(shape[0]) if len(shape) == 1 and isinstance(shape[0], tuple | list) else shape
    if strides is not None and not isinstance(strides, Sequence):
        raise AscendcoreError(f"strides are a tuple with an integer or a size for each axis, not {strides!r}")
    for each in (*shape, *(strides or ())):
        if not isinstance(each, numbers.Integral) or interval(term_of(each))[0] < 0:
            raise AscendcoreError(f"extents and strides are integers or sizes that cannot be negative, not {each!r}")
    if strides is not None and len(strides) != len(shape):
        raise AscendcoreError(f"a tensor of {len(shape)} axes needs as many strides, not {len(strides)}")
    element = _element(dtype)
    if values is not None:
        is_pair = isinstance(values, Sequence) and len(values) == 2
        is_pair = is_pair and all(isinstance(each, numbers.Integral) for each in values)
        ends = [end for each in values for end in interval(term_of(each))] if is_pair else []
        if not (ends and element.is_int and element.min <= ends[0] <= ends[-1] <= element.max):
            raise AscendcoreError(f"values are a least and then a greatest integer of {element}, not {values!r}")
    made = Tensor(shape, dtype, _dense(shape) if strides is None else tuple(strides), values)
    if interval(made.span)[0] * element.size > MAX_TENSOR_BYTES:  # no size would be left, and anything would be proved
        raise AscendcoreError(f"a tensor holds at most 2**52 bytes, and one of shape {shape} needs more")
    return made
