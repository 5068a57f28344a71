from ascendcore.diagnostics import Refusal
from ascendcore.ir import DType, Number, dtypes
from ascendcore_codegen.ascendc.function import Ctx, ascend, computed, hook
from ascendcore_codegen.ascendc.items import Item, literal, static_cast


@hook
def constant(value: Number, dtype: DType) -> Item:
    return literal(value, dtype)


def _about_the_grid(ctx: Ctx, axis: int, name: str) -> Item:
    if axis:
        raise Refusal("an Ascend C launch has one axis", code="unsupported").at(ctx.location)
    return computed(ctx, Item(static_cast(dtypes.int32, ascend(name)), "int32_t"))


@hook
def program_id(ctx: Ctx, axis: int) -> Item:
    return _about_the_grid(ctx, axis, "GetBlockIdx")


@hook
def num_programs(ctx: Ctx, axis: int) -> Item:
    return _about_the_grid(ctx, axis, "GetBlockNum")
