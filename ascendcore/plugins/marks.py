"""Finds the functions of a module that are marked with `implements`."""

import inspect
from collections.abc import Callable, Collection, Iterator

import attrs

from ascendcore.backend.interface import OPS_PROJECT
from ascendcore.diagnostics import unknown_name


@attrs.frozen
class Mark:
    name: str
    function: Callable[..., object]
    backend: str
    hook: str
    is_wrapper: bool
    is_optional: bool


def marks_in(module: object) -> Iterator[Mark]:
    for name, function in inspect.getmembers(module, inspect.isroutine):
        if purpose := getattr(function, "ascendcore_purpose", None):
            backend, op, is_wrapper = purpose
            is_optional = vars(function)[f"{OPS_PROJECT}_impl"]["optionalhook"]
            yield Mark(name, function, backend, op or name, is_wrapper, is_optional)


def stray_hooks(module: object, backends: Collection[str]) -> Iterator[str]:
    for mark in marks_in(module):
        if mark.backend not in backends and not mark.is_optional:
            yield f"has the hook {mark.name} for an {unknown_name('backend', mark.backend, backends)}"
