"""Reads the dump form, and keeps the tree as it is written. Without parentheses, operators bind as in C."""

import re

import attrs

from ascendcore.ir.dtypes import int64
from ascendcore.ir.terms import Call, Term
from ascendcore.scalars.building import EXTREMES, ScalarError, immediate, symbol
from ascendcore.scalars.printing import FUNCTIONS, INFIXES, PREFIXES

MAX_DEPTH = 20_000

_LEVELS = ("or", "and", "eq ne", "lt le gt ge", "add sub", "mul div mod", "pos neg not")
_BINDING = {opcode: level for level, opcodes in enumerate(_LEVELS, 1) for opcode in opcodes.split()}
_PREFIX, _INFIX, _FUNCTION = (
    {text: opcode for opcode, text in table.items()} for table in (PREFIXES, INFIXES, FUNCTIONS)
)

# `(-3)` is how a negated 3 prints. Anywhere else, -3 is an immediate.
_OPERAND = re.compile(
    r"\s*(?P<token>(?P<number>-?[0-9]+)|(?P<name>[^\W\d]\w*)(?P<call>\s*\()?|\((?P<negated>-(?=[0-9]{1,18}\)))?|[-+!]|)"
)
_OPERATOR = re.compile(r"\s*(?P<token>&&|\|\||[<>=!]=|[-+*/%<>,)]|)")
_CLOSING = re.compile(r"\s*\)")
_MAX_DIGITS = 64
_EXCERPT = 30


@attrs.frozen
class _Waiting:
    """An entry of the operator stack: an operator or a parenthesis whose operands have not all been read."""

    opcode: str
    position: int
    first: int
    """Where its operands start on the stack."""
    depth: int
    is_parenthesis: bool


def parse(text: str) -> Term:
    return _Parser(text).read()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._position = self._token_start = 0
        self._waiting: list[_Waiting] = []
        self._operands: list[tuple[Term, int]] = []  # each with its depth

    def read(self) -> Term:
        while True:
            while not self._operand():
                pass
            while (token := self._next(_OPERATOR)["token"]) == ")":
                self._close()
            if token in _INFIX:
                self._reduce(_BINDING[_INFIX[token]])
                self._wait(_INFIX[token], taken=1)
                continue
            self._reduce()
            if token == "," and self._waiting and self._waiting[-1].opcode:
                continue
            if self._token_start < len(self._text):
                raise self._expected("an operator or `)`" if self._waiting else "an operator")
            if self._waiting:
                raise self._expected("`)`")
            return self._operands[0][0]

    def _next(self, pattern: re.Pattern[str]) -> re.Match[str]:
        match = pattern.match(self._text, self._position)
        assert match  # both patterns also match nothing
        self._token_start, self._position = match.start("token"), match.end()
        return match

    def _operand(self) -> bool:
        """Reads on, and tells whether an operand is now complete."""
        match = self._next(_OPERAND)
        token, number, name = match["token"], match["number"], match["name"]
        if number and (len(number) > _MAX_DIGITS or int64.wrap(int(number)) != int(number)):
            raise self._error("this number does not fit in a signed 64-bit integer", self._token_start)
        if number or (name and not match["call"]):
            self._operands.append((immediate(int(number)) if number else symbol(name), 0))
            return True
        if name:
            self._wait(_FUNCTION.get(name, "call"), is_parenthesis=True)
            if name not in _FUNCTION:
                self._operands.append((symbol(name), 0))
            return bool(_CLOSING.match(self._text, self._position))
        if token in _PREFIX:
            self._wait(_PREFIX[token])
        elif token:
            self._wait("", is_parenthesis=True)
            if match["negated"]:
                self._wait("neg")
        else:
            raise self._expected("a number, a name or `(`")
        return False

    def _wait(self, opcode: str, taken: int = 0, *, is_parenthesis: bool = False) -> None:
        outer = self._waiting[-1] if self._waiting else _Waiting("call", 0, 0, 0, is_parenthesis=True)
        # An operator is on one level with the parentheses that it prints in.
        self._limit(depth := outer.depth + (is_parenthesis or bool(outer.opcode)))
        self._waiting.append(_Waiting(opcode, self._token_start, len(self._operands) - taken, depth, is_parenthesis))

    def _reduce(self, binding: int = 0) -> None:
        """Completes the waiting operators that bind at least this tightly."""
        waiting = self._waiting
        while waiting and not waiting[-1].is_parenthesis and _BINDING[waiting[-1].opcode] >= binding:
            self._complete(waiting.pop())

    def _close(self) -> None:
        self._reduce()
        if not self._waiting:
            raise self._error("this `)` closes nothing", self._token_start)
        opened = self._waiting.pop()
        count = len(self._operands) - opened.first
        if opened.opcode in FUNCTIONS and (count < 2 or (count > 2 and opened.opcode not in EXTREMES)):
            raise self._error(f"{FUNCTIONS[opened.opcode]} takes 2 arguments, not {count}", opened.position)
        if opened.opcode:
            self._complete(opened)

    def _complete(self, waiting: _Waiting) -> None:
        operands, depths = zip(*self._operands[waiting.first :], strict=True)
        self._limit(depth := max(depths) + 1)
        self._operands[waiting.first :] = [(Call(int64, waiting.opcode, operands), depth)]

    def _limit(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(f"the expression is nested more than {MAX_DEPTH} deep", self._token_start)

    def _expected(self, wanted: str) -> ScalarError:
        found = self._text[self._token_start : self._token_start + 1]
        return self._error(f"expected {wanted}, not {repr(found) if found else 'the end'}", self._token_start)

    def _error(self, text: str, position: int) -> ScalarError:
        start = max(0, position - _EXCERPT)
        excerpt = re.sub(r"\s", " ", self._text[start : position + _EXCERPT])
        return ScalarError(f"column {position + 1}: {text}\n    {excerpt}\n    {' ' * (position - start)}^")
