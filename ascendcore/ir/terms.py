"""Terms: integer expressions that have a width and wrap like the kernel's own arithmetic.

They may be nested to any depth, so nothing here recurses.
"""

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

import attrs

from ascendcore.ir.dtypes import DType, bool_

__all__ = ["ARITHMETIC", "COMPARISONS", "Call", "Constant", "Symbol", "Term", "fold"]

T = TypeVar("T")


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
    """The symbol's identity: a name, or a value of the IR."""

    def __str__(self) -> str:
        return str(self.key)

    def symbols(self) -> frozenset["Symbol"]:
        return frozenset({self})


@attrs.frozen(eq=False, repr=False)
class Call(Term):
    fn: str
    operands: tuple[Term, ...]
    _hash: int = attrs.field(init=False)
    _symbols: frozenset[Symbol] | None = attrs.field(init=False, default=None)

    @_hash.default
    def _hash_once(self) -> int:
        return hash((self.dtype, self.fn, self.operands))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        pending: list[tuple[Term, object]] = [(self, other)]
        seen = set()
        while pending:
            a, b = pending.pop()
            if a is b or (id(a), id(b)) in seen:
                continue
            seen.add((id(a), id(b)))
            if not isinstance(a, Call):
                if a != b:
                    return False
            elif isinstance(b, Call) and a._head == b._head:
                pending += zip(a.operands, b.operands, strict=True)
            else:
                return False
        return True

    @property
    def _head(self) -> Hashable:
        return self._hash, self.dtype, self.fn, len(self.operands)

    def __repr__(self) -> str:
        return spell(self, _as_function)

    def symbols(self) -> frozenset[Symbol]:
        if (found := self._symbols) is None:
            # Only the calls that are asked keep a set. One for each call would take quadratic memory.
            leaves: set[Symbol] = set()
            fold(self, lambda term, _: None if _is_unasked(term) else leaves.update(term.symbols()), _unasked_operands)
            object.__setattr__(self, "_symbols", found := frozenset(leaves))
        return found


def _is_unasked(term: Term) -> bool:
    return isinstance(term, Call) and term._symbols is None


def _unasked_operands(term: Term) -> Sequence[Term]:
    return operands_of(term) if _is_unasked(term) else ()


def operands_of(term: Term) -> Sequence[Term]:
    return term.operands if isinstance(term, Call) else ()


def fold(
    root: Term, combine: Callable[[Term, list[T]], T], operands: Callable[[Term], Sequence[Term]] = operands_of
) -> T:
    """Gives `combine(term, the results for its operands)`, from the leaves up and once for each object."""
    results: dict[int, T] = {}
    pending: list[tuple[Term, Sequence[Term] | None]] = [(root, None)]
    while pending:
        term, below = pending.pop()
        if below is not None:
            results[id(term)] = combine(term, [results[id(each)] for each in below])
        elif id(term) not in results:
            below = operands(term)
            pending.append((term, below))
            pending += ((each, None) for each in reversed(below))
    return results[id(root)]


def spell(root: Term, pieces: Callable[[Term], Sequence[Term | str]]) -> str:
    """The text of a term. `pieces` gives that of one node, with its operands in their places."""
    text, pending = [], list[Term | str]([root])
    while pending:
        if isinstance(piece := pending.pop(), str):
            text.append(piece)
        else:
            pending += reversed(pieces(piece))
    return "".join(text)


def separated(separator: str, members: Iterable[Term]) -> list[Term | str]:
    pieces: list[Term | str] = []
    for member in members:
        pieces += separator, member
    return pieces[1:]


def _as_function(term: Term) -> list[Term | str]:
    if not isinstance(term, Call):
        return [str(term)]
    return [f"{term.dtype if term.fn == 'cast' else term.fn}(", *separated(", ", term.operands), ")"]


_NEUTRAL = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "shr": 0, "mul": 1, "div": 1, "and": -1}
_ABSORBING = {"mul": 0, "and": 0, "or": -1}
_COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor"})


def _shortcut(fn: str, lhs: Term, rhs: Term) -> Term | None:
    """Applies algebraic identities, such as `x * 1 = x`. None if there is none."""
    if isinstance(lhs, Constant) and fn in _COMMUTATIVE:
        lhs, rhs = rhs, lhs
    if not isinstance(rhs, Constant):
        return None
    for table, result in ((_NEUTRAL, lhs), (_ABSORBING, rhs)):
        if fn in table and rhs.value == rhs.dtype.wrap(table[fn]):
            return result
    return None
