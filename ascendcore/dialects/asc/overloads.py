"""Functions with several signatures, which the number and the names of the arguments tell apart."""

import inspect
from collections.abc import Callable
from typing import Any

from ascendcore.diagnostics import Refusal


def overloaded(name: str, *forms: Callable[..., Any]) -> Callable[..., Any]:
    signatures = [inspect.signature(form) for form in forms]

    def call(*args: object, **kwargs: object) -> Any:
        for form, signature in zip(forms, signatures, strict=True):
            try:
                signature.bind(*args, **kwargs)
            except TypeError:
                continue
            return form(*args, **kwargs)
        shown = (", ".join(each for each in signature.parameters if each != "self") for signature in signatures)
        raise Refusal(f"these arguments fit no form of {name}", hint="write " + " or ".join(f"({s})" for s in shown))

    call.__name__ = call.__qualname__ = name
    return call
