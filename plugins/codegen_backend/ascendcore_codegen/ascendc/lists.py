from ascendcore.ir import DType, dtypes
from ascendcore_codegen.ascendc.function import Ctx, declare, hook, statement, tensor_type, variable
from ascendcore_codegen.ascendc.items import ZERO, Item, Items, pointer, static_cast, type_name
from ascendcore_codegen.cpp.syntax import call, infix

_HEADER = "kernel_operator_list_tensor_intf.h"


def _decoded(data: Items, length: Item, size: Item) -> tuple[object, ...]:
    checks = () if dtypes.uint32.max in (length.known, size.known) else (length, size)
    return (pointer(data), *checks) if data else ()


@hook
def list_tensor_desc(ctx: Ctx, data: Items, length: Item, size: Item) -> Items:
    ctx.state.includes[_HEADER] = None
    return (declare(ctx, "AscendC::ListTensorDesc", "list", *_decoded(data, length, size)),) * len(ctx.op.results)


@hook
def list_tensor_desc_init(ctx: Ctx, listed: Items, data: Items, length: Item, size: Item) -> Items:
    statement(ctx, call(f"{listed[0]}.Init", *_decoded(data, length, size)))
    return listed


@hook
def list_tensor_desc_get_size(ctx: Ctx, listed: Items) -> Item:
    return variable(ctx, f"{listed[0]}.GetSize()", "size")


@hook
def list_tensor_desc_get_data_ptr(ctx: Ctx, listed: Items, index: Item, dtype: DType) -> Items:
    return variable(ctx, call(f"{listed[0]}.GetDataPtr<{type_name(dtype)}>", index), "address"), ZERO


@hook
def list_tensor_desc_get_desc(ctx: Ctx, listed: Items, desc: Items, index: Item) -> Items:
    statement(ctx, call(f"{listed[0]}.GetDesc", desc[0], index))
    return desc


@hook
def tensor_desc(ctx: Ctx, dtype: DType) -> Items:
    ctx.state.includes[_HEADER] = None
    return (declare(ctx, f"AscendC::TensorDesc<{type_name(dtype)}>", "desc"),) * len(ctx.op.results)


@hook
def tensor_desc_set_shape_addr(ctx: Ctx, desc: Items, shape: Items) -> None:
    statement(ctx, call(f"{desc[0]}.SetShapeAddr", shape[0]))


@hook
def tensor_desc_get_dim(ctx: Ctx, desc: Items) -> Item:
    return variable(ctx, f"{desc[0]}.GetDim()", "rank")


@hook
def tensor_desc_get_index(ctx: Ctx, desc: Items) -> Item:
    return variable(ctx, f"{desc[0]}.GetIndex()", "index")


@hook
def tensor_desc_get_shape(ctx: Ctx, desc: Items, axis: Item) -> Item:
    return variable(ctx, call(f"{desc[0]}.GetShape", axis), "extent")


@hook
def tensor_desc_get_data_ptr(ctx: Ctx, desc: Items) -> Items:
    return variable(ctx, f"{desc[0]}.GetDataPtr()", "address"), ZERO


@hook
def tensor_desc_get_data_obj(ctx: Ctx, desc: Items, dtype: DType) -> Items:
    """The device gives the tensor its size in bytes."""
    tensor = variable(ctx, f"{desc[0]}.GetDataObj()", "tensor", type=tensor_type("Global", dtype))
    size = infix(call(f"{tensor}.GetSize"), "/", call("sizeof", type_name(dtype)))
    return tensor, ZERO, Item(static_cast(dtypes.int64, size), type_name(dtypes.int64))
