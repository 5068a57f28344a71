from ascendcore.ir import DType
from ascendcore.ops.instructions import is_local
from ascendcore_codegen.ascendc.function import Ctx, ascend, begin, hook, statement
from ascendcore_codegen.ascendc.items import Item, Items, type_name, view

_TYPES = {None: "ND2ND_B16", "NHWC": "NCHW2NHWC", "NCHW": "NHWC2NCHW"}


@hook
def transpose(ctx: Ctx, dst: Items, src: Items, work: Items, layout: str | None, sizes: Items) -> None:
    params = ascend("TransposeParamsExt", *sizes, f"AscendC::TransposeType::TRANSPOSE_{_TYPES[layout]}")
    statement(ctx, ascend("Transpose", view(dst), view(src), *((view(work), params) if work else ())))


@hook
def trans_data_to_5hd(
    ctx: Ctx, dtype: DType, dst: Items, src: Items, halves: Items, repeats: Item, strides: Items
) -> None:
    function = begin(ctx)

    def addresses(hint: str, side: Items) -> str:
        if is_local(ctx.op.args[hint]):
            return view(side)
        name = function.fresh(f"{hint}_list")
        function.line(f"uint64_t {name}[] = {{")
        for address in side:
            function.line(f"    {address.expr},")
        function.line("};")
        return name

    sides = addresses("dst", dst), addresses("src", src)
    params = ascend("TransDataTo5HDParams", *halves, repeats, *strides)
    function.line(f"{ascend(f'TransDataTo5HD<{type_name(dtype)}>', *sides, params)};")
