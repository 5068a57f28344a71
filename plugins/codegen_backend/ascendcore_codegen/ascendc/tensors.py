from ascendcore.diagnostics import Refusal
from ascendcore.ir import DType, Runs, dtypes
from ascendcore.ops.instructions import element, pipe_reset
from ascendcore_codegen.ascendc.function import (
    Ctx,
    begin,
    computed,
    hook,
    local_result,
    statement,
    tensor_type,
    variable,
)
from ascendcore_codegen.ascendc.items import NOTHING, ZERO, Item, Items, handle, pointer, type_name, view, widened
from ascendcore_codegen.cpp.syntax import Expr, call, infix


@hook
def global_tensor(ctx: Ctx, address: Items, size: Item | None) -> Items:
    function, spelled = begin(ctx), tensor_type("Global", element(ctx.op.results))
    name = function.name_for(ctx.op.results[0], "tensor")
    function.line(f"{spelled} {name};")
    function.line(f"{call(f'{name}.SetGlobalBuffer', pointer(address), *filter(None, [size]))};")
    return Item(Expr(name), spelled), ZERO


@hook
def global_address(ctx: Ctx, tensor: Items) -> Items:
    whole, offset = tensor
    return Item(call(f"{whole.expr.tighter_than(1)}.GetPhyAddr", offset), type_name(ctx.op.results[0].dtype)), ZERO


@hook
def local_tensor(ctx: Ctx, dtype: DType, position: str, address: Item, size: Item) -> Items:
    function, spelled = begin(ctx), tensor_type("Local", dtype)
    name = function.name_for(ctx.op.results[1], "tensor")
    function.line(f"{spelled} {call(name, f'AscendC::TPosition::{position}', address, size)};")
    return NOTHING, Item(Expr(name), spelled), ZERO, widened(call(f"{name}.GetSize"))


@hook
def auto_tensor(ctx: Ctx, dtype: DType, size: Item) -> Items:
    """A buffer of the pipe, since the library takes its temporary memory from what the pipe has left."""
    function, every_op = begin(ctx), list(ctx.walker.kernel.body.walk())
    loops = [region for op in every_op for region in op.regions if region.runs is Runs.REPEATEDLY]
    per_trip = {value for loop in loops for value in (*loop.params, *(v for op in loop.walk() for v in op.results))}
    if ctx.op.args["size"] in per_trip or any(op.spec is pipe_reset for op in every_op):
        text = "in Ascend C an automatic tensor needs one size for all trips of a loop, and a pipe that is not reset"
        raise Refusal(text, code="unsupported", hint="use a TBuf").at(ctx.location)
    buffer = function.name_in_prologue(f"{function.kernel.names.get(ctx.op.results[1], 'tensor')}_buffer")
    length = infix(size.shorter or size.expr, "*", call("sizeof", type_name(dtype)))
    function.prologue.append(f"AscendC::TBuf<AscendC::TPosition::VECCALC> {buffer};")
    if size.known is None:
        flag = function.name_in_prologue(f"has_{buffer}")
        function.prologue.append(f"bool {flag} = false;")
        function.line(f"if (!{flag}) {flag} = {function.pipe}.InitBuffer({buffer}, {length});")
    else:
        function.prologue.append(f"{function.pipe}.InitBuffer({buffer}, {length});")
    return local_result(ctx, call(f"{buffer}.Get<{type_name(dtype)}>", size))


@hook
def local_address(ctx: Ctx, tensor: Items) -> Item:
    return computed(ctx, Item(Expr(f"(uint64_t){view(tensor)}.GetPhyAddr()", 1), type_name(dtypes.uint64)))


@hook
def reinterpret_tensor(ctx: Ctx, tensor: Items, dtype: DType) -> Items:
    return local_result(ctx, f"{view(tensor)}.ReinterpretCast<{type_name(dtype)}>()")


@hook
def resize_tensor(ctx: Ctx, tensor: Items, size: Item) -> Items:
    copy = local_result(ctx, view(tensor))
    statement(ctx, call(f"{handle(copy)}.SetSize", size))
    return copy


@hook
def get_value(ctx: Ctx, tensor: Items, index: Item) -> Item:
    return variable(ctx, call(f"{view(tensor)}.GetValue", index), "element")


@hook
def set_value(ctx: Ctx, tensor: Items, index: Item, value: Item) -> None:
    statement(ctx, call(f"{view(tensor)}.SetValue", index, value.expr))


@hook
def get_user_tag(ctx: Ctx, tensor: Items) -> Item:
    return variable(ctx, f"{view(tensor)}.GetUserTag()", "tag")


@hook
def set_user_tag(ctx: Ctx, tensor: Items, tag: Item) -> None:
    statement(ctx, call(f"{view(tensor)}.SetUserTag", tag))


@hook
def array(ctx: Ctx, dtype: DType, length: int) -> Items:
    function = begin(ctx)
    name = function.name_for(ctx.op.results[0], "array")
    function.line(f"{type_name(dtype)} {name}[{length}];")
    return (Item(Expr(name), None),) * 2


@hook
def array_get(ctx: Ctx, array: Items, index: Item) -> Item:
    return variable(ctx, f"{array[0]}[{index}]", "element")


@hook
def array_set(ctx: Ctx, array: Items, index: Item, value: Item) -> None:
    statement(ctx, f"{array[0]}[{index}] = {value}")
