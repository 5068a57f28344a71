"""Lowers an elementwise op to the steps of its recipe."""

import math
from collections.abc import Mapping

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
        holdings, is_bfloat = self._holdings, operands[-1].dtype is dtypes.bfloat16
        kinds, named = "".join(map(self._kind, operands)), dict(zip("abcdefgh", operands, strict=False))
        recipe = recipes.recipe_for(self._table, fn, operands[-1].dtype.name, kinds, dtype.bits)
        shape = tuple(map(max, zip(*(holdings[operand].shape for operand in operands), strict=True)))
        known = {name: holdings[operand] for name, operand in named.items()}
        if fn == "mul" and (name := next((name for name in known if known[name] in self._divisors), None)):
            known[name] = self._divisors[known[name]]
        for number, step in enumerate(recipe):
            reads, is_last = [known[name] for name in step.reads], number == len(recipe) - 1
            widens = is_bfloat and step.name == "cast" and step.bits == 32 and step.reads[0] in named
            if step.name == "splat":
                held = Held(holdings.whole(named[step.reads[0]], shape), shape)
            elif not (widens and (held := self._widened.get(reads[0]))):  # type: ignore[assignment]
                own = tuple(map(max, zip(*(read.shape for read in reads), strict=True))) if reads else shape
                own = own if step.name in BROADCASTING or len(reads) == 1 else shape
                held = self._step(step, known, named, dtype if is_last else _of_width(step.bits), own)
                if not is_last:
                    held.tiles[0].name, held.tiles[0].is_scratch = self._program.operation, True
                self._program.steps[-1].is_movable = "s" not in kinds
            if widens:
                self._widened[reads[0]] = held
            known[str(number)] = held
        if is_bfloat and dtype is dtypes.bfloat16 and step.name == "cast" and len(recipe) > 1:
            self._widened[held] = reads[0]
        numerator = holdings.constant(operands[0]) if fn == "div" else None
        if step.name == "div" and (fn == "rsqrt" or (numerator and numerator.args["value"] == 1)):
            self._divisors[held] = reads[-1]
        return held

    def _kind(self, operand: Value) -> str:
        if self._holdings[operand].tiles:
            return "t"
        constant = self._holdings.constant(operand)
        return "s" if constant is None else "c" if constant.args["value"] else "z"

    def _step(
        self, step: Instruction, known: Mapping[str, Held], named: Mapping[str, Value], dtype: DType, shape: Shape
    ) -> Held:
        per_lane, fixed = divmod(step.scratch, recipes.LANES)
        scratch = self._program.scratch(per_lane * math.prod(shape), like=shape) + self._program.scratch(fixed)
        padding = Padding.TILE
        reads: list[Tile] = []
        for name in step.reads:
            held = known[name]
            axes = sum(have < want for have, want in zip(held.shape, shape, strict=True))
            if not axes:
                reads += held.tiles
            elif step.name in BROADCASTING and step.bits not in (1, 64):
                reads += held.tiles
                scratch, padding = scratch + self._holdings.row_scratch(held, shape), Padding.ROW
            elif name in named:
                reads += self._holdings.whole(named[name], shape)
            else:
                reads.append(self._holdings.spread(held, held.tiles[0].dtype, shape))
        return Held((self._program.compute(step.name, reads, dtype, shape, scratch, padding),), shape)
