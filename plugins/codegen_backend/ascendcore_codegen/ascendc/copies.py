"""Whether a copy is atomic, and what it pads with by default, are modes that the device keeps itself."""

from ascendcore_codegen.ascendc.function import Ctx, ascend, element_of, hook, statement
from ascendcore_codegen.ascendc.items import Items, view

_SLICE = 5
"""The numbers for each axis."""


@hook
def data_copy(ctx: Ctx, dst: Items, src: Items, sizes: Items) -> None:
    size = sizes[0] if len(sizes) == 1 else ascend("DataCopyParams", *sizes)
    statement(ctx, ascend("DataCopy", view(dst), view(src), size))


@hook
def data_copy_pad(ctx: Ctx, dst: Items, src: Items, sizes: Items, padding: Items) -> None:
    pads = [ascend(f"DataCopyPadExtParams<{element_of(ctx, 'dst')}>", *padding)] if padding else []
    statement(ctx, ascend("DataCopyPad", view(dst), view(src), ascend("DataCopyExtParams", *sizes, 0), *pads))


@hook
def copy_slices(ctx: Ctx, dst: Items, src: Items, targets: Items, sources: Items) -> None:
    function, names = ctx.state, []
    for hint, fields in (("dst_slices", targets), ("src_slices", sources)):
        slices = [ascend("SliceInfo", *fields[k : k + _SLICE]) for k in range(0, len(fields), _SLICE)]
        function.location = ctx.location
        names.append(function.fresh(hint))
        function.line(f"AscendC::SliceInfo {names[-1]}[] = {{{', '.join(map(str, slices))}}};")
    statement(ctx, ascend("DataCopy", view(dst), view(src), *names, len(targets) // _SLICE))
