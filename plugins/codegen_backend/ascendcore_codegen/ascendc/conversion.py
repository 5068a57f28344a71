from ascendcore.ir import DType
from ascendcore_codegen.ascendc.function import Ctx, computed, hook
from ascendcore_codegen.ascendc.items import Item, static_cast, type_name


@hook
def cast(ctx: Ctx, tile: Item, dtype: DType) -> Item:
    source = ctx.op.args["tile"].dtype
    keeps_value = source.is_int and dtype.is_int and dtype.min <= source.min and source.max <= dtype.max
    operand = tile.shorter or tile.expr
    return computed(ctx, Item(static_cast(dtype, operand), type_name(dtype), operand if keeps_value else None), tile)
