"""Builds expressions with PyPTO's folding and no other, so that they print as PyPTO prints them."""

import functools
from collections.abc import Callable, Sequence
from typing import cast

from ascendcore.diagnostics import Refusal, unknown_name
from ascendcore.ir.dtypes import int64
from ascendcore.ir.terms import ARITHMETIC, COMPARISONS, Call, Constant, Symbol, Term, fold

UNARY: dict[str, Callable[[int], int]] = {"pos": lambda a: a, "neg": lambda a: -a, "not": lambda a: not a}

BINARY: dict[str, Callable[[int, int], int]] = {
    **{name: ARITHMETIC[name] for name in ("add", "sub", "mul", "div", "min", "max")},
    **COMPARISONS,
    "mod": ARITHMETIC["rem"],
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
}

EXTREMES = ("min", "max")


class ScalarError(Refusal):
    """An expression that cannot be read, or has no value."""


def immediate(value: int) -> Constant:
    if not int64.min <= value <= int64.max:
        raise ScalarError(f"{value} does not fit in a signed 64-bit integer")
    return Constant(int64, int(value))


def symbol(name: str) -> Symbol:
    return Symbol(int64, name)


def _terms(operands: Sequence[Term | int]) -> tuple[Term, ...]:
    return tuple(operand if isinstance(operand, Term) else immediate(operand) for operand in operands)


def call(name: str, *arguments: Term | int) -> Term:
    """A runtime call. Its first operand is the callee."""
    return Call(int64, "call", (symbol(name), *_terms(arguments)))


def build(opcode: str, *operands: Term | int) -> Term:
    """An opcode of `UNARY` or `BINARY`. One with more than two operands folds them from the left."""
    if opcode not in UNARY and opcode not in BINARY:
        raise ScalarError(unknown_name("opcode", opcode, [*UNARY, *BINARY]))
    if not operands or (len(operands) == 1) != (opcode in UNARY):
        wanted = "one operand" if opcode in UNARY else "two or more operands"
        raise ScalarError(f"{opcode} takes {wanted}, not {len(operands)}")
    terms = _terms(operands)
    if opcode in UNARY:
        (only,) = terms
        if isinstance(only, Constant):
            return immediate(int64.wrap(UNARY[opcode](only.value)))
        return Call(int64, opcode, terms)
    return _extreme(opcode, terms) if opcode in EXTREMES else functools.reduce(functools.partial(_pair, opcode), terms)


def substitute(term: Term, replace: Callable[[Symbol], Term | int]) -> Term:
    """`term`, which has no runtime call, built again from what `replace` gives for each symbol."""

    def rebuild(node: Term, operands: list[Term]) -> Term:
        if isinstance(node, Call):
            return build(node.fn, *operands)
        return _terms([replace(node)])[0] if isinstance(node, Symbol) else node

    return fold(term, rebuild)


def compute(term: Term, value_of: Callable[[Symbol], int]) -> int:
    """`term`, which has no runtime call, by Python's operators on what `value_of` gives. Nothing wraps."""

    def combine(node: Term, operands: list[int]) -> int:
        if isinstance(node, Call):
            return UNARY[node.fn](*operands) if node.fn in UNARY else functools.reduce(BINARY[node.fn], operands)
        return value_of(node) if isinstance(node, Symbol) else cast("Constant", node).value

    return fold(term, combine)


def _pair(opcode: str, lhs: Term, rhs: Term) -> Term:
    if isinstance(lhs, Constant) and isinstance(rhs, Constant):
        if opcode in ("div", "mod") and rhs.value == 0:
            raise ScalarError(f"division by zero in {lhs} {'/' if opcode == 'div' else '%'} 0")
        return immediate(int64.wrap(BINARY[opcode](lhs.value, rhs.value)))
    if opcode == "add":
        match lhs, rhs:
            case (Constant(value=0), other) | (other, Constant(value=0)):
                return other
            case Constant(), _:
                lhs, rhs = rhs, lhs
            case Call(fn="add", operands=(inner, Constant() as first)), Constant():
                lhs, rhs = inner, _pair("add", first, rhs)
    return Call(int64, opcode, (lhs, rhs))


def flattened(opcode: str, operands: Sequence[Term]) -> list[Term]:
    """`operands`, with each that has this same opcode replaced by its own."""
    flat, pending = [], list(reversed(operands))
    while pending:
        if isinstance(term := pending.pop(), Call) and term.fn == opcode:
            pending += reversed(term.operands)
        else:
            flat.append(term)
    return flat


def _extreme(opcode: str, operands: Sequence[Term]) -> Term:
    distinct = dict.fromkeys(flattened(opcode, operands))
    kept = [term for term in distinct if not isinstance(term, Constant)]
    if numbers := [term.value for term in distinct if isinstance(term, Constant)]:
        kept.append(immediate(functools.reduce(BINARY[opcode], numbers)))
    return kept[0] if len(kept) == 1 else Call(int64, opcode, tuple(kept))
