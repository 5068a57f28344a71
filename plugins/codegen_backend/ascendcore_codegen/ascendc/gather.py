from ascendcore.ops.instructions import Form
from ascendcore_codegen.ascendc.function import Ctx, ascend, hook, statement
from ascendcore_codegen.ascendc.items import Item, Items, view
from ascendcore_codegen.ascendc.repeats import lane_arguments


@hook
def gather(
    ctx: Ctx, dst: Items, src: Items, offsets: Items, base: Item, form: Form, lanes: Items, strides: Items
) -> None:
    rest = lane_arguments(ctx, form, lanes, *strides)
    statement(ctx, ascend(ctx.op.name.title(), view(dst), view(src), view(offsets), base, *rest))


@hook
def scatter(
    ctx: Ctx, dst: Items, src: Items, offsets: Items, base: Item, form: Form, lanes: Items, strides: Items
) -> None:
    gather(ctx, dst, src, offsets, base, form, lanes, strides)


@hook
def gatherb(ctx: Ctx, dst: Items, src: Items, offsets: Items, repeats: Item, strides: Items) -> None:
    params = ascend("GatherRepeatParams", *strides)
    statement(ctx, ascend("Gatherb", view(dst), view(src), view(offsets), repeats, params))


@hook
def brcb(ctx: Ctx, dst: Items, src: Items, repeats: Item, strides: Items) -> None:
    statement(ctx, ascend("Brcb", view(dst), view(src), repeats, ascend("BrcbRepeatParams", *strides)))


@hook
def bilinear_interpolation(
    ctx: Ctx, dst: Items, src: Items, offsets: Items, weights: Items, work: Items, per_block: Item, terms: Item,
    form: Form, lanes: Items, strides: Items,
) -> None:  # fmt: skip
    tensors, (mask, repeats) = map(view, (dst, src, offsets, weights)), lane_arguments(ctx, form, lanes)
    statement(ctx, ascend("BilinearInterpolation", *tensors, mask, terms, per_block, *strides, repeats, view(work)))
