"""How users build ops of their own: by a marked function, or by calling a plugin's op."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ascendcore.dialects.triton.tensor import static, tensor, to_tensor
from ascendcore.dialects.triton.types import dtype
from ascendcore.frontend.op_calls import results_as, takes_value
from ascendcore.ir import OpSpec

__all__ = ["builtin", "is_builtin"]


def builtin(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a plain function that builds ops. The device passes it a `_semantic`, which nothing here needs."""
    extra = {"_semantic": None} if "_semantic" in inspect.signature(fn).parameters else {}
    marked = functools.update_wrapper(functools.partial(fn, **extra), fn)
    vars(marked)["is_builtin"] = True
    return marked


def is_builtin(fn: object) -> bool:
    return bool(getattr(fn, "is_builtin", False))


def call_op(spec: OpSpec[..., Any], arguments: Mapping[str, object]) -> object:
    """A pointer arrives as its buffer and its offsets."""

    def argument(name: str, thing: object) -> object:
        if takes_value(spec, name):
            return to_tensor(thing).numbers
        is_number = spec.signature.parameters[name].annotation in (int, float, bool, "int", "float", "bool")
        return static(thing, name) if is_number else _in_ir(thing)

    return results_as(tensor.of, spec(**{name: argument(name, thing) for name, thing in arguments.items()}))


def _in_ir(thing: object) -> object:
    if isinstance(thing, tuple):
        return tuple(map(_in_ir, thing))
    if isinstance(thing, tensor):
        return (thing.buffer, thing.value) if thing.buffer else thing.value
    return thing.ir if isinstance(thing, dtype) else thing
