from ascendcore.backend import Block
from ascendcore.diagnostics import Refusal
from ascendcore.ir import dtypes
from ascendcore_codegen.ascendc.function import Ctx, ascend, begin, computed, hook, mutable, statement
from ascendcore_codegen.ascendc.items import Item, Items, static_cast, type_name, view


@hook
def scope(ctx: Ctx, core: str, body: Block) -> Items:
    if ctx.op.results or core is None:
        raise Refusal("a scope in Ascend C is for one kind of core, and gives no values", code="unsupported").at(
            ctx.location
        )
    with begin(ctx).block(f"if ASCEND_IS_{'AIC' if core == 'cube' else 'AIV'}"):
        return body()


@hook
def sub_vec_id() -> Item:
    return Item(ascend("GetSubBlockIdx"), type_name(dtypes.int64))


@hook
def core_fact(ctx: Ctx, name: str) -> Item:
    dtype, callee = ctx.op.result.dtype, f"Get{name.title().replace('_', '')}"
    return computed(ctx, Item(static_cast(dtype, ascend(callee)), type_name(dtype)))


@hook
def cross_core_set_flag(ctx: Ctx, mode: int, pipe: str, flag: Item) -> None:
    statement(ctx, ascend(f"CrossCoreSetFlag<{mode}, PIPE_{pipe}>", flag))


@hook
def cross_core_wait_flag(ctx: Ctx, mode: int, pipe: str, flag: Item) -> None:
    statement(ctx, ascend(f"CrossCoreWaitFlag<{mode}, PIPE_{pipe}>", flag))


@hook
def block_flag(ctx: Ctx, is_set: bool, workspace: Items, scratch: Items, block: Item, event: Item, each: int) -> None:
    callee = f"IB{'Set' if is_set else 'Wait'}<{str(each == 1).lower()}>"
    statement(ctx, ascend(callee, view(workspace), view(scratch), block, event))


@hook
def block_turn(ctx: Ctx, is_over: bool, workspace: Items, scratch: Items) -> None:
    tensors = mutable(ctx, workspace), mutable(ctx, scratch)
    statement(ctx, ascend("NotifyNextBlock" if is_over else "WaitPreBlock", *tensors))
