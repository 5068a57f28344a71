"""Terms: integer expressions that have a width and wrap like the kernel's own arithmetic."""

import operator
from collections.abc import Callable, Hashable

import attrs

from ascendcore.ir.dtypes import DType, bool_


def _quotient(a: int, b: int) -> int:
    if b == 0:
        return -1
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _shift_count(b: int) -> int:
    return b if 0 <= b < 64 else 64


ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": _quotient,
    "rem": lambda a, b: a - _quotient(a, b) * b if b else -1,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda a, b: a << _shift_count(b),
    "shr": lambda a, b: a >> _shift_count(b),
}
"""What each function means for integers, before the result wraps to its type."""

COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}


@attrs.frozen
class Term:
    """Build terms with the operators and methods here, which fold what they can. An int stands for a constant."""

    dtype: DType

    def apply(self, fn: str, other: "Term | int") -> "Term":
        """A function from `ARITHMETIC` or `COMPARISONS` of this term and `other`."""
        rhs = other if isinstance(other, Term) else Constant(self.dtype, self.dtype.wrap(other))
        dtype = bool_ if fn in COMPARISONS else self.dtype
        if isinstance(self, Constant) and isinstance(rhs, Constant):
            meaning = COMPARISONS.get(fn) or ARITHMETIC[fn]
            return Constant(dtype, dtype.wrap(meaning(self.value, rhs.value)))
        return _shortcut(fn, self, rhs) or Call(dtype, fn, (self, rhs))

    def cast(self, dtype: DType) -> "Term":
        if dtype is self.dtype:
            return self
        if isinstance(self, Constant):
            return Constant(dtype, int(dtype.convert(self.value)))
        return Call(dtype, "cast", (self,))

    def select(self, if_true: "Term", if_false: "Term") -> "Term":
        if isinstance(self, Constant):
            return if_true if self.value else if_false
        return Call(if_true.dtype, "select", (self, if_true, if_false))

    def __add__(self, other: "Term | int") -> "Term":
        return self.apply("add", other)

    def __sub__(self, other: "Term | int") -> "Term":
        return self.apply("sub", other)

    def __mul__(self, other: "Term | int") -> "Term":
        return self.apply("mul", other)

    def __and__(self, other: "Term") -> "Term":
        return self.apply("and", other)

    def __neg__(self) -> "Term":
        return Constant(self.dtype, 0) - self

    def is_constant(self, value: int) -> bool:
        return isinstance(self, Constant) and self.value == value

    def symbols(self) -> frozenset["Symbol"]:
        return frozenset()


@attrs.frozen
class Constant(Term):
    value: int

    def __str__(self) -> str:
        return str(self.value)


@attrs.frozen
class Symbol(Term):
    key: Hashable
    """What the symbol stands for: a name, or a value of the IR."""

    def __str__(self) -> str:
        return str(self.key)

    def symbols(self) -> frozenset["Symbol"]:
        return frozenset({self})


@attrs.frozen(cache_hash=True)
class Call(Term):
    fn: str
    operands: tuple[Term, ...]
    _symbols: frozenset[Symbol] = attrs.field(init=False, eq=False, repr=False)

    @_symbols.default
    def _collect_symbols(self) -> frozenset[Symbol]:
        return frozenset().union(*(operand.symbols() for operand in self.operands))

    def __str__(self) -> str:
        return f"{self.dtype if self.fn == 'cast' else self.fn}({', '.join(map(str, self.operands))})"

    def symbols(self) -> frozenset[Symbol]:
        return self._symbols


_NEUTRAL = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "shr": 0, "mul": 1, "div": 1, "and": -1}
_ABSORBING = {"mul": 0, "and": 0, "or": -1}
_COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor"})


def _shortcut(fn: str, lhs: Term, rhs: Term) -> Term | None:
    """The operand that `fn` gives back unchanged, if a constant makes it do so."""
    if isinstance(lhs, Constant) and fn in _COMMUTATIVE:
        lhs, rhs = rhs, lhs
    for table, result in ((_NEUTRAL, lhs), (_ABSORBING, rhs)):
        if fn in table and rhs.is_constant(rhs.dtype.wrap(table[fn])):
            return result
    return None
