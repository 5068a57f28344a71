"""The core's terms, extended with coordinates, uninterpreted functions ("unknowns") and integers that never wrap.

Calls are interned, so comparing them is fast. No function here is recursive, so terms may have any depth.
"""

import functools
import weakref
from collections.abc import Callable, Container, Iterable, Iterator, Mapping

import attrs
import numpy as np

from ascendcore.diagnostics import Location
from ascendcore.ir import DType, Kind, Value, dtypes
from ascendcore.ir.terms import ARITHMETIC, Call, Constant, Symbol, Term
from ascendcore_symbolic.contents import Contents

EXACT = DType("exact", Kind.SIGNED, np.dtype("V32"))
"""A 256-bit integer type, in which positions, sizes and trip counts never wrap."""

TRUE: Term = Constant(dtypes.bool_, 1)
FALSE: Term = Constant(dtypes.bool_, 0)

_calls: weakref.WeakValueDictionary[tuple[object, ...], Call] = weakref.WeakValueDictionary()


@attrs.frozen(order=True, cache_hash=True)
class Coordinate:
    """A program id, core number, loop trip or lane. A `twin` is its copy for the second access of a pair."""

    kind: str
    axis: int
    twin: bool = False

    def __str__(self) -> str:
        return f"{self.kind}{self.axis}"


@attrs.frozen(eq=False)
class Source:
    """An uninterpreted function: only that equal arguments give equal results is known."""

    name: str
    meaning: str
    location: Location | None = None
    is_data: bool = False
    """Whether it depends on loaded values."""
    limits: tuple[Term, Term] | None = None
    """For `tensor(values=...)`: a counterexample may use any value in this range."""
    contents: Contents | None = None
    """For a load from an index tensor whose elements are known. The function is then fully defined."""
    carried: Value | None = None
    """The loop-carried parameter that it abstracts."""
    inputs: frozenset["Source"] = frozenset()
    """The unknowns that it depends on, directly or not, although they are not among its arguments."""

    @property
    def is_exact(self) -> bool:
        """Whether each value that the solver gives it can really occur."""
        return self.limits is not None or self.contents is not None

    def __str__(self) -> str:
        return self.name


def _coordinates(kind: str) -> Callable[[int], Symbol]:
    return functools.cache(lambda axis: Symbol(EXACT, Coordinate(kind, axis)))


program, trip, lane = map(_coordinates, ("program", "trip", "lane"))
CORE = Symbol(EXACT, Coordinate("core", 0))
READER = Symbol(EXACT, Coordinate("reader", 0))
"""An unconstrained symbol. It lets two cores read different values from one address."""


def _interned(term: Term) -> Term:
    return _calls.setdefault((term.dtype, term.fn, term.operands), term) if isinstance(term, Call) else term


def call(fn: str, lhs: Term, rhs: Term | int) -> Term:
    """Like `Term.apply`, but constants are not folded if they overflow, so that the prover can report it."""
    if isinstance(lhs, Constant) and isinstance(rhs, Constant) and fn in ("add", "sub", "mul", "shl"):
        raw = ARITHMETIC[fn](lhs.value, rhs.value)
        if raw != lhs.dtype.wrap(raw):
            return _interned(Call(lhs.dtype, fn, (lhs, rhs)))
    return _interned(lhs.apply(fn, rhs))


def holds(outer: DType, inner: DType) -> bool:
    """Whether one integer type has every value of another."""
    return outer.min <= inner.min and inner.max <= outer.max


def unwidened(term: Term) -> Term:
    while isinstance(term, Call) and term.fn == "cast" and holds(term.dtype, term.operands[0].dtype):
        term = term.operands[0]
    return term


def cast(term: Term, dtype: DType) -> Term:
    if dtype is dtypes.bool_ and term.dtype is not dtype:
        return call("ne", term, 0)
    term = unwidened(term)
    if isinstance(term, Constant) and dtype.bits == 32 < term.dtype.bits and dtype.wrap(term.value) != term.value:
        return _interned(Call(dtype, "cast", (term,)))
    return _interned(term.cast(dtype))


def exact(number: Term | int) -> Term:
    return Constant(EXACT, number) if isinstance(number, int) else cast(number, EXACT)


def _in_exact(fn: str) -> Callable[[Term | int, Term | int], Term]:
    return lambda lhs, rhs: call(fn, exact(lhs), exact(rhs))


plus, minus, times, quotient, remainder = map(_in_exact, ("add", "sub", "mul", "div", "rem"))
least, greatest, less, at_most, equal, differs = map(_in_exact, ("min", "max", "lt", "le", "eq", "ne"))


def floor_quotient(lhs: Term | int, rhs: Term | int) -> Term:
    """Python's `//`."""
    return minus(quotient(lhs, rhs), less(times(remainder(lhs, rhs), rhs), 0))


def select(condition: Term, if_true: Term, if_false: Term) -> Term:
    return if_true if if_true == if_false else _interned(condition.select(if_true, if_false))


def clamp(term: Term, low: Term | int, high: Term | int) -> Term:
    return cast(greatest(low, least(term, high)), term.dtype)


def magnitude(term: Term) -> Term:
    return greatest(term, minus(0, term))


def is_magnitude(term: Call) -> bool:
    return term.fn == "max" and term.dtype is EXACT and term.operands[1] == minus(0, term.operands[0])


def both(first: Term, second: Term) -> Term:
    return call("and", first, second)


def negation(condition: Term) -> Term:
    if isinstance(condition, Constant):
        return FALSE if condition.value else TRUE
    return _interned(Call(dtypes.bool_, "not", (condition,)))


def all_of(conditions: Iterable[Term]) -> Term:
    return functools.reduce(both, conditions, TRUE)


def any_of(conditions: Iterable[Term]) -> Term:
    return functools.reduce(functools.partial(call, "or"), conditions, FALSE)


def within(term: Term, start: Term | int, stop: Term | int) -> Term:
    return both(at_most(start, term), less(term, stop))


def can_wrap(term: Term) -> bool:
    is_narrowing = isinstance(term, Call) and term.fn == "cast" and term.operands[0].dtype.bits > term.dtype.bits
    return is_narrowing or (isinstance(term, Call) and term.fn in ("add", "sub", "mul", "shl"))


def wraps(term: Term) -> Term:
    """The condition under which `term` overflows. `can_wrap(term)` must hold."""
    assert isinstance(term, Call)
    whole = exact(term.operands[0]) if term.fn == "cast" else call(term.fn, *map(exact, term.operands))
    return negation(within(whole, term.dtype.min, term.dtype.max + 1))


def conjuncts(*conditions: Term) -> list[Term]:
    def is_and(term: Term) -> bool:
        return isinstance(term, Call) and term.fn == "and"

    parts = postorder(conditions, into=lambda term: operands(term) if is_and(term) else ())
    return [part for part in parts if not is_and(part) and part != TRUE]


def unknown(source: Source, dtype: DType, *arguments: Term) -> Term:
    return _interned(Call(dtype, "unknown", (Symbol(EXACT, source), *arguments)))


def source_of(term: Term) -> Source | None:
    """The function that `term` applies, if it is an unknown."""
    name = term.operands[0] if isinstance(term, Call) and term.fn == "unknown" else None
    return name.key if isinstance(name, Symbol) and isinstance(name.key, Source) else None


def contents_of(term: Term) -> Contents | None:
    """If `term` is a load from a tensor whose elements are known, those. Its offset is the last operand."""
    return source.contents if (source := source_of(term)) else None


def _keys(terms: Iterable[Term]) -> set[object]:
    return {symbol.key for term in terms for symbol in term.symbols()}


def sources(*terms: Term) -> list[Source]:
    """The unknowns that the terms depend on: loaded values first, then sorted by line."""
    found = (key for key in _keys(terms) if isinstance(key, Source))
    return sorted(found, key=lambda each: (not each.is_data, each.location.line if each.location else 0, each.name))


def lineage(*terms: Term) -> frozenset[Source]:
    """The unknowns that the terms depend on, together with their `inputs`."""
    return frozenset(each for source in sources(*terms) for each in (source, *source.inputs))


def coordinates(*terms: Term) -> list[Symbol]:
    return [Symbol(EXACT, key) for key in sorted(key for key in _keys(terms) if isinstance(key, Coordinate))]


def is_lane(symbol: Symbol) -> bool:
    return isinstance(symbol.key, Coordinate) and symbol.key.kind == "lane"


def operands(term: Term) -> tuple[Term, ...]:
    return term.operands if isinstance(term, Call) else ()


def postorder(
    roots: Iterable[Term], done: Container[Term] = (), into: Callable[[Term], Iterable[Term]] = operands
) -> Iterator[Term]:
    """Each term once, after its operands. The traversal does not enter terms that are in `done`."""
    seen: set[Term] = set()
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        term, is_ready = pending.pop()
        if is_ready:
            yield term
        elif term not in seen and term not in done:
            seen.add(term)
            pending.append((term, True))
            pending += ((operand, False) for operand in reversed(list(into(term))))


def unknowns_in(*terms: Term) -> list[Term]:
    """The applications of unknowns that are not nested in another one."""
    return [
        term
        for term in postorder(terms, into=lambda each: () if source_of(each) else operands(each))
        if source_of(term)
    ]


def substitution(terms: Iterable[Term], replacements: Mapping[Term, Term]) -> dict[Term, Term]:
    """Simultaneous substitution of symbols or unknowns. Maps each term and subterm to its result."""
    replaced = frozenset(operands(old)[0] if source_of(old) else old for old in replacements)
    new = dict(replacements)

    def changing(term: Term) -> tuple[Term, ...]:
        return () if replaced.isdisjoint(term.symbols()) else operands(term)

    for term in postorder(terms, new, changing):
        parts = tuple(new[operand] for operand in changing(term))
        new[term] = _rebuilt(term, parts) if parts and isinstance(term, Call) else term
    return new


def _rebuilt(term: Call, parts: tuple[Term, ...]) -> Term:
    match term.fn:
        case "unknown":
            return _interned(Call(term.dtype, term.fn, parts))
        case "cast":
            return cast(parts[0], term.dtype)
        case "select":
            return select(*parts)
        case "not":
            return negation(*parts)
    return call(term.fn, *parts)
