"""Binds a call's arguments to a signature. `inspect` takes longer over that than a small launch does in all."""

import inspect
from collections.abc import Callable
from typing import TypeAlias

Binder: TypeAlias = Callable[..., tuple[dict[str, object], dict[str, object]]]


def binder(signature: inspect.Signature) -> Binder:
    """A function with these parameters, so that Python itself does the work, or raises TypeError.

    It gives the arguments by name and in order, with the defaults, and then the keywords that name no parameter.
    For `(x, n=1)` it is `lambda x, n=1, **_others: ({"x": x, "n": n}, _others)`.
    """
    parameters = list(signature.parameters.values())
    bare = [each.replace(default=each.empty, annotation=each.empty) for each in parameters]
    others = "{}"
    if not any(each.kind is each.VAR_KEYWORD for each in parameters):
        others = "_others" + max(signature.parameters, key=len, default="")  # longer than any parameter's name
        bare.append(inspect.Parameter(others, inspect.Parameter.VAR_KEYWORD))
    by_name = ", ".join(f"{name!r}: {name}" for name in signature.parameters)
    bind = eval(f"lambda {str(inspect.Signature(bare))[1:-1]}: ({{{by_name}}}, {others})", {})
    optional = [each for each in parameters if each.default is not each.empty]
    bind.__defaults__ = tuple(each.default for each in optional if each.kind is not each.KEYWORD_ONLY)
    bind.__kwdefaults__ = {each.name: each.default for each in optional if each.kind is each.KEYWORD_ONLY}
    return bind  # type: ignore[no-any-return]
