from ascendcore.ops.instructions import Form
from ascendcore_codegen.ascendc.function import Ctx, ascend, element_of, hook, statement, variable
from ascendcore_codegen.ascendc.items import Item, Items, view
from ascendcore_codegen.ascendc.repeats import lane_arguments, named


@hook
def vector_compare(
    ctx: Ctx, fn: str, dst: Items, src0: Items, src1: Items, scalar: Item | None, form: Form, lanes: Items,
    strides: Items,
) -> None:  # fmt: skip
    name, record, second = ("CompareScalar", "Unary", scalar.expr) if scalar else ("Compare", "Binary", view(src1))
    rest = lane_arguments(ctx, form, lanes, ascend(f"{record}RepeatParams", *strides))
    operands = view(dst), view(src0), second, f"AscendC::CMPMODE::{fn.upper()}"
    statement(ctx, ascend(named(ctx, name, "src0", "dst"), *operands, *rest))


@hook
def vector_select(
    ctx: Ctx, dst: Items, bits: Items, src0: Items, src1: Items, scalar: Item | None, reuses_bits: bool, form: Form,
    lanes: Items, strides: Items,
) -> None:  # fmt: skip
    mode = "CMPMASK_SPR" if reuses_bits else "TENSOR_SCALAR_MODE" if scalar else "TENSOR_TENSOR_MODE"
    second = scalar.expr if scalar else view(src1)
    operands = view(dst), view(bits), view(src0), second, f"AscendC::SELMODE::VSEL_{mode}"
    rest = lane_arguments(ctx, form, lanes, ascend("BinaryRepeatParams", *strides))
    statement(ctx, ascend(named(ctx, "Select", "dst", "bits"), *operands, *rest))


@hook
def gather_mask(
    ctx: Ctx, dst: Items, src: Items, bits: Items, pattern: int | None, counts: Item, length: Item, sizes: Items
) -> Item:
    kept = variable(ctx, 0, "kept", type="uint64_t")
    operands = view(dst), view(src), view(bits) if bits else pattern
    ctx.state.line(f"{ascend('GatherMask', *operands, counts, length, ascend('GatherMaskParams', *sizes), kept)};")
    return kept


@hook
def compare_to_register(ctx: Ctx, fn: str, src0: Items, src1: Items, form: Form, lanes: Items, strides: Items) -> None:
    operands = view(src0), view(src1), f"AscendC::CMPMODE::{fn.upper()}", lane_arguments(ctx, form, lanes)[0]
    statement(ctx, ascend(named(ctx, "Compare", "src0"), *operands, ascend("BinaryRepeatParams", *strides)))


@hook
def move_cmp_mask(ctx: Ctx, dst: Items, src: Items) -> None:
    statement(ctx, ascend("GetCmpMask" if dst else "SetCmpMask", view(dst or src)))


@hook
def select_by_register(
    ctx: Ctx, dst: Items, bits: Items, src0: Items, src1: Items, holds: str, lanes: Items, strides: Items
) -> None:
    mode = f"AscendC::SELMODE::VSEL_{'CMPMASK_SPR' if holds == 'bits' else 'TENSOR_TENSOR_MODE'}"
    callee, tensors = "Select" if bits else f"Select<{element_of(ctx, 'dst')}, {mode}>", (dst, bits, src0, src1)
    statement(ctx, ascend(callee, *map(view, filter(None, tensors)), lanes[-1], ascend("BinaryRepeatParams", *strides)))
