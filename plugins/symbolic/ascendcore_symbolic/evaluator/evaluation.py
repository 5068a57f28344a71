"""Gives an expression's symbols and calls their values."""

import functools
import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from ascendcore import plugins, scalars
from ascendcore.diagnostics import unknown_name
from ascendcore.ir import dtypes, terms
from ascendcore.ir.terms import Call, Constant, Symbol, Term
from ascendcore.scalars import ScalarError

_TYPE_CODES = {
    "int8_t": 1, "int16_t": 2, "int32_t": 3, "int64_t": 4,
    "uint8_t": 11, "uint16_t": 12, "uint32_t": 13, "uint64_t": 14, "bool_t": 15, "bool": 15,
}  # fmt: skip
_TYPE_SYMBOLS = {f"RUNTIME_{name}": code for name, code in _TYPE_CODES.items()}
_ONLY_AT_THE_ROOT = ("RUNTIME_IsLoopBegin", "RUNTIME_IsLoopEnd")


@attrs.frozen(kw_only=True)
class Environment:
    """What an expression can refer to. Tensors are whatever `numpy.asarray` takes."""

    bindings: Mapping[str, int] = attrs.field(factory=dict)
    inputs: Sequence[Any] = ()
    incasts: Sequence[Any] = ()
    outcasts: Sequence[Any] = ()
    rank_ids: Sequence[int] = ()
    """This process's rank in each communication group."""
    coa: Sequence[int | Term] = ()
    """A call's flat list of arguments. An entry may be an expression that does not refer to the list."""


def evaluate(expression: Term | str, environment: Environment | None = None) -> int:
    """The value of a term, or of its dump."""
    rest = fold(expression, environment)
    if isinstance(rest, Constant):
        return rest.value
    names = sorted(_unbound(rest))
    raise ScalarError(f"there is no value for {', '.join(names)}")


def fold(expression: Term | str, environment: Environment | None = None) -> Term:
    """Partial evaluation: replaces everything that has a value, and returns the remaining term."""
    root = scalars.parse(expression) if isinstance(expression, str) else expression
    return terms.fold(root, _Folder(root, environment or Environment()), _operands)


def _operands(term: Term) -> Sequence[Term]:
    """The operands, without the callee. A chain of minimums is flattened, to avoid quadratic time."""
    if not isinstance(term, Call):
        return ()
    if term.fn == "call":
        return term.operands[1:]
    return scalars.flattened(term.fn, term.operands) if term.fn in ("min", "max") else term.operands


def _unbound(term: Term) -> set[str]:
    names: set[str] = set()
    terms.fold(term, lambda node, _: names.add(str(node)) if isinstance(node, Symbol) else None, _operands)
    return names


class _Folder:
    def __init__(self, root: Term, environment: Environment) -> None:
        self._root = root
        self._environment = environment
        self._values = _TYPE_SYMBOLS | dict(environment.bindings)
        self._checked: set[tuple[str, int]] = set()

    @functools.cached_property
    def _calls(self) -> dict[str, Callable[..., int | Term]]:
        calls: dict[str, Callable[..., int | Term]] = {}
        for table in plugins.registry().hook.ascendcore_runtime_calls():
            for name in table.keys() & calls.keys():
                raise ScalarError(f"two plugins define the call {name}; uninstall one")
            calls |= table
        return calls

    def __call__(self, term: Term, operands: list[Term]) -> Term:
        match term:
            case Symbol() if str(term) in self._values:
                return scalars.immediate(self._values[str(term)])
            case Call(fn="call"):
                return self._call(term, str(term.operands[0]), operands)
            case Call(fn="div" | "mod") if any(divisor.is_constant(0) for divisor in operands[1:]):
                raise ScalarError(f"division by zero in {_abridged(term)}")
            case Call(fn=opcode):
                return scalars.build(opcode, *operands)
        return term

    def _call(self, term: Call, name: str, arguments: list[Term]) -> Term:
        self._check(name, len(arguments))
        if name in _ONLY_AT_THE_ROOT and term is not self._root:
            raise ScalarError(f"{name} can only be the whole of an expression")
        numbers = [argument.value for argument in arguments if isinstance(argument, Constant)]
        if len(numbers) < len(arguments):
            return scalars.call(name, *arguments)
        try:
            result = self._calls[name](self._environment, *numbers)
        except ScalarError as error:
            raise ScalarError(f"{scalars.dump(scalars.call(name, *numbers))}: {error}") from None
        return result if isinstance(result, Term) else scalars.immediate(dtypes.int64.wrap(operator.index(result)))

    def _check(self, name: str, count: int) -> None:
        if (name, count) in self._checked:
            return
        if name not in self._calls:
            raise ScalarError(unknown_name("call", name, self._calls))
        signature = inspect.signature(self._calls[name])
        try:
            signature.bind(self._environment, *range(count))
        except TypeError:
            _, *wanted = (each.name for each in signature.parameters.values())
            raise ScalarError(f"{name} takes the arguments ({', '.join(wanted)}), but it has {count}") from None
        self._checked.add((name, count))


def _abridged(term: Term) -> str:
    text = scalars.dump(term)
    return text if len(text) <= 120 else f"{text[:58]} ... {text[-58:]}"
