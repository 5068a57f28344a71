"""The cube's own instructions. HF32 and the atomic mode are modes that the device keeps itself."""

from ascendcore_codegen.ascendc.function import Ctx, ascend, element_of, filled, hook, statement
from ascendcore_codegen.ascendc.items import Item, Items, view

_PATCH_FIELDS = """
    padList[0] padList[1] padList[2] padList[3] l1H l1W channelSize kExtension mExtension kStartPt mStartPt strideW
    strideH filterW filterH dilationFilterW dilationFilterH enTranspose filterSizeW filterSizeH fMatrixCtrl padValue
""".split()


@hook
def copy_nd_to_nz(ctx: Ctx, dst: Items, src: Items, sizes: Items) -> None:
    statement(ctx, ascend("DataCopy", view(dst), view(src), ascend("Nd2NzParams", *sizes)))


@hook
def copy_nz_to_nd(ctx: Ctx, dst: Items, src: Items, sizes: Items) -> None:
    statement(ctx, ascend("DataCopy", view(dst), view(src), ascend("Nz2NdParamsFull", *sizes)))


@hook
def load_fractals(ctx: Ctx, dst: Items, src: Items, by_squares: bool, sizes: Items, transposes: Item) -> None:
    start, repeats, stride, gap, _, descends = sizes
    if by_squares:
        callee, params = "LoadDataWithTranspose", ascend("LoadData2dTransposeParams", *sizes)
    else:
        callee, params = "LoadData", ascend("LoadData2DParams", start, repeats, stride, 0, gap, transposes, descends)
    statement(ctx, ascend(callee, view(dst), view(src), params))


@hook
def load_patches(ctx: Ctx, dst: Items, src: Items, sizes: Items, padding: Item) -> None:
    fields = dict(zip(_PATCH_FIELDS, (*sizes, padding.expr), strict=True))
    params = filled(ctx, f"AscendC::LoadData3DParamsV2<{element_of(ctx, 'dst')}>", "patches", fields)
    statement(ctx, ascend("LoadData", view(dst), view(src), params))


@hook
def load_sparse(ctx: Ctx, dst: Items, src: Items, indices: Items, start: Item, repeats: Item) -> None:
    params = ascend("LoadData2DParams", start, repeats, 0, 0, 0, "false", 0)
    statement(ctx, ascend("LoadDataWithSparse", *map(view, (dst, src, indices)), params))


@hook
def fill_blocks(ctx: Ctx, dst: Items, sizes: Items, value: Item) -> None:
    params = ascend(f"InitConstValueParams<{element_of(ctx, 'dst')}>", *sizes, value.expr)
    statement(ctx, ascend("InitConstValue", view(dst), params))


@hook
def mmad(
    ctx: Ctx, dst: Items, lhs: Items, rhs: Items, bias: Items, sizes: Items, start: Items, is_sparse: bool
) -> None:
    tensors = map(view, filter(None, (dst, lhs, rhs, bias)))
    statement(ctx, ascend("MmadWithSparse" if is_sparse else "Mmad", *tensors, ascend("MmadParams", *sizes, 0, *start)))


@hook
def copy_accumulator(
    ctx: Ctx, dst: Items, src: Items, scales: Items, mode: str, is_row_major: bool, sizes: Items
) -> None:
    config = "AscendC::CFG_ROW_MAJOR" if is_row_major else "AscendC::CFG_NZ"
    callee = f"Fixpipe<{element_of(ctx, 'dst')}, {element_of(ctx, 'src')}, {config}>"
    params = ascend("FixpipeParamsV220", *sizes[:5], f"QuantMode_t::{mode}", *sizes[5:9], 0, sizes[9])
    statement(ctx, ascend(callee, *map(view, filter(None, (dst, src, scales))), params))
