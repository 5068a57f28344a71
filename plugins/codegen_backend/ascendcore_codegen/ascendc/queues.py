from ascendcore.ir import DType
from ascendcore_codegen.ascendc.function import Ctx, declare, hook, local_result, statement, tensor_type, variable
from ascendcore_codegen.ascendc.items import Item, Items, handle, type_name, widened
from ascendcore_codegen.cpp.syntax import Expr, call

_STATE_AT_DEPTH_0 = 3
_QUERIES = {
    "get_tensor_count_in_que": "GetTensorCountInQue",
    "has_tensor_in_que": "HasTensorInQue",
    "vacant_in_que": "VacantInQue",
    "has_idle_buffer": "HasIdleBuffer",
}


def _positions(names: tuple[str, ...]) -> list[str]:
    return [f"AscendC::TPosition::{name}" for name in names]


@hook
def pipe(ctx: Ctx) -> Items:
    made = Item(Expr(ctx.state.pipe), None) if ctx.state.pipe else declare(ctx, "AscendC::TPipe", "pipe")
    return (made,) * len(ctx.op.results)


@hook
def pipe_reset(ctx: Ctx, pipe: Items, method: str) -> Items:
    statement(ctx, f"{pipe[0]}.{method.title()}()")
    return pipe


@hook
def queue(ctx: Ctx, positions: tuple[str, ...], depth: int | None) -> Items:
    kind = "TBuf" if depth is None else "TQue" if len(positions) == 1 else "TQueBind"
    arguments = ", ".join(_positions(positions)) + f", {depth}" * (depth is not None)
    return (declare(ctx, f"AscendC::{kind}<{arguments}>", "queue"),) * len(ctx.op.results)


@hook
def init_buffer(ctx: Ctx, pipe: Items, layout: Items, state: Items, buffers: Item | None, length: Item) -> Items:
    statement(ctx, call(f"{pipe[0]}.InitBuffer", *filter(None, (layout[0], buffers, length))))
    return *pipe, *layout, *state


@hook
def buffer_tensor(ctx: Ctx, layout: Items, dtype: DType, size: Item | None, start: Item | None) -> Items:
    method = f"{layout[0]}.{'GetWithOffset' if start else 'Get'}<{type_name(dtype)}>"
    return local_result(ctx, call(method, *filter(None, (size, start))))


@hook
def alloc_tensor(ctx: Ctx, state: Items, dtype: DType) -> Items:
    method = f"{state[0]}.AllocTensor<{type_name(dtype)}>"
    if len(state) > _STATE_AT_DEPTH_0:
        return *local_result(ctx, call(method)), *state
    tensor = local_result(ctx, call(tensor_type("Local", dtype)))
    statement(ctx, call(method, handle(tensor)))
    return *tensor, *state


@hook
def deque_in_place(ctx: Ctx, state: Items, tensor: Items) -> Items:
    statement(ctx, call(f"{state[0]}.DeQue", handle(tensor)))
    return state


@hook
def deque(ctx: Ctx, state: Items, dtype: DType, route: tuple[str, ...]) -> Items:
    return *local_result(ctx, f"{state[0]}.DeQue<{', '.join([*_positions(route), type_name(dtype)])}>()"), *state


@hook
def enque(ctx: Ctx, state: Items, tensor: Items, route: tuple[str, ...]) -> Items:
    method = f"EnQue<{', '.join(_positions(route))}>" if route else "EnQue"
    statement(ctx, call(f"{state[0]}.{method}", handle(tensor)))
    return state


@hook
def free_tensor(ctx: Ctx, state: Items, tensor: Items) -> Items:
    statement(ctx, call(f"{state[0]}.FreeTensor", handle(tensor)))
    return state


@hook
def queue_query(ctx: Ctx, query: str, state: Items) -> Item:
    return variable(ctx, f"{state[0]}.{_QUERIES[query]}()", "answer")


@hook
def event_id(ctx: Ctx, action: str, source: str, target: str, used: Item, event: Item | None) -> Items:
    pipes = f"AscendC::HardEvent::{source}_{target}"
    if event:
        statement(ctx, call(f"{used}.ReleaseEventID<{pipes}>", event))
        return event, used
    expr = f"{used}.AllocEventID<{pipes}>()" if action == "alloc" else f"{used}.FetchEventID({pipes})"
    return widened(variable(ctx, expr, "event", type="int32_t").expr), used


@hook
def pool(ctx: Ctx, position: str, buffers: int) -> Items:
    return (declare(ctx, f"AscendC::TBufPool<AscendC::TPosition::{position}, {buffers}>", "pool"),) * len(
        ctx.op.results
    )


@hook
def init_pool(ctx: Ctx, owner: Item, pool: Items, length: Item, shared: Items) -> Items:
    statement(ctx, call(f"{owner}.InitBufPool", pool[0], length, *shared[:1]))
    return owner, *pool


@hook
def pool_reset(ctx: Ctx, pool: Items) -> Items:
    statement(ctx, f"{pool[0]}.Reset()")
    return pool
