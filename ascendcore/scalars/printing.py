"""The two forms in which PyPTO prints an expression: that of its dumps, and that of the C++ which it generates."""

from ascendcore.ir.terms import Call, Symbol, Term, separated, spell
from ascendcore.scalars.building import EXTREMES

PREFIXES = {"pos": "+", "neg": "-", "not": "!"}

INFIXES = {
    "mul": "*", "div": "/", "mod": "%", "add": "+", "sub": "-",
    "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!=", "and": "&&", "or": "||",
}  # fmt: skip

FUNCTIONS = {"eq": "RUNTIME_Eq", "ne": "RUNTIME_Ne", "min": "RUNTIME_Min", "max": "RUNTIME_Max"}
"""The opcodes that a dump spells as calls."""

_BARE = ("RUNTIME_", "ARG_", "sym_")


def dump(term: Term) -> str:
    return spell(term, _dump_pieces)


def cpp(term: Term) -> str:
    return spell(term, _cpp_pieces)


def _dump_pieces(term: Term) -> list[Term | str]:
    if not isinstance(term, Call):
        return [str(term)]
    if term.fn == "call":
        return _call(term, ",")
    return _nested(term) if term.fn in FUNCTIONS else _operator(term, "")


def _cpp_pieces(term: Term) -> list[Term | str]:
    if not isinstance(term, Call):
        return [f"VALUE_{term}" if isinstance(term, Symbol) and not str(term).startswith(_BARE) else str(term)]
    if term.fn == "call":
        return ["(", *_call(term, ", "), ")"]
    return ["(", *_nested(term), ")"] if term.fn in EXTREMES else _operator(term, " ")


def _call(term: Call, comma: str) -> list[Term | str]:
    return [term.operands[0], "(", *separated(comma, term.operands[1:]), ")"]


def _operator(term: Call, space: str) -> list[Term | str]:
    if term.fn in PREFIXES:
        return [f"({PREFIXES[term.fn]}", *term.operands, ")"]
    return ["(", *separated(f"{space}{INFIXES[term.fn]}{space}", term.operands), ")"]


def _nested(term: Call) -> list[Term | str]:
    """As calls of two arguments. That is also how the parser reads a minimum of many, so it prints alike."""
    operands = list(term.operands)
    while term.fn in EXTREMES and isinstance(last := operands[-1], Call) and last.fn == term.fn:
        operands[-1:] = last.operands
    pieces: list[Term | str] = []
    for operand in operands[:-1]:
        pieces += f"{FUNCTIONS[term.fn]}(", operand, ", "
    return [*pieces, operands[-1], ")" * (len(operands) - 1)]
