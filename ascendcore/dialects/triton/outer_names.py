"""Which names from outside a kernel the device lets it read."""

import builtins
import functools
import os
import types as python_types

from ascendcore.dialects.triton import refusals, types
from ascendcore.dialects.triton.builtin import is_builtin
from ascendcore.frontend import JitFunction
from ascendcore.frontend.guards import guards

_BUILTINS = frozenset("breakpoint float getattr int isinstance len list max min print range".split())
_PERMISSION = "TRITON_ALLOW_NON_CONSTEXPR_GLOBALS"


def admit(name: str, thing: object, scope: dict[str, object]) -> None:
    if _is_tritons(thing):
        return
    if name not in scope and thing is getattr(builtins, name, None) and thing is not None:
        if name not in _BUILTINS:
            refusals.note("hasattr" if name == "hasattr" else "Python's {}", naming=name)
        return
    guards().bind(os.environ, _PERMISSION, lambda: os.environ.get(_PERMISSION) == "1")
    if os.environ.get(_PERMISSION) != "1":
        refusals.note(_kind(thing, scope.get("__annotations__", {}).get(name)), naming=name)  # type: ignore[attr-defined]


def _is_tritons(thing: object) -> bool:
    if isinstance(thing, python_types.ModuleType | JitFunction | types.constexpr) or is_builtin(thing):
        return True
    if getattr(thing, "is_constexpr_function", False) or getattr(thing, "__triton_builtin__", False):
        return True
    home = getattr(thing.func if isinstance(thing, functools.partial) else thing, "__module__", None)
    return str(home).startswith(("ascendcore.", "triton."))


def _kind(thing: object, annotation: object) -> str:
    if annotation is types.constexpr or str(annotation).endswith("constexpr"):
        return "the global {!r}, which is only annotated as a constexpr"
    if isinstance(thing, type) and issubclass(thing, tuple):
        return "the named tuple {!r}"
    return "the plain function {!r}" if isinstance(thing, python_types.FunctionType) else "the plain global {!r}"
