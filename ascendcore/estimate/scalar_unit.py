"""`scalar-fallback`: the lines of a Triton kernel that A2 and A3 chips do one lane at a time.

The rules are those of Triton-Ascend 3.2 and AscendNPU-IR 1.2, and of the former's performance guide.
"""

import math
from collections.abc import Iterator, Mapping

from ascendcore import ops
from ascendcore.chips import Chip
from ascendcore.diagnostics import Diagnostic
from ascendcore.estimate.roles import Roles
from ascendcore.ir import Kernel, Op, Trait, Value
from ascendcore.passes.dead_code import remove_dead_code
from ascendcore.passes.spacing import Spacing, wide_axes

_CODE = "scalar-fallback"
_FAMILIES = ("A2", "A3")
_FEW_LANES = 8
_BLOCK_BYTES = 32

_LACKING_WIDTHS: dict[object, Mapping[str, tuple[int, ...]]] = {
    ops.unary: {"abs": (64,)},
    ops.binary: dict.fromkeys(("add", "sub", "mul", "div", "min", "max", "shl", "shr"), (64,)) | {"rem": (32, 64)},
    ops.compare: dict.fromkeys(("eq", "ne"), (16, 64)) | dict.fromkeys(("lt", "le", "gt", "ge"), (16, 32, 64)),
    ops.reduce: dict.fromkeys(("add", "min", "max"), (64,)),
    ops.arg_reduce: dict.fromkeys(("min", "max"), (16, 32, 64)),
}
"""By op and function, the widths of integer that the vector unit has no instruction for."""


def scalar_fallbacks(kernel: Kernel, chip: Chip) -> list[Diagnostic]:
    """For a kernel as the front end built it. Tiles of a few lanes are left out, since they lose little."""
    if chip.family not in _FAMILIES:
        return []
    kernel = remove_dead_code(kernel)
    spacing, data = Spacing(kernel), Roles(kernel).data
    large = (op for op in kernel.body.walk() if any(operand.size > _FEW_LANES for operand in op.operands))
    return [
        finding
        for op in large
        for finding in (_access(op, spacing) if op.has(Trait.ACCESS) else _arithmetic(op, spacing, data))
    ]


def _access(op: Op, spacing: Spacing) -> Iterator[Diagnostic]:
    offsets = op.args["offsets"]
    if not (uneven := spacing[offsets].uneven):
        return
    lanes = math.prod(offsets.shape[max(uneven) + 1 :])
    if lanes == 1:
        text = "the device does this access one lane at a time, since it sees no even spacing along the last axis"
        hint = "build the last axis from tl.arange with + and * alone, or load a range and pick from it with tl.gather"
        yield Diagnostic(_CODE, text, op.location, hint)
    elif (size := lanes * op.args["buffer"].dtype.pointee.size) % _BLOCK_BYTES:
        text = f"the device does this access one lane at a time, since its rows are picked and have {size} bytes"
        yield Diagnostic(_CODE, text, op.location, f"widen the rows to a multiple of {_BLOCK_BYTES} bytes, with a mask")


def _arithmetic(op: Op, spacing: Spacing, data: set[Value]) -> Iterator[Diagnostic]:
    tile = op.operands[0]
    if op.has(Trait.ELEMENTWISE) and not (op.result in data and spacing[op.result].varying):
        return  # addresses and masks become the bounds of a copy
    if op.spec in (ops.scan, ops.scan_with) and op.args["axis"] == wide_axes(tile)[-1]:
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
            if (op.spec, bits) == (ops.compare, 32):
                text = "by the performance guide, int32 is compared one lane at a time (AscendNPU-IR 1.2 avoids it)"
            yield Diagnostic(_CODE, text, op.location, f"convert to {narrower} first, if the values fit")
        elif fn in ("shl", "shr") and spacing[op.args["rhs"]].varying:
            text = "the vector unit shifts all lanes by one count, so the device does this one lane at a time"
            yield Diagnostic(_CODE, text, op.location, "shift by a scalar, once for each count")
