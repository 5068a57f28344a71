from ascendcore.ops.instructions import Form
from ascendcore_codegen.ascendc.function import Ctx, ascend, hook, statement
from ascendcore_codegen.ascendc.items import Items, view
from ascendcore_codegen.ascendc.repeats import lane_arguments, named

_FUNCTIONS = {"add": "Sum", "min": "Min", "max": "Max"}
_GROUPS = {"pair": "Pair", "block": "Block", "repeat": "Whole"}


@hook
def reduce_groups(
    ctx: Ctx, fn: str, group: str, dst: Items, src: Items, order: str, form: Form, lanes: Items, strides: Items
) -> None:
    mask, repeats, *rest = lane_arguments(ctx, form, lanes, *strides)
    if group == "repeat" and fn != "add":
        rest.append(f"AscendC::ReduceOrder::ORDER_{'' if '_' in order else 'ONLY_'}{order.upper()}")
    callee = named(ctx, f"{_GROUPS[group]}Reduce{_FUNCTIONS[fn]}", "dst")
    statement(
        ctx, ascend(callee, view(dst), view(src), *((mask, repeats) if group == "repeat" else (repeats, mask)), *rest)
    )


@hook
def reduce_all(
    ctx: Ctx, fn: str, dst: Items, src: Items, work: Items, order: str, form: Form, lanes: Items, strides: Items
) -> None:
    rest = [*lane_arguments(ctx, form, lanes, *strides), *["true"] * (order == "value_index")]
    statement(ctx, ascend(f"Reduce{_FUNCTIONS[fn]}", view(dst), view(src), view(work), *rest))
