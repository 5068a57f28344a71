"""How Triton-Ascend reads a tile of offsets: along which axes it is evenly spaced, and with what stride."""

from collections.abc import Mapping
from typing import NamedTuple

from ascendcore import ops
from ascendcore.ir import Kernel, Op, Trait, Value


class Axes(NamedTuple):
    strides: Mapping[int, int | None]
    """For each axis that the tile varies on. None is a stride that is not known before the launch."""
    uneven: frozenset[int] = frozenset()

    @property
    def varying(self) -> frozenset[int]:
        return frozenset(self.strides)


def wide_axes(value: Value) -> list[int]:
    return [axis for axis, extent in enumerate(value.shape) if extent > 1]


def _opaque(axes: frozenset[int]) -> Axes:
    return Axes(dict.fromkeys(axes), axes)


class Spacing:
    """The compiler sees even spacing only through sums, casts, moved axes and products with a uniform number."""

    def __init__(self, kernel: Kernel) -> None:
        self._known: dict[Value, Axes] = {}
        self._constants: dict[Value, int] = {}
        for op in kernel.body.walk():
            if op.spec is ops.constant and op.result.dtype.is_int:
                self._constants[op.result] = op.args["value"]
            elif op.spec is ops.broadcast and op.operands[0] in self._constants:
                self._constants[op.result] = self._constants[op.operands[0]]
            if op.has(Trait.ELEMENTWISE | Trait.VIEW) or op.spec is ops.iota:
                self._known[op.result] = self._derive(op)
            elif op.carried:  # it looks only at the first trip
                firsts = [self[value] for value in op.carried]
                for values in (op.results, *(region.params[-len(firsts) :] for region in op.regions)):
                    self._known |= zip(values, firsts, strict=True)

    def __getitem__(self, value: Value) -> Axes:
        return self._known.get(value) or _opaque(frozenset(wide_axes(value)))

    def _derive(self, op: Op) -> Axes:
        if op.spec is ops.iota:
            return Axes(dict.fromkeys(wide_axes(op.result), 1))
        operands = [self[operand] for operand in op.operands]
        varying = frozenset[int]().union(*(operand.varying for operand in operands))
        uneven = frozenset[int]().union(*(operand.uneven for operand in operands))
        if op.has(Trait.VIEW) and not op.has(Trait.ELEMENTWISE):
            if (moved := _moved_axes(op)) is None:
                return _opaque(frozenset(wide_axes(op.result) if varying else ()))
            strides = {moved[axis]: stride for axis, stride in operands[0].strides.items()}
            return Axes(strides, frozenset(moved[axis] for axis in uneven))
        kept = self._strides(op, *operands)
        return _opaque(varying) if kept is None else Axes(kept, uneven)

    def _strides(self, op: Op, lhs: Axes, rhs: Axes | None = None, *_: Axes) -> Mapping[int, int | None] | None:
        if op.spec is not ops.binary or rhs is None:
            return lhs.strides if op.spec is ops.cast and op.args["tile"].dtype.is_int else None
        fn = op.args["fn"]
        if fn == "add" or (fn == "sub" and not rhs.strides):
            pairs = {axis: (lhs.strides.get(axis, 0), rhs.strides.get(axis, 0)) for axis in lhs.varying | rhs.varying}
            return {axis: None if a is None or b is None else a + b for axis, (a, b) in pairs.items()}
        if fn == "mul" and not (lhs.strides and rhs.strides):
            factor = self._constants.get(op.args["rhs" if lhs.strides else "lhs"])
            return {
                axis: factor and stride and factor * stride for axis, stride in (lhs.strides or rhs.strides).items()
            }
        return None


def _moved_axes(op: Op) -> dict[int, int] | None:
    """Where each axis of the operand goes, if the op only adds, drops or reorders axes."""
    tile, result = op.operands[0], op.result
    if op.spec is ops.broadcast:
        return {axis: axis + result.rank - tile.rank for axis in range(tile.rank)}
    if op.spec is ops.permute:
        return {old: new for new, old in enumerate(op.args["order"])}
    old, new = wide_axes(tile), wide_axes(result)
    is_same = [tile.shape[axis] for axis in old] == [result.shape[axis] for axis in new]
    return dict(zip(old, new, strict=True)) if op.spec is ops.reshape and is_same else None
