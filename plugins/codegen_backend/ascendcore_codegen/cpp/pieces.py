"""Addresses that are affine piece by piece along a line, as those made with `//` and `%` are.

They are computed once for each piece, by the arithmetic of `pieces.hpp`, and not once for each lane.
"""

import functools
from collections.abc import Callable, Iterator
from typing import TypeAlias

from ascendcore import ops
from ascendcore.backend import Walker
from ascendcore.ir import Op, Value, dtypes
from ascendcore_codegen.cpp.code import Code
from ascendcore_codegen.cpp.syntax import ZERO, Expr, call, infix, type_name
from ascendcore_codegen.cpp.tiles import Index, Tile

_ACCESSES = (ops.load, ops.store, ops.atomic)
_INTEGERS = (dtypes.int32, dtypes.int64)
_ARITHMETIC = frozenset({"add", "sub", "mul", "div", "rem", "min", "max", "lt", "le", "gt", "ge", "eq", "ne"})
_LOGIC = {"and": "&", "or": "|", "xor": "^"}
_MAX_DEPTH = 40

_Rule: TypeAlias = Callable[..., Expr]


def _is_one_line(value: Value) -> bool:
    return value.shape[-1:] == (value.size,)


def _is_flat(op: Op) -> bool:
    """Whether its result has one value all along a line."""
    return op.spec is ops.broadcast and op.args["tile"].shape[-1:] in ((), (1,))


def _rule(op: Op) -> _Rule | None:
    """What gives the piece of its result, from those of its operands."""
    spec, fn = op.spec, op.args.get("fn")
    takes_integers = all(operand.dtype in _INTEGERS for operand in op.operands)
    if spec is ops.iota:
        return functools.partial(call, "piece.iota")
    if spec in (ops.broadcast, ops.reshape) and _is_one_line(tile := op.args["tile"]):
        return (lambda same: same) if op.result.shape[-1:] == tile.shape[-1:] else None
    if spec in (ops.binary, ops.compare) and takes_integers and fn in _ARITHMETIC:
        return functools.partial(call, f"piece.{fn}")
    if spec is ops.binary and op.result.dtype is dtypes.bool_ and fn in _LOGIC:
        return lambda lhs, rhs: call("bool", infix(lhs, _LOGIC[fn], rhs))
    if spec is ops.cast and takes_integers and op.result.dtype in _INTEGERS:
        return functools.partial(call, f"piece.cast<{type_name(op.result.dtype)}>")
    return functools.partial(call, "ac::select") if spec is ops.select else None


class Pieces:
    """Finds a kernel's piecewise accesses, and writes the arithmetic of their pieces."""

    def __init__(self, walker: Walker) -> None:
        self._definition = walker.liveness.definition
        self._verdicts: dict[Value, bool] = {}
        self.flat_tiles: dict[Value, Tile] = {}
        """The results of `broadcast`, which fills it."""
        every = list(walker.kernel.body.walk())
        self.accesses = {op for op in every if op.spec in _ACCESSES and all(map(self._is_piecewise, _addressing(op)))}
        steps = {step for op in self.accesses for value in _addressing(op) for step in self._steps(value, set())}
        self.only_addresses = {step.result for step in steps}
        """Tiles that are worth no memory, since their lanes are seldom needed."""
        for op in every:
            if op not in steps:
                self.only_addresses -= set(op.operands) - set(_addressing(op) if op in self.accesses else ())

    def write_run(self, code: Code, access: Op, line: Index) -> None:
        """The body of a lambda that takes `piece`, for the line of `access` at that position."""

        @functools.cache
        def piece_of(value: Value, outer: Index) -> Expr:
            op = self._definition(value)
            assert op is not None
            if _is_flat(op):
                return call("ac::flat", call(type_name(value.dtype), self.flat_tiles[value].read((*outer, ZERO))))
            rule = _rule(op)
            assert rule is not None
            operands = (
                piece_of(each, outer if each.shape == value.shape else (ZERO,) * (each.rank - 1))
                for each in op.operands
            )
            piece, name = rule(*operands), code.fresh("part")
            code.line(f"const auto {name} = {piece};")
            return Expr(name)

        offsets, *mask = (piece_of(value, line) for value in _addressing(access))
        code.line(f"return {call('piece.run', offsets, *(mask or [Expr('true')]))};")

    def _is_piecewise(self, value: Value, depth: int = 0) -> bool:
        if value not in self._verdicts:
            op, is_plain = self._definition(value), value.rank and value.dtype in (*_INTEGERS, dtypes.bool_)
            self._verdicts[value] = bool(
                op
                and is_plain
                and depth < _MAX_DEPTH
                and (_is_flat(op) or (_rule(op) and all(self._is_piecewise(each, depth + 1) for each in op.operands)))
            )
        return self._verdicts[value]

    def _steps(self, value: Value, seen: set[Op]) -> Iterator[Op]:
        op = self._definition(value)
        if op and op not in seen and not _is_flat(op):
            seen.add(op)
            yield op
            for operand in op.operands:
                yield from self._steps(operand, seen)


def _addressing(access: Op) -> list[Value]:
    return [value for value in (access.args["offsets"], access.args["mask"]) if value is not None]
