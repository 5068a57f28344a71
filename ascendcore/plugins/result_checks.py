"""Checks what a hook returns against its op's type rule."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

from ascendcore.backend import Backend, Context
from ascendcore.diagnostics import Refusal
from ascendcore.ir import Value


def checker(backend: Backend, plugin: str, is_wrapper: bool) -> Callable[..., Generator[None, Any, Any]]:
    """A hook wrapper, to go directly around one hook of `plugin`."""

    def check(ctx: Context[Any]) -> Generator[None, Any, Any]:
        given = yield
        if found := _mismatch(backend, ctx, given):
            wanted = ", ".join(str(result.type) for result in ctx.op.results)
            hook = f"the {'wrapper' if is_wrapper else 'hook'} of plugin {plugin!r} for {ctx.op.name!r}"
            text = f"{hook} on backend {backend.name!r} returned {found}; the op's type rule gives {wanted}"
            raise Refusal(text, hint="the fault is the plugin's, and not the kernel's").at(ctx.location)
        return given

    return check


def _mismatch(backend: Backend, ctx: Context[Any], given: object) -> str | None:
    if not (op := ctx.op).results:
        return None
    parts = (given,) if isinstance(op.outputs, Value) else given
    if not isinstance(parts, Sequence) or len(parts) != len(op.results):
        return f"no sequence of {len(op.results)}"
    for part, result in zip(parts, op.results, strict=True):
        if found := "None" if part is None else backend.mismatch and backend.mismatch(ctx, part, result.type):
            return found
    return None
