"""`SymbolicScalar`: an integer expression that prints as PyPTO's does, and becomes IR where a kernel uses it."""

import collections
import operator
import weakref
from collections.abc import Callable
from typing import Any, Self, TypeAlias

import attrs
import numpy as np

from ascendcore import ops, scalars
from ascendcore.diagnostics import Refusal
from ascendcore.frontend import Traced
from ascendcore.ir import Value, Values, dtypes
from ascendcore.ir.builder import Builder, current, is_building
from ascendcore.ir.terms import Call, Constant, Symbol, Term, fold, operands_of

__all__ = ["SymInt", "SymbolicScalar", "ceildiv", "max", "min", "symbolic_scalar"]

Size: TypeAlias = "int | SymbolicScalar"

_PYTHON: dict[str, Callable[[int, int], int]] = {"div": operator.floordiv, "mod": operator.mod}
"""Of two concrete scalars PyPTO takes Python's quotient and remainder, not C's."""


@attrs.frozen
class Bound:
    """The key of a symbol that stands for a value of the kernel."""

    value: Value
    name: str = attrs.field(eq=False)

    def __str__(self) -> str:
        return self.name


class _NotConcrete(Refusal, ValueError):
    pass


def _method(opcode: str, *, reflected: bool = False) -> Callable[["SymbolicScalar", Any], "SymbolicScalar"]:
    def method(self: "SymbolicScalar", other: Any) -> Any:
        if not isinstance(other, int | np.integer | SymbolicScalar):
            return NotImplemented
        return combine(opcode, other, self) if reflected else combine(opcode, self, other)

    return method


class SymbolicScalar(Traced):
    term: Term
    loop: tuple[Size, Size, Size] | None = None
    """The start, stop and step of the loop whose index this is."""
    _merged: Values = ()
    """Its value in the IR, which it has only where control flow joins."""

    def __init__(
        self, arg0: "int | np.integer[Any] | str | Term | SymbolicScalar" = 0, arg1: int | None = None
    ) -> None:
        self._concrete: int | None = None
        match arg0:
            case SymbolicScalar():
                self.term, self._concrete = arg0.term, arg0._concrete
            case str():
                self.term, self._concrete = scalars.symbol(arg0), arg1
            case Term():
                self.term = arg0
            case int() | np.integer():
                self.term = scalars.immediate(int(arg0))
            case _:
                raise Refusal(f"expected an integer or a SymbolicScalar, not {arg0!r}")
        if isinstance(self.term, Constant):
            self._concrete = self.term.value

    @classmethod
    def of(cls, value: Value, name: str | None = None) -> Self:
        return cls(Symbol(dtypes.int64, Bound(value, name or f"sym_{current().unique_number()}")))

    def meeting(self, other: Traced) -> Self:
        if self._merged:
            return self
        merged = type(self)(self)
        merged._merged = (lowered(self),)
        return merged

    @property
    def ir_values(self) -> Values:
        return self._merged

    def with_ir_values(self, values: Values) -> Self:
        return self.of(values[0]) if values else self

    def type_name(self) -> str:
        return "SymbolicScalar"

    def assigned_to(self, name: str) -> None:
        if isinstance(self.term, Symbol) and isinstance(self.term.key, Bound):
            current().name(self.term.key.value, name)

    def __repr__(self) -> str:
        return scalars.dump(self.term)

    def is_immediate(self) -> bool:
        return isinstance(self.term, Constant)

    def is_symbol(self) -> bool:
        return isinstance(self.term, Symbol)

    def is_expression(self) -> bool:
        return isinstance(self.term, Call)

    def is_concrete(self) -> bool:
        return self._concrete is not None

    def concrete(self) -> int:
        if self._concrete is None:
            hint = "loop over it with pypto.loop, or pass it as an offset or a valid_shape"
            raise _NotConcrete(f"{self} is not a concrete value: it is known only at run time", hint=hint)
        return self._concrete

    __int__ = __index__ = concrete

    def __bool__(self) -> bool:
        return bool(self.concrete())

    def __hash__(self) -> int:
        return hash(self.term if self._concrete is None else self._concrete)

    def as_variable(self) -> None:
        """Advice to the device's compiler."""

    def simplify(self) -> "SymbolicScalar":
        """An immediate if the symbols cancel, as in `(i + 1) * 4 - i * 4`."""
        parts = fold(self.term, _linear_parts)
        return self if any(factor for part, factor in parts.items() if part) else SymbolicScalar(parts[None])

    def min(self, other: Size) -> "SymbolicScalar":
        return combine("min", self, other)

    def max(self, other: Size) -> "SymbolicScalar":
        return combine("max", self, other)

    def __pos__(self) -> "SymbolicScalar":
        return combine("pos", self)

    def __neg__(self) -> "SymbolicScalar":
        return combine("neg", self)

    def __invert__(self) -> "SymbolicScalar":
        return combine("not", self)

    __add__, __radd__ = _method("add"), _method("add", reflected=True)
    __sub__, __rsub__ = _method("sub"), _method("sub", reflected=True)
    __mul__, __rmul__ = _method("mul"), _method("mul", reflected=True)
    __floordiv__, __rfloordiv__ = _method("div"), _method("div", reflected=True)
    __truediv__, __rtruediv__ = __floordiv__, __rfloordiv__
    __mod__, __rmod__ = _method("mod"), _method("mod", reflected=True)
    __and__, __rand__ = _method("and"), _method("and", reflected=True)
    __or__, __ror__ = _method("or"), _method("or", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _method("lt"), _method("le"), _method("gt"), _method("ge")
    __eq__, __ne__ = _method("eq"), _method("ne")  # type: ignore[assignment]


symbolic_scalar = SymbolicScalar
SymInt = int | SymbolicScalar


def combine(opcode: str, *operands: Any) -> SymbolicScalar:
    given = [SymbolicScalar(operand) for operand in operands]
    if opcode in _PYTHON and given[1].is_concrete() and not given[1]:
        raise scalars.ScalarError(f"division by zero in {given[0]} {'/' if opcode == 'div' else '%'} 0")
    if all(each.is_concrete() for each in given):
        numbers = [each.concrete() for each in given]
        if opcode in _PYTHON:
            return SymbolicScalar(dtypes.int64.wrap(_PYTHON[opcode](*numbers)))
        return SymbolicScalar(scalars.build(opcode, *numbers))
    if is_building():  # where a symbol with a value is that value
        given = [SymbolicScalar(size(each)) for each in given]
        if opcode in _PYTHON:
            ops.check(ops.apply("ne", lowered(given[1]), 0), "bad-operand", "a SymbolicScalar is divided by zero")
    return SymbolicScalar(scalars.build(opcode, *(each.term for each in given)))


def _linear_parts(term: Term, operands: list[collections.Counter[Term | None]]) -> collections.Counter[Term | None]:
    """The factor of each part that is not linear, and the constant under None."""
    parts: collections.Counter[Term | None] = collections.Counter()
    match term:
        case Constant(value=value):
            return collections.Counter({None: value})
        case Call(fn="add" | "sub" | "pos" | "neg" as fn):
            factors = {"add": (1, 1), "sub": (1, -1), "pos": (1,), "neg": (-1,)}[fn]
        case Call(fn="mul", operands=(Constant(value=value), _)):
            factors = (0, value)
        case Call(fn="mul", operands=(_, Constant(value=value))):
            factors = (value, 0)
        case _:
            return collections.Counter({term: 1})
    for factor, operand in zip(factors, operands, strict=True):
        parts.update({part: factor * count for part, count in operand.items()})
    return parts


def size(thing: Any) -> Size:
    """An int if it is concrete."""
    if type(thing) is int and dtypes.int64.min <= thing <= dtypes.int64.max:
        return thing
    scalar = SymbolicScalar(None if isinstance(thing, str) else thing)  # type: ignore[arg-type]
    return scalar.concrete() if scalar.is_concrete() else scalar


def keys(extent: Size) -> list[object]:
    return [] if isinstance(extent := size(extent), int) else [symbol.key for symbol in extent.term.symbols()]


_lowered: weakref.WeakKeyDictionary[Builder, dict[Term | int, Value]] = weakref.WeakKeyDictionary()
"""Every operation lowers its operands' extents again, and those may be long expressions."""


def lowered(extent: Size) -> Value:
    """As an int64 of the kernel that is being built."""
    builder = current()
    known = _lowered.setdefault(builder, {})
    if isinstance(extent := size(extent), int):
        return known.get(extent) or known.setdefault(extent, ops.constant(extent, dtypes.int64))

    def is_known(term: Term) -> bool:
        return term in known and builder.is_visible(known[term])

    def build(term: Term, operands: list[Value]) -> Value:
        if not is_known(term):
            known[term] = _lower(term, operands)
        return known[term]

    return fold(extent.term, build, lambda term: () if is_known(term) else operands_of(term))


def _lower(term: Term, operands: list[Value]) -> Value:
    match term:
        case Constant(value=value):
            return ops.constant(value, dtypes.int64)
        case Symbol(key=Bound(value)):
            return value
        case Call(fn="pos" | "neg" | "not" as fn):
            result = ops.apply({"pos": "add", "neg": "sub", "not": "eq"}[fn], 0, *operands)
        case Call(fn="and" | "or" as fn):
            result = ops.apply(fn, *map(truth, operands))
        case Call(fn=fn):
            result = operands[0]
            for operand in operands[1:]:
                result = ops.apply("rem" if fn == "mod" else fn, result, operand)
        case _:
            raise Refusal(f"the symbol {term} has no value", hint="take a dynamic extent from a tensor's shape")
    return ops.cast(result, dtypes.int64)


def truth(value: Value) -> Value:
    """Whether an int64 is not 0. A comparison stays one, which analyses can read."""
    source = current().definition(value)
    if source and source.spec is ops.cast and source.args["tile"].dtype is dtypes.bool_:
        return source.args["tile"]  # type: ignore[no-any-return]
    return ops.apply("ne", value, 0)


def min(a: Size, b: Size) -> SymbolicScalar:
    return combine("min", a, b)


def max(a: Size, b: Size) -> SymbolicScalar:
    return combine("max", a, b)


def ceildiv(a: Size, b: Size) -> Size:
    return (a + b - 1) // b
