from ascendcore.ops.instructions import Form
from ascendcore_codegen.ascendc.function import Ctx, ascend, hook, statement
from ascendcore_codegen.ascendc.items import Items, view
from ascendcore_codegen.ascendc.repeats import lane_arguments, named

_FUNCTIONS = {"add": "Sum", "min": "Min", "max": "Max"}
_GROUPS = {"pair": "PairElem", "block": "DataBlock", "repeat": "Repeat"}


@hook
def reduce_groups(
    ctx: Ctx, fn: str, group: str, dst: Items, src: Items, order: str, form: Form, lanes: Items, strides: Items
) -> None:
    """PyAsc prints older names, such as `WholeReduceSum`, which have left the device's public headers."""
    rest = [*lane_arguments(ctx, form, lanes, *strides)]
    if group == "repeat" and fn != "add":
        rest.append(f"AscendC::ReduceOrder::ORDER_{'' if '_' in order else 'ONLY_'}{order.upper()}")
    callee = named(ctx, f"Reduce{_GROUPS[group]}", "dst", "src", first=f"AscendC::ReduceType::{_FUNCTIONS[fn].upper()}")
    statement(ctx, ascend(callee, view(dst), view(src), *rest))


@hook
def reduce_all(
    ctx: Ctx, fn: str, dst: Items, src: Items, work: Items, order: str, form: Form, lanes: Items, strides: Items
) -> None:
    rest = [*lane_arguments(ctx, form, lanes, *strides), *["true"] * (order == "value_index")]
    statement(ctx, ascend(f"Reduce{_FUNCTIONS[fn]}", view(dst), view(src), view(work), *rest))
