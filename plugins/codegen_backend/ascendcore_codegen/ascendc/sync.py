from ascendcore.ir import DType
from ascendcore_codegen.ascendc.function import Ctx, ascend, element_of, hook, statement
from ascendcore_codegen.ascendc.items import Item, Items, pointer, type_name, view
from ascendcore_codegen.cpp.syntax import call


@hook
def set_flag(ctx: Ctx, source: str, target: str, event: Item) -> None:
    statement(ctx, ascend(f"SetFlag<AscendC::HardEvent::{source}_{target}>", event))


@hook
def wait_flag(ctx: Ctx, source: str, target: str, event: Item) -> None:
    statement(ctx, ascend(f"WaitFlag<AscendC::HardEvent::{source}_{target}>", event))


@hook
def pipe_barrier(ctx: Ctx, pipe: str) -> None:
    statement(ctx, ascend(f"PipeBarrier<PIPE_{pipe}>"))


@hook
def data_sync_barrier(ctx: Ctx, memory: str) -> None:
    statement(ctx, ascend(f"DataSyncBarrier<AscendC::MemDsbT::{memory}>"))


@hook
def cache_hint(ctx: Ctx, tensor: Items, mode: str, accesses: str) -> None:
    method = f"{view(tensor)}.SetL2CacheHint<AscendC::CacheRwMode::{accesses}>"
    statement(ctx, call(method, f"AscendC::CacheMode::{mode}"))


@hook
def cache_flush(ctx: Ctx, tensor: Items, extent: str, level: str | None) -> None:
    arguments = f"{element_of(ctx, 'tensor')}, AscendC::CacheLine::{extent}"
    if level:
        arguments += f", AscendC::DcciDst::{level}"
    statement(ctx, ascend(f"DataCacheCleanAndInvalid<{arguments}>", view(tensor)))


@hook
def sync_all(ctx: Ctx, workspace: Items, scratch: Items, cores: Item, mode: str) -> None:
    callee = "SyncAll" if mode == "all_vector" else "SyncAll<false>"
    statement(ctx, ascend(callee, view(workspace), view(scratch), cores) if workspace else ascend(callee))


@hook
def set_mask_mode(ctx: Ctx, counts: bool) -> None:
    statement(ctx, ascend("SetMaskCount" if counts else "SetMaskNorm"))


@hook
def set_vector_mask(ctx: Ctx, dtype: DType | None, counts: bool, mask: Items) -> None:
    mode = f"AscendC::MaskMode::{'COUNTER' if counts else 'NORMAL'}"
    statement(ctx, ascend(f"SetVectorMask<{type_name(dtype)}, {mode}>", *mask) if dtype else ascend("ResetMask"))


@hook
def set_pad_value(ctx: Ctx, value: Item) -> None:
    statement(ctx, ascend("SetPadValue", value.expr))


@hook
def set_atomic(ctx: Ctx, fn: str | None, dtype: DType | None) -> None:
    statement(ctx, ascend(f"SetAtomic{(fn or 'type').title()}<{type_name(dtype)}>" if dtype else "SetAtomicNone"))


@hook
def directive(ctx: Ctx, name: str, tensor: Items, numbers: Items) -> None:
    arguments: list[object] = [each.expr for each in numbers]
    if name == "SetLoadDataRepeat":
        arguments = [ascend("LoadDataRepeatParam", *numbers)]
    elif tensor:
        arguments.insert(0, pointer(tensor) if name == "SetSysWorkspace" else view(tensor))
    statement(ctx, ascend(name, *arguments))
