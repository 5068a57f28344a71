"""Which Python code gives results that depend on its arguments alone. Any other may read what a cache cannot see."""

import dataclasses
import functools
import gc
import types
from collections.abc import Iterable, Iterator
from typing import Any

_PURE = frozenset(
    """
    ascendcore _collections _functools _operator abc attr builtins cmath collections dataclasses enum fractions
    functools itertools math numbers operator reprlib types typing numpy.finfo numpy.iinfo numpy.ufunc
    torch.finfo torch.iinfo
    """.split()
)
"""Packages, and single names in others."""

_IMPURE = frozenset(
    """
    __import__ attrgetter dir eval exec format format_map getattr globals hasattr input locals methodcaller open replace
    vars
    """.split()
)
"""The names in those packages that read files or attributes, or run code that is not among their arguments."""

_CONSTRUCTORS = ("__new__", "__init__", "__post_init__", "__attrs_post_init__", "_missing_")
_CALLED_IN_SIGHT = frozenset({*_CONSTRUCTORS, "__call__", "__init_subclass__", "__annotate_func__"})


def is_trusted(thing: Any) -> bool:
    """For a module, a class or a function. The modules that ascendcore stands in for are its own."""
    if isinstance(thing, types.ModuleType):
        loader = type(vars(thing).get("__loader__"))
        return thing.__name__.partition(".")[0] in _PURE or loader.__module__.startswith("ascendcore.")
    # `functools.wraps` copies `__module__`, so a function goes by its globals.
    module = str(thing.__globals__.get("__name__") if isinstance(thing, types.FunctionType) else thing.__module__)
    return module.partition(".")[0] in _PURE or f"{module}.{thing.__name__}" in _PURE


def _written_by_user(cls: type, names: Iterable[str]) -> Iterator[str]:
    """The methods among `names` that are not trusted, nor generated for a dataclass, a named tuple or by attrs."""
    is_record = dataclasses.is_dataclass(cls) or issubclass(cls, tuple)
    generated = ("<attrs generated", "<string>") if is_record else "<attrs generated"
    for name in names:
        method = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
        method = getattr(method, "__func__", method) if isinstance(method, classmethod | staticmethod) else method
        if not isinstance(method, types.FunctionType):
            continue
        original = getattr(method, "__wrapped__", method)
        is_generated = isinstance(original, types.FunctionType) and original.__code__.co_filename.startswith(generated)
        if not (is_trusted(method) or is_generated):
            yield name


@functools.lru_cache(maxsize=1024)
def is_plain_data(cls: type) -> bool:
    """Whether operators, indexing, loops and formatting run none of the user's code on an instance of `cls`."""
    special = {name for base in cls.__mro__ for name in vars(base) if name.startswith("__")}
    return not any(_written_by_user(cls, special - _CALLED_IN_SIGHT))


def has_plain_operators(thing: Any) -> bool:
    """The same question for one object. A class gets its operators from its metaclass, and indexing from itself too."""
    kind: type = type(thing)
    if issubclass(kind, type) and any(_written_by_user(thing, ["__class_getitem__"])):
        return False
    return is_trusted(kind) or is_plain_data(kind)


def is_pure(*things: object) -> bool:
    """Whether a call with these as its callee and arguments runs trusted code alone."""
    pending, seen = list(things), set[int]()
    while pending:
        if id(thing := pending.pop()) not in seen:
            seen.add(id(thing))
            if (parts := _parts(thing)) is None:
                return False
            pending += parts
    return True


def _parts(thing: Any) -> Iterable[object] | None:
    """The objects that must be pure for `thing` to be pure. None if it is impure itself."""
    match thing:
        case tuple() | list() | set() | frozenset():
            return thing
        case dict():
            return *thing, *thing.values()
        case functools.partial():
            return thing.func, *thing.args, *thing.keywords.values()
        case types.MethodType():
            return thing.__func__, thing.__self__
        case type():
            fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
            constructors = *_written_by_user(thing, _CONSTRUCTORS), *_written_by_user(type(thing), ["__call__"])
            is_passive = is_plain_data(thing) and not constructors
            is_in_python = isinstance(thing.__init__, types.FunctionType) or issubclass(thing, tuple)  # type: ignore[misc]
            if _is_pure_name(thing) or (is_passive and is_in_python):
                return [field.default_factory for field in fields]
            return None
        case types.BuiltinMethodType() if not isinstance(thing.__self__, types.ModuleType | None):
            owner = thing.__self__ if isinstance(thing.__self__, type) else type(thing.__self__)
            return () if is_trusted(owner) and thing.__name__ not in _IMPURE else None
        case types.FunctionType():  # a decorator such as `functools.singledispatch` keeps the user's code in a closure
            return (thing.__closure__ or ()) if _is_pure_name(thing) else None
        case types.CellType():
            return gc.get_referents(thing)  # `cell_contents` raises if it is empty
        case types.BuiltinFunctionType() | types.ModuleType():
            return () if _is_pure_name(thing) else None
    is_cached = hasattr(type(thing), "cache_clear")  # `functools.cache` around the user's function
    return () if not callable(thing) or (is_trusted(type(thing)) and not is_cached) else None


def _is_pure_name(thing: Any) -> bool:
    return is_trusted(thing) and thing.__name__ not in _IMPURE
