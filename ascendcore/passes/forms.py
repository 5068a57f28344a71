"""How Triton-Ascend reads a tile of integers or bools: as one number, as lane numbers, as a range, or not at all.

It matches a few patterns and does no algebra, so `i < n` is a range to it and `n > i` is not.
"""

import enum
from collections.abc import Iterator

from ascendcore import ops
from ascendcore.ir import Kernel, Kind, Op, Trait, Value


class Form(enum.Enum):
    CONSTANT = enum.auto()
    UNIFORM = enum.auto()
    """The same number in every lane."""
    COUNTING = enum.auto()
    """Lane numbers along one axis, plus a uniform number."""
    RANGE = enum.auto()
    """A mask that holds in one run of lanes on each axis."""
    OTHER = enum.auto()


_FLAT = (Form.CONSTANT, Form.UNIFORM)
_BOUNDS = ("lt", "le", "ge", "eq")
_BOUNDS_AFTER_A_CONSTANT = ("gt", "ge", "le", "eq")  # a constant is moved to the right first


class Forms:
    def __init__(self, kernel: Kernel) -> None:
        self._definitions: dict[Value, Op] = {}
        self._forms: dict[Value, Form] = {}
        for op in kernel.body.walk():
            self._definitions |= dict.fromkeys(op.results, op)
            if op.has(Trait.ELEMENTWISE | Trait.VIEW) or op.spec in (ops.iota, ops.constant):
                self._forms[op.result] = self._derive(op)
            for region in op.regions if op.carried else ():  # the compiler looks only at the first trip
                firsts = zip(region.params[-len(op.carried) :], op.carried, strict=True)
                self._forms |= {param: self[first] for param, first in firsts if self[first] is Form.COUNTING}

    def __getitem__(self, value: Value) -> Form:
        return self._forms.get(value, Form.OTHER if value.rank else Form.UNIFORM)

    def is_uniform(self, value: Value) -> bool:
        return self[value] in _FLAT

    def is_range(self, mask: Value) -> bool:
        return self[mask] in (Form.RANGE, *_FLAT)

    def conjuncts(self, mask: Value) -> Iterator[Value]:
        """The parts of `a & b & ...`. A part that is a range stays whole."""
        pending, seen = [mask], set()
        while pending:
            if (part := pending.pop()) in seen:
                continue
            seen.add(part)
            op = None if self.is_range(part) else self._definitions.get(part)
            if op and (_only_adds_axes(op) or (op.spec is ops.binary and op.args["fn"] == "and")):
                pending += op.operands
            else:
                yield part

    def _derive(self, op: Op) -> Form:
        forms, fn = [self[operand] for operand in op.operands], op.args.get("fn")
        if op.spec is ops.iota:
            return Form.COUNTING
        if all(form in _FLAT for form in forms):
            return Form.UNIFORM if Form.UNIFORM in forms else Form.CONSTANT
        if _only_adds_axes(op) or _sign_extends(op):
            return forms[0]
        if op.spec is ops.binary and fn == "add" and forms.count(Form.COUNTING) == 1:
            return Form.COUNTING if any(form in _FLAT for form in forms) else Form.OTHER
        if op.spec is ops.binary and fn == "and" and op.result.dtype.kind is Kind.BOOL:
            return Form.RANGE if all(map(self.is_range, op.operands)) else Form.OTHER
        if op.spec is ops.cast and op.result.dtype.kind is Kind.BOOL and self._is_range_as_numbers(op.args["tile"]):
            return Form.RANGE
        return Form.RANGE if op.spec is ops.compare and self._is_bound(op, *forms) else Form.OTHER

    def _is_range_as_numbers(self, value: Value) -> bool:
        """As `where(mask, 1, 0)` is."""
        choice = self._definitions.get(value)
        forms = [self[operand] for operand in choice.operands] if choice and choice.spec is ops.select else []
        return forms == [Form.RANGE, Form.CONSTANT, Form.CONSTANT]

    def _is_bound(self, op: Op, lhs: Form, rhs: Form) -> bool:
        fn = op.args["fn"]
        if fn == "ne" and rhs is Form.CONSTANT and self._is_range_as_numbers(op.args["lhs"]):
            return True
        if op.args["lhs"].dtype.kind is not Kind.SIGNED:
            return False
        if lhs is Form.CONSTANT:
            return rhs is Form.COUNTING and fn in _BOUNDS_AFTER_A_CONSTANT
        return lhs is Form.COUNTING and rhs in _FLAT and fn in _BOUNDS


def _only_adds_axes(op: Op) -> bool:
    if op.spec is not ops.reshape:
        return op.spec is ops.broadcast
    return [n for n in op.args["tile"].shape if n > 1] == [n for n in op.result.shape if n > 1]


def _sign_extends(op: Op) -> bool:
    if op.spec is not ops.cast:
        return False
    source, target = op.args["tile"].dtype, op.result.dtype
    return source.kind is target.kind is Kind.SIGNED and target.bits > source.bits
