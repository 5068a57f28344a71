"""Terms as sums of products."""

import collections
import functools
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from ascendcore.ir import dtypes
from ascendcore.ir.terms import Call, Constant, Term
from ascendcore_symbolic.algebra import exact, operands, plus, postorder, source_of, times

Product: TypeAlias = frozenset[tuple[Term, int]]
"""Factors, each with its power."""
Polynomial: TypeAlias = dict[Product, int]

ONE: Product = frozenset()
_MAX_PRODUCTS = 32
_MAX_DEGREE = 6
_MAX_DEPTH = 6
_SIGNS = {
    "div": "//", "rem": "%", "and": "&", "or": "|", "xor": "^", "shl": "<<", "shr": ">>",
    "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
}  # fmt: skip


def added(a: Polynomial, b: Polynomial, scale: int = 1) -> Polynomial:
    sums = {product: a.get(product, 0) + scale * b.get(product, 0) for product in a | b}
    return {product: count for product, count in sums.items() if count}


def multiplied(a: Polynomial, b: Polynomial) -> Polynomial:
    total: Polynomial = {}
    for left, count in a.items():
        powers = collections.Counter(dict(left))
        row = {frozenset((powers + collections.Counter(dict(right))).items()): n for right, n in b.items()}
        total = added(total, row, count)
    return total


def _parts(term: Term) -> tuple[Term, ...]:
    is_ring = isinstance(term, Call) and term.fn in ("add", "sub", "mul", "cast")
    return operands(term) if is_ring else ()


def atom(term: Term) -> Polynomial:
    return {frozenset({(term, 1)}): 1}


def combined(term: Term, parts: Sequence[Polynomial]) -> Polynomial:
    """The polynomial of `term`, from those of its operands. A leaf or a very large result becomes one atom."""
    if not (parts and isinstance(term, Call)):
        return added({}, {ONE: term.value}) if isinstance(term, Constant) else atom(term)
    if term.fn == "cast":
        return parts[0]
    result = multiplied(*parts) if term.fn == "mul" else added(parts[0], parts[1], -1 if term.fn == "sub" else 1)
    is_small = len(result) <= _MAX_PRODUCTS and all(len(list(factors(each))) <= _MAX_DEGREE for each in result)
    return result if is_small else atom(term)


def expanded(whole: Term) -> Polynomial:
    """The term as a polynomial. Casts are ignored, so it is exact only if no subterm overflows."""
    found: dict[Term, Polynomial] = {}
    for term in postorder([whole], into=_parts):
        found[term] = combined(term, [found[part] for part in _parts(term)])
    return found[whole]


def factors(product: Product) -> Iterator[Term]:
    return (factor for factor, power in product for _ in range(power))


def as_term(polynomial: Polynomial) -> Term:
    products = (functools.reduce(times, factors(product), exact(count)) for product, count in polynomial.items())
    return functools.reduce(plus, products, exact(0))


def text(term: Term, depth: int = _MAX_DEPTH) -> str:
    """The term in a kernel's syntax. Subterms below `depth` are printed as `...`."""
    polynomial = expanded(term)
    is_alone = list(polynomial.values()) == [1] and sum(1 for _ in factors(next(iter(polynomial)))) == 1
    summands = []
    for product, count in polynomial.items():
        names = sorted(_factor_text(factor, depth, is_alone) for factor in factors(product))
        shown = " * ".join(names if names and abs(count) == 1 else [str(abs(count)), *names])
        summands.append((count < 0, -len(names), shown))
    joined = " ".join(f"{'-' if is_negative else '+'} {shown}" for is_negative, _, shown in sorted(summands))
    return joined[2:] if joined.startswith("+") else joined.replace("- ", "-", 1) or "0"


def _factor_text(term: Term, depth: int, is_alone: bool) -> str:
    if not isinstance(term, Call):
        return str(term)
    if not depth or _parts(term):
        return "..."
    source = source_of(term)
    if source and source.location:
        return source.name
    parts = [text(part, depth - 1) for part in term.operands[bool(source) :]]
    if source:
        is_load = source.is_data or source.contents
        return f"{source}[{parts[0]}]" if is_load else f"{source}({', '.join(parts)})" if parts else source.name
    if term.fn not in _SIGNS:
        return f"{'where' if term.fn == 'select' else term.fn}({', '.join(parts)})"
    is_comparison = term.dtype is dtypes.bool_ and term.fn not in ("and", "or", "xor")
    shown = f" {_SIGNS[term.fn]} ".join(f"({part})" if " " in part and not is_comparison else part for part in parts)
    return shown if is_alone else f"({shown})"
