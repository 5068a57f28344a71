"""Lowers an elementwise op to the steps of its recipe."""

import math
from collections.abc import Iterable, Mapping

import attrs

from ascendcore import ops
from ascendcore.estimate.lowering import recipes
from ascendcore.estimate.lowering.holdings import Held, Holdings
from ascendcore.estimate.lowering.recipes import Instruction
from ascendcore.estimate.steps import BROADCASTING
from ascendcore.estimate.tiles import Padding, Tile
from ascendcore.ir import DType, Op, Shape, Value, dtypes

_CASTS = (ops.cast, ops.cast_toward_zero, ops.cast_saturating)
_SWAPPED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"} | {
    fn: fn for fn in "add mul and or xor max min fmax fmin eq ne mul_high".split()
}
"""Each function with the one that takes its operands in the other order."""


def _of_width(bits: int) -> DType:
    return dtypes.bool_ if bits == 1 else dtypes.integer(bits, signed=False)


def _covering(parts: Iterable[Held]) -> Shape:
    return tuple(map(max, zip(*(part.shape for part in parts), strict=True)))


@attrs.frozen
class _Call:
    """An op that is being lowered. The names are those of its recipe."""

    operands: Mapping[str, Value]
    held: dict[str, Held]

    @property
    def dtype(self) -> DType:
        return [*self.operands.values()][-1].dtype

    @property
    def shape(self) -> Shape:
        return _covering(self.held[name] for name in self.operands)


class Elementwise:
    def __init__(self, holdings: Holdings, table: Mapping[recipes.Key, recipes.Recipe]) -> None:
        self._holdings, self._program, self._table = holdings, holdings.program, table
        self._widened: dict[Held, Held] = {}
        """The float32 form of bfloat16 tiles. A chain of ops converts only at its two ends."""
        self._divisors: dict[Held, Held] = {}
        """For each reciprocal, what it is the reciprocal of. A product with it becomes a quotient."""

    def lower(self, op: Op) -> None:
        holdings, operands = self._holdings, op.operands
        if not any(holdings[operand].tiles for operand in operands):
            return
        fn = f"to_{op.result.dtype}" if op.spec in _CASTS else op.args.get("fn") or op.name
        if fn in _SWAPPED and not holdings[operands[0]].tiles:
            fn, operands = _SWAPPED[fn], operands[::-1]
        holdings[op.result] = self.apply(fn, operands, op.result.dtype)

    def apply(self, fn: str, operands: tuple[Value, ...], dtype: DType) -> Held:
        holdings = self._holdings
        held = [holdings[operand] for operand in operands]
        if fn == "mul" and (side := next((k for k in (1, 0) if held[k] in self._divisors), None)) is not None:
            fn, operands = "div", (operands[1 - side], operands[side])
            held = [held[1 - side], self._divisors[held[side]]]
        kinds = "".join(map(self._kind, operands))
        recipe = recipes.recipe_for(self._table, fn, operands[-1].dtype.name, kinds, dtype.bits)
        call = _Call(
            dict(zip(recipes.OPERANDS, operands, strict=False)), dict(zip(recipes.OPERANDS, held, strict=False))
        )
        for number, step in enumerate(recipe):
            is_last = number == len(recipe) - 1
            call.held[str(number)] = result = self._shared(step, call) or self._step(
                step, call, dtype if is_last else None
            )
        source = call.held[step.reads[-1]] if step.reads else result
        if dtype is call.dtype is dtypes.bfloat16 and step.name == "cast" and len(recipe) > 1:
            self._widened[result] = source
        numerator = holdings.constant(operands[0]) if fn == "div" else None
        if step.name == "div" and (fn == "rsqrt" or (numerator and numerator.args["value"] == 1)):
            self._divisors[result] = source
        return result

    def _shared(self, step: Instruction, call: _Call) -> Held | None:
        """The result of a step that another op may have taken already."""
        if step.name == "splat":
            return Held(self._holdings.whole(call.operands[step.reads[0]], call.shape), call.shape)
        if call.dtype is dtypes.bfloat16 and (step.name, step.bits) == ("cast", 32) and step.reads[0] in call.operands:
            if (narrow := call.held[step.reads[0]]) not in self._widened:
                self._widened[narrow] = self._step(step, call, dtypes.float32)
            return self._widened[narrow]
        return None

    def _kind(self, operand: Value) -> str:
        if self._holdings[operand].tiles:
            return "t"
        constant = self._holdings.constant(operand)
        return "s" if constant is None else "c" if constant.args["value"] else "z"

    def _step(self, step: Instruction, call: _Call, dtype: DType | None) -> Held:
        """With no `dtype`, its result is scratch of the op."""
        program, reads = self._program, list[Tile]()
        is_compact = len(step.reads) == 1 or (step.reads and step.name in BROADCASTING)
        shape = _covering(call.held[name] for name in step.reads) if is_compact else call.shape
        per_lane, fixed = divmod(step.scratch, recipes.LANES)
        scratch, padding = (
            program.scratch(per_lane * math.prod(shape), like=shape) + program.scratch(fixed),
            Padding.TILE,
        )
        for name in step.reads:
            if (held := call.held[name]).shape == shape:
                reads += held.tiles
            elif step.name in BROADCASTING and step.bits not in (1, 64):
                reads += held.tiles
                scratch, padding = scratch + self._holdings.row_scratch(held, shape), Padding.ROW
            elif name in call.operands:
                reads += self._holdings.whole(call.operands[name], shape)
            else:
                reads.append(self._holdings.spread(held, held.tiles[0].dtype, shape))
        tile = program.compute(step.name, reads, dtype or _of_width(step.bits), shape, scratch, padding)
        program.steps[-1].is_movable = "s" not in map(self._kind, call.operands.values())
        if dtype is None:
            tile.name, tile.is_scratch = program.operation, True
        return Held((tile,), shape)
