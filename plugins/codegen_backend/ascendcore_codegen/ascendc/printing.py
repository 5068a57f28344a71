from ascendcore.ir import dtypes
from ascendcore_codegen.ascendc.function import Ctx, ascend, hook, statement
from ascendcore_codegen.ascendc.items import Item, Items, quoted, static_cast, view


@hook
def printf(ctx: Ctx, text: str, scalars: Items) -> None:
    pairs = zip(ctx.op.args["scalars"], scalars, strict=True)
    shown = (static_cast(dtypes.float32, item) if value.dtype.is_narrow_float else item.expr for value, item in pairs)
    statement(ctx, ascend("printf", quoted(text), *shown))


@hook
def dump_tensor(ctx: Ctx, tensor: Items, label: Item, count: Item) -> None:
    statement(ctx, ascend("DumpTensor", view(tensor), label, count))
