from ascendcore.ops.instructions import VECTOR, Form
from ascendcore_codegen.ascendc.function import Ctx, ascend, hook, statement
from ascendcore_codegen.ascendc.items import Item, Items, view
from ascendcore_codegen.ascendc.repeats import lane_arguments, named


@hook
def vector(
    ctx: Ctx, fn: str, dst: Items, src0: Items, src1: Items, scalar: Item | None, rounding: str | None, form: Form,
    lanes: Items, strides: Items,
) -> None:  # fmt: skip
    row, name = VECTOR[fn], fn.removeprefix("bitwise_").title().replace("_", "")
    operands: list[object] = [view(tensor) for tensor in (dst, src0, src1) if tensor]
    operands += [scalar.expr] if scalar else [f"AscendC::RoundMode::CAST_{rounding.upper()}"] if rounding else []
    record = "Copy" if fn == "copy" else "Binary" if src1 else "Unary"
    params = [ascend(f"{record}RepeatParams", *strides)] if src0 else strides
    converts = fn == "cast" or any(target is not source for target, source in row.types)
    callee = named(ctx, name, *(("dst", "src0") if converts else ("dst",)))
    statement(ctx, ascend(callee, *operands, *lane_arguments(ctx, form, lanes, *params)))
