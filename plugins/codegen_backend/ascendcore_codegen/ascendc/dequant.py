"""The scale is a register that the device keeps itself."""

from ascendcore.ir import dtypes
from ascendcore.ops.instructions import Form
from ascendcore_codegen.ascendc.function import Ctx, ascend, element_of, hook, listed, statement
from ascendcore_codegen.ascendc.items import Items, view
from ascendcore_codegen.ascendc.repeats import is_preset, lane_arguments, named


@hook
def set_deq_table(ctx: Ctx, table: Items, factors: Items, offsets: Items, signs: Items) -> None:
    columns = (dtypes.float32, "factors", factors), (dtypes.int16, "offsets", offsets), (dtypes.bool_, "signs", signs)
    statement(ctx, ascend("SetDeqScale", view(table), ascend("VdeqInfo", *(listed(ctx, *each) for each in columns))))


@hook
def dequantize(
    ctx: Ctx, fn: str, dst: Items, src0: Items, src1: Items, form: Form, lanes: Items, strides: Items
) -> None:
    """As in PyAsc, `CastDeq` has one scale, and fills the first half of each block."""
    operands: list[object] = [view(tensor) for tensor in (dst, src0, src1) if tensor]
    rest = lane_arguments(ctx, form, lanes, ascend(f"{'Binary' if src1 else 'Unary'}RepeatParams", *strides))
    if fn == "cast_deq":
        sets_mask = [] if form is Form.COUNT else ["false" if is_preset(form) else "true"]
        callee = f"CastDeq<{', '.join([element_of(ctx, 'dst'), element_of(ctx, 'src0'), *sets_mask])}, false, false>"
    else:
        callee = named(ctx, "AddDeqRelu" if src1 else "Cast", "dst", "src0")
    statement(ctx, ascend(callee, *operands, *["AscendC::RoundMode::CAST_NONE"] * (fn == "cast"), *rest))
