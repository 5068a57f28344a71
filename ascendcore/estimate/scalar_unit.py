"""`scalar-fallback`: the lines of a Triton kernel that A2 and A3 chips do one lane at a time.

The rules are those of Triton-Ascend 3.2 and AscendNPU-IR 1.2, and of the former's performance guide.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ascendcore import ops
from ascendcore.chips import Chip
from ascendcore.diagnostics import Diagnostic
from ascendcore.estimate.roles import Roles
from ascendcore.ir import Kernel, Op, Trait, Value
from ascendcore.passes.dead_code import remove_dead_code

_CODE = "scalar-fallback"
_FAMILIES = ("A2", "A3")
_FEW_LANES = 8

_LACKING_WIDTHS: dict[object, Mapping[str, tuple[int, ...]]] = {
    ops.unary: {"abs": (64,)},
    ops.binary: dict.fromkeys(("add", "sub", "mul", "div", "min", "max", "shl", "shr"), (64,)) | {"rem": (32, 64)},
    ops.compare: dict.fromkeys(("eq", "ne"), (16, 64)) | dict.fromkeys(("lt", "le", "gt", "ge"), (16, 32, 64)),
    ops.reduce: dict.fromkeys(("add", "min", "max"), (64,)),
    ops.arg_reduce: dict.fromkeys(("min", "max"), (16, 32, 64)),
}
"""By op and function, the widths of integer that the vector unit has no instruction for."""


class _Axes(NamedTuple):
    """Of an integer tile. Along the other axes that it varies on, it is evenly spaced."""

    varying: frozenset[int] = frozenset()
    uneven: frozenset[int] = frozenset()


def _wide_axes(value: Value) -> list[int]:
    return [axis for axis, extent in enumerate(value.shape) if extent > 1]


class _Spacing:
    """The compiler sees even spacing only through sums, casts, added axes and products with a uniform number."""

    def __init__(self, kernel: Kernel) -> None:
        self._known: dict[Value, _Axes] = {}
        for op in kernel.body.walk():
            if op.has(Trait.ELEMENTWISE | Trait.VIEW) or op.spec is ops.iota:
                self._known[op.result] = self._derive(op)
            elif op.carried:  # it looks only at the first trip
                firsts = [self[value] for value in op.carried]
                for values in (op.results, *(region.params[-len(firsts) :] for region in op.regions)):
                    self._known |= zip(values, firsts, strict=True)

    def __getitem__(self, value: Value) -> _Axes:
        every = frozenset(_wide_axes(value))
        return self._known.get(value, _Axes(every, every))

    def _derive(self, op: Op) -> _Axes:
        every, operands = frozenset(_wide_axes(op.result)), [self[operand] for operand in op.operands]
        if op.spec is ops.iota:
            return _Axes(every)
        varying, uneven = (frozenset[int]().union(*axes) for axes in zip(*operands, strict=True))
        if op.has(Trait.VIEW) and not op.has(Trait.ELEMENTWISE):
            if (moved := _moved_axes(op)) is None:
                return _Axes(every, every) if varying else _Axes()
            return _Axes(*(frozenset(moved[axis] for axis in axes) for axes in (varying, uneven)))
        return _Axes(varying, uneven if _keeps_spacing(op, operands) else varying)


def _moved_axes(op: Op) -> dict[int, int] | None:
    """Where each axis of the operand goes, if the op only adds or drops axes."""
    tile, result = op.operands[0], op.result
    if op.spec is ops.broadcast:
        return {axis: axis + result.rank - tile.rank for axis in range(tile.rank)}
    old, new = _wide_axes(tile), _wide_axes(result)
    is_same = [tile.shape[axis] for axis in old] == [result.shape[axis] for axis in new]
    return dict(zip(old, new, strict=True)) if op.spec is ops.reshape and is_same else None


def _keeps_spacing(op: Op, operands: list[_Axes]) -> bool:
    if op.spec is not ops.binary:
        return op.spec is ops.cast and op.args["tile"].dtype.is_int
    lhs, rhs = (bool(operand.varying) for operand in operands)
    return {"add": True, "sub": not rhs, "mul": not (lhs and rhs)}.get(op.args["fn"], False)


def scalar_fallbacks(kernel: Kernel, chip: Chip) -> list[Diagnostic]:
    """For a kernel as the front end built it. Tiles of a few lanes are left out, since they lose little."""
    if chip.family not in _FAMILIES:
        return []
    kernel = remove_dead_code(kernel)
    spacing, data = _Spacing(kernel), Roles(kernel).data
    large = (op for op in kernel.body.walk() if any(operand.size > _FEW_LANES for operand in op.operands))
    return [
        finding
        for op in large
        for finding in (_access(op, spacing) if op.has(Trait.ACCESS) else _arithmetic(op, spacing, data))
    ]


def _access(op: Op, spacing: _Spacing) -> Iterator[Diagnostic]:
    offsets = op.args["offsets"]
    if _wide_axes(offsets)[-1] in spacing[offsets].uneven:
        text = "the device does this access one lane at a time, since it sees no even spacing along the last axis"
        hint = "build the last axis from tl.arange with + and * alone, or load a range and pick from it with tl.gather"
        yield Diagnostic(_CODE, text, op.location, hint)


def _arithmetic(op: Op, spacing: _Spacing, data: set[Value]) -> Iterator[Diagnostic]:
    tile = op.operands[0]
    if op.has(Trait.ELEMENTWISE) and not (op.result in data and spacing[op.result].varying):
        return  # addresses and masks become the bounds of a copy
    if op.spec in (ops.scan, ops.scan_with) and op.args["axis"] == _wide_axes(tile)[-1]:
        text = "the device does a scan along the last axis one lane at a time"
        yield Diagnostic(_CODE, text, op.location, "scan along another axis, with the independent lines side by side")
    elif op.spec is ops.mul_high:
        yield Diagnostic(_CODE, "the device computes the high half of a product one lane at a time", op.location)
    elif op.spec in _LACKING_WIDTHS and tile.dtype.is_int:
        fn, bits = op.args["fn"], tile.dtype.bits
        if bits in _LACKING_WIDTHS[op.spec].get(fn, ()):
            what = {ops.compare: "comparison", ops.reduce: "reduction", ops.arg_reduce: f"arg{fn}"}.get(op.spec, fn)
            text = f"the vector unit has no {what} of {tile.dtype}, so the device does this one lane at a time"
            narrower = "int32" if bits == 64 and 32 not in _LACKING_WIDTHS[op.spec][fn] else "float32"
            versions = ("the performance guide says so; AscendNPU-IR 1.2 works round it with vector ops",)
            details = versions if (op.spec, bits) == (ops.compare, 32) else ()
            yield Diagnostic(_CODE, text, op.location, f"convert to {narrower} first, if the values fit", None, details)
        elif fn in ("shl", "shr") and spacing[op.args["rhs"]].varying:
            text = "the vector unit shifts all lanes by one count, so the device does this one lane at a time"
            yield Diagnostic(_CODE, text, op.location, "shift by a scalar, once for each count")
