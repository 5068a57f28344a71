from ascendcore.ir import dtypes
from ascendcore_codegen.ascendc.function import Ctx, ascend, element_of, hook, listed, mutable, statement, variable
from ascendcore_codegen.ascendc.items import ZERO, Item, Items, view, widened


@hook
def sort_pairs(ctx: Ctx, dst: Items, scores: Items, indices: Items, work: Items, repeats: Item) -> None:
    callee = f"Sort<{element_of(ctx, 'dst')}, true>" if work else "Sort32"
    statement(ctx, ascend(callee, *map(view, (dst, scores, indices)), *[mutable(ctx, work)] if work else [], repeats))


@hook
def split_pairs(ctx: Ctx, scores: Items, indices: Items, src: Items, repeats: Item) -> None:
    statement(ctx, ascend("Extract", *map(view, (scores, indices, src)), repeats))


@hook
def merge_pairs(
    ctx: Ctx, dst: Items, src1: Items, src2: Items, src3: Items, src4: Items, lengths: Items, suspends: Item,
    valid: Item, repeats: Item,
) -> Items:  # fmt: skip
    lists = ascend(
        f"MrgSortSrcList<{element_of(ctx, 'dst')}>", *(view(each or src1) for each in (src1, src2, src3, src4))
    )
    info = ascend("MrgSort4Info", listed(ctx, dtypes.uint16, "lengths", lengths), suspends, valid, repeats)
    statement(ctx, ascend("MrgSort", view(dst), lists, info))
    if suspends.known is False:
        return (ZERO,) * len(lengths)
    taken = [variable(ctx, 0, "taken", k, "uint16_t") for k in range(len(lengths))]
    statement(ctx, ascend("GetMrgSortResult", *taken))
    return tuple(widened(each.expr) for each in taken)
