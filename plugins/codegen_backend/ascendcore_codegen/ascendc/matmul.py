"""A Matmul is one object, which stands for all of its state and for the tensors that it keeps."""

from ascendcore.diagnostics import Refusal
from ascendcore.ir import TileType
from ascendcore.ops.instructions import TILING_FIELDS, MatmulKind, is_local
from ascendcore_codegen.ascendc.function import Ctx, begin, declare, hook, statement
from ascendcore_codegen.ascendc.items import NOTHING, Condition, Item, Items, pointer, type_name, view
from ascendcore_codegen.cpp.syntax import call

_BYTES = "__gm__ uint8_t*"
_ATOMICS = {None: 0, "add": 1, "max": 2, "min": 3}
_CONFIG_ENUMS = {
    "batch_mode": "BatchMode",
    "iterate_order": "IterateOrder",
    "schedule_type": "ScheduleType",
    "batch_out_mode": "BatchOutMode",
}
_METHODS = {"set_scalar_a": "SetTensorA", "set_scalar_b": "SetTensorB", "set_hf32": "SetHF32"}
_TAKE_POINTERS = ("set_self_define_data", "set_user_def_info")
_FIELDS = {
    "m": "M",
    "n": "N",
    "k_a": "Ka",
    "k_b": "Kb",
    "step_k_a": "stepKa",
    "step_k_b": "stepKb",
    "batch_num": "BatchNum",
}
_CAPITALS = {"L0a": "L0A", "L0b": "L0B", "L0c": "L0C", "CacheUb": "CacheUB"}


def _camel(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def _field(name: str) -> str:
    spelled = _camel(name) if "layout" in name else name[0] + _camel(name)[1:]
    for plain, capitals in _CAPITALS.items():
        spelled = spelled.replace(plain, capitals)
    return _FIELDS.get(name, spelled)


def _flags(*flags: bool) -> str:
    return ", ".join(str(flag).lower() for flag in flags)


@hook
def matmul(ctx: Ctx, kind: MatmulKind) -> Items:
    function = begin(ctx)
    function.includes["lib/matmul_intf.h"] = None
    config, types = function.fresh("config"), []
    fields = (
        f"static_cast<{_CONFIG_ENUMS[name]}>({value})" if name in _CONFIG_ENUMS else str(value)
        for name, value in kind.config
    )
    function.line(f"static constexpr MatmulConfig {config}{{{', '.join(fields)}}};")
    for name in ("a", "b", "c", "bias"):
        each = getattr(kind, name)
        place = f"AscendC::TPosition::{each.position}, CubeFormat::{each.format}, {type_name(each.dtype)}"
        types.append(function.fresh(f"{name}_type"))
        function.line(
            f"using {types[-1]} = AscendC::MatmulType<{place}, {_flags(each.is_trans)}, LayoutMode::{each.layout}>;"
        )
    return (declare(ctx, f"AscendC::Matmul<{', '.join(types)}, {config}>", "matmul"),) * len(ctx.op.results)


@hook
def matmul_init(ctx: Ctx, state: Items, pipe: Items, workspace: Items, tiling: Items) -> Items:
    """The object may keep the address of its tiling, so that lasts as long as the kernel."""
    function, given = begin(ctx), []
    if tiling:
        name = function.name_in_prologue("tiling")
        function.prologue.append(f"TCubeTiling {name}{{}};")
        for field, value in zip(TILING_FIELDS, tiling, strict=True):
            function.line(f"{name}.{_field(field)} = {value};")
        given.append(f"&{name}")
    if pipe:
        function.line("using namespace AscendC;")  # the macro's own names are not qualified
        space = pointer(workspace)
        if workspace[0].type != _BYTES:
            space = call(f"reinterpret_cast<{_BYTES}>", space)
        statement(ctx, call("REGIST_MATMUL_OBJ", f"&{pipe[0]}", space, state[0], *given))
    else:
        statement(ctx, call(f"{state[0]}.Init", *given))
    return state


@hook
def matmul_call(ctx: Ctx, method: str, state: Items, tensor: Items, scalars: Items) -> Items:
    arguments: list[object] = [each.expr if "scalar" in method else each for each in scalars]
    if tensor and method in _TAKE_POINTERS:
        arguments = [call("reinterpret_cast<uint64_t>", pointer(tensor))]
    elif tensor:
        arguments.insert(0, pointer(tensor) if method == "set_workspace" and scalars else view(tensor))
    if method not in ("rewind", "advance"):
        statement(ctx, call(f"{state[0]}.{_METHODS.get(method, _camel(method))}", *arguments))
    return (state[0],) * len(ctx.op.results)


@hook
def matmul_blank(types: tuple[TileType, ...]) -> Items:
    return (NOTHING,) * len(types)


@hook
def matmul_all(ctx: Ctx, state: Items, c: Items, combine: str | None, flags: tuple[bool, ...]) -> None:
    is_sync, waits = flags
    statement(
        ctx, call(f"{state[0]}.IterateAll<{_flags(is_sync)}>", view(c), _ATOMICS[combine], *["false", "true"] * waits)
    )


@hook
def matmul_count_blocks(state: Items, accumulates: Item, is_sync: bool) -> Item:
    return Condition(call(f"{state[0]}.Iterate<{_flags(is_sync)}>", accumulates), "bool")


@hook
def matmul_block() -> None:
    """`Iterate` has computed it."""


@hook
def matmul_fetch(
    ctx: Ctx, state: Items, c: Items, copy: Items, is_packed: Item, combine: str | None, method: str
) -> None:
    if method == "async_get":
        statement(ctx, call(f"{state[0]}.AsyncGetTensorC", view(c)))
    else:
        targets = map(view, filter(None, (c, copy)))
        statement(
            ctx, call(f"{state[0]}.GetTensorC<{_flags(method == 'sync')}>", *targets, _ATOMICS[combine], is_packed)
        )


def _require_mixed(ctx: Ctx, what: str) -> None:
    """With ASCENDC_CUBE_ONLY the object is of another class, which lacks these methods."""
    if ctx.state.kernel.options.get("matmul_cube_only"):
        hint = "drop matmul_cube_only, or call set_batch_num and then iterate_batch with no sizes"
        raise Refusal(f"Ascend C has no {what} in a cube-only kernel", code="unsupported", hint=hint).at(ctx.location)


@hook
def matmul_batch(
    ctx: Ctx, kind: MatmulKind, state: Items, c: Items, rounds: Item | None, batches: Items, strides: Items,
    combine: str | None, flags: tuple[bool, ...],
) -> None:  # fmt: skip
    is_packed, atomic = is_local(ctx.op.args["c"]), _ATOMICS[combine]
    if batches:
        _require_mixed(ctx, "iterate_n_batch" if rounds else "iterate_batch with sizes")
    if rounds:
        if "NORMAL" in (kind.a.layout, kind.b.layout, kind.c.layout):
            raise Refusal("Ascend C has no iterate_n_batch in the layout NORMAL", code="unsupported").at(ctx.location)
        text = call(f"{state[0]}.IterateNBatch<{_flags(*flags)}>", rounds, *batches, "false", *strides)
    elif batches:
        callee = f"{state[0]}.IterateBatch<{_flags(*flags[: 2 - is_packed])}>"
        text = call(callee, view(c), *batches, _flags(is_packed), *strides, 0, "false", atomic)
    else:
        text = call(f"{state[0]}.IterateBatch", view(c), "false", atomic, "false", *strides)
    statement(ctx, text)


@hook
def matmul_fetch_batch(ctx: Ctx, state: Items, c: Items, batches: Items) -> None:
    _require_mixed(ctx, "get_batch_tensor_c")
    statement(ctx, call(f"{state[0]}.GetBatchTensorC<false>", *map(view, filter(None, [c])), *batches))
