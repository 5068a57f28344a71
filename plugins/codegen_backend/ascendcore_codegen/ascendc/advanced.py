from ascendcore.ir import dtypes
from ascendcore.ops.instructions import RMS_NORM_FIELDS
from ascendcore_codegen.ascendc.function import Ctx, ascend, element_of, filled, hook, mutable, statement
from ascendcore_codegen.ascendc.items import Item, Items, static_cast, view


@hook
def math_function(
    ctx: Ctx, fn: str, dst: Items, src0: Items, src1: Items, work: Items, count: Item, terms: int | None
) -> None:
    """`Log` takes no temporary buffer."""
    callee = fn.title() if terms is None else f"{fn.title()}<{element_of(ctx, 'dst')}, {terms}>"
    tensors = [*map(view, filter(None, (dst, src0, src1, () if fn == "log" else work)))]
    if fn == "digamma" and work:
        tensors[-1] = mutable(ctx, work)
    statement(ctx, ascend(callee, *tensors, static_cast(dtypes.uint32, count)))


@hook
def quant(ctx: Ctx, dst: Items, src: Items, work: Items, scale: Item, offset: Item, count: Item) -> None:
    """The numbers are cast, since other overloads take elements in their places."""
    numbers = static_cast(dtypes.float32, scale), static_cast(dtypes.float32, offset), static_cast(dtypes.uint32, count)
    statement(ctx, ascend("AscendQuant", *map(view, filter(None, (dst, src, work))), *numbers))


@hook
def softmax(ctx: Ctx, dst: Items, sums: Items, maxima: Items, src: Items, work: Items, shape: Items) -> None:
    """The library works out a tiling that does not fit the shape again."""
    tensors = map(view, filter(None, (dst, sums, maxima, src, work)))
    extents = ", ".join(str(static_cast(dtypes.uint32, extent)) for extent in shape)
    callee = f"SoftMax<{element_of(ctx, 'src')}>"
    statement(ctx, ascend(callee, *tensors, "SoftMaxTiling{}", f"AscendC::SoftMaxShapeInfo{{{extents}}}"))


@hook
def scaled_add(ctx: Ctx, dst: Items, src: Items, work: Items, scale: Item, count: Item) -> None:
    statement(ctx, ascend("Axpy", view(dst), view(src), scale.expr, view(work), static_cast(dtypes.uint32, count)))


@hook
def rms_norm(
    ctx: Ctx, dst: Items, src: Items, gamma: Items, work: Items, epsilon: Item, tiling: Items, is_basic: bool
) -> None:
    names = (name[0] + name.title().replace("_", "")[1:] for name in RMS_NORM_FIELDS)
    params = filled(ctx, "RmsNormTiling", "tiling", dict(zip(names, tiling, strict=True)))
    callee = f"RmsNorm<{element_of(ctx, 'src')}, {str(is_basic).lower()}>"
    statement(ctx, ascend(callee, *map(view, filter(None, (dst, src, gamma, work))), epsilon.expr, params))
