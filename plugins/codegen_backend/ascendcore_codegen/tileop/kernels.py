"""The hooks. They follow constants and control flow, and print one op."""

import types
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

import attrs

from ascendcore import ops
from ascendcore.backend import Block, Context, Launch, Setting, Walker, implements, report, settings
from ascendcore.diagnostics import Diagnostic, Refusal
from ascendcore.ir import Kernel, Number, Op, Value
from ascendcore_codegen.tileop.defects import defects, on_a_negative_index
from ascendcore_codegen.tileop.fields import derive
from ascendcore_codegen.tileop.statement import IndexOutCast

TILE_TENSOR = Setting("codegen_support_tile_tensor", True)
DYNAMIC_ALIGNED = Setting("support_dynamic_aligned", False)
"""PyPTO's options of these names, which choose the form of the device text."""

hook = implements("tileop")


@attrs.frozen
class _Param:
    number: int


@attrs.frozen
class _Printed:
    op: Op
    statement: IndexOutCast
    index: _Param | None


Ctx: TypeAlias = Context[list[_Printed]]

_emitted: weakref.WeakKeyDictionary[Kernel, list[_Printed]] = weakref.WeakKeyDictionary()


def emit(walker: Walker) -> dict[str, str]:
    name, printed = walker.kernel.name, _emitted.setdefault(walker.source, [])
    printed.clear()
    walker.run(printed, list(map(_Param, range(len(walker.kernel.body.params)))))
    lines = "".join(f"// line {each.op.location.line}\n{each.statement.render()}" for each in printed)
    text = f"// {name}: {len(printed)} IndexOutCast. This is not a whole program.\n{lines}"
    return {f"{name}.cpp": text} if printed else {}


def look_at_indices(kernel: Kernel, launch: Launch) -> None:
    """What a form does with a negative index matters only if a launch has one."""
    for each in _emitted.get(kernel, ()):
        if each.index and launch.has_memory and (outcome := on_a_negative_index(each.statement)):
            argument = launch.buffers[int(launch.arguments[each.index.number])]
            indices: Any = argument.owner
            if (indices < 0).any():
                text = f"{argument.name!r} has a negative index, on which {_subject(each.statement)} {outcome}"
                launch.report(Diagnostic("device-differs", text, each.op.location, "give each row a real slot"))


def _subject(statement: IndexOutCast) -> str:
    return f"the device's {statement.form} form of {statement.cache_mode}"


def _form(ctx: Ctx) -> str:
    """The kernel's own codegen options come before the config."""

    def is_on(option: Setting[bool]) -> bool:
        return bool(ctx.walker.kernel.options.get(option.key, settings()[option]))

    if is_on(TILE_TENSOR):
        return "tile_tensor"
    if is_on(DYNAMIC_ALIGNED):
        return "dynamic_aligned"
    return "dynamic_unaligned" if ctx.walker.kernel.options.get("dynamic") else "static"


@hook
def index_out_cast(ctx: Ctx, extents: tuple[object, ...], index: _Param | None) -> None:
    try:
        statement = derive(ctx.op, _form(ctx), [each if isinstance(each, int) else None for each in extents])
    except Refusal as refusal:
        raise refusal.at(ctx.location) from None
    ctx.state.append(_Printed(ctx.op, statement, index))
    for outcome, hint in defects(statement):
        report(Diagnostic("device-differs", f"{_subject(statement)} {outcome}", ctx.location, hint), settings())


@hook
def constant(value: Number) -> Number:
    return value


def _unknown(ctx: Ctx) -> tuple[None, ...] | None:
    return None if isinstance(ctx.op.outputs, Value) else (None,) * len(ctx.op.results)


@hook
def branch(ctx: Ctx, then: Block, otherwise: Block) -> object:
    then()
    otherwise()
    return _unknown(ctx)


@hook
def while_loop(ctx: Ctx, body: Block) -> object:
    body(*[None] * len(body.region.params))
    return _unknown(ctx)


def silent_hooks() -> object:
    """For the other primitives, which print nothing and whose values are not known."""

    def silent(name: str) -> Callable[[Ctx], object]:
        def unknown(ctx: Ctx) -> object:
            return _unknown(ctx)

        return implements("tileop", name)(unknown)

    names = (spec.name for spec in ops.core_ops() if spec.default_rule is None and spec.name not in globals())
    return types.SimpleNamespace(**{name: silent(name) for name in names})
