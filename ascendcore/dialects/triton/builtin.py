"""How users build ops of their own: by a marked function, or by calling a plugin's op."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from ascendcore.dialects.triton.tensor import static, tensor, to_tensor
from ascendcore.dialects.triton.types import dtype
from ascendcore.ir import OpSpec, Value

__all__ = ["builtin", "is_builtin"]


def builtin(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a plain function that builds ops. The device passes it a `_semantic`, which nothing here needs."""
    extra = {"_semantic": None} if "_semantic" in inspect.signature(fn).parameters else {}
    marked = functools.update_wrapper(functools.partial(fn, **extra), fn)
    vars(marked)["is_builtin"] = True
    return marked


def is_builtin(fn: object) -> bool:
    return bool(getattr(fn, "is_builtin", False))


def call_op(spec: OpSpec[..., Any], /, *args: object, **kwargs: object) -> object:
    """An op as a function of tensors. It gets a pointer as its buffer and its offsets."""
    given = spec.signature.bind(*args, **kwargs).arguments
    declared = {name: spec.signature.parameters[name].annotation for name in given}
    results = spec(**{name: _operand(name, thing, declared[name]) for name, thing in given.items()})
    return tensor.of(results) if isinstance(results, Value) else tuple(map(tensor.of, results)) or None


def _operand(name: str, thing: object, annotation: object) -> object:
    if annotation in (Value, "Value"):
        return to_tensor(thing).numbers
    if annotation in (int, float, bool, "int", "float", "bool"):
        return static(thing, name)
    if isinstance(thing, tuple):
        return tuple(_operand(name, member, None) for member in thing)
    if isinstance(thing, tensor):
        return (thing.buffer, thing.value) if thing.buffer else thing.value
    return thing.ir if isinstance(thing, dtype) else thing
