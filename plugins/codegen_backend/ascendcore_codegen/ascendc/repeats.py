"""The arguments that say which lanes an instruction works on."""

from collections.abc import Sequence

from ascendcore.ir import dtypes
from ascendcore.ops.instructions import Form
from ascendcore_codegen.ascendc.function import Ctx, element_of
from ascendcore_codegen.ascendc.items import Items, static_cast


def is_preset(form: Form) -> bool:
    return form in (Form.PRESET_BITS, Form.PRESET_COUNTER)


def named(ctx: Ctx, name: str, *typed_by: str, first: str = "") -> str:
    """An instruction that keeps the preset mask says so after the element types of these operands."""
    arguments = [first] if first else []
    if is_preset(ctx.op.args["form"]):
        arguments += [*(element_of(ctx, operand) for operand in typed_by), "false"]
    return f"{name}<{', '.join(arguments)}>" if arguments else name


def lane_arguments(ctx: Ctx, form: Form, lanes: Items, *strides: object) -> Sequence[object]:
    """The count, or else the mask, the number of repeats and the `strides`."""
    if form is Form.COUNT:
        return lanes
    if is_preset(form):
        return "AscendC::MASK_PLACEHOLDER", lanes[-1], *strides
    if form is not Form.BITS:  # a literal 0 would also be a pointer to bits
        return static_cast(dtypes.int32, 0) if lanes[0].known == 0 else lanes[0], lanes[1], *strides
    # The device reads both words, even for types that have 64 lanes.
    function = ctx.state
    function.location, name = ctx.location, function.fresh("mask")
    function.line(f"uint64_t {name}[] = {{{lanes[0].expr}, {lanes[1].expr}}};")
    return name, lanes[2], *strides
