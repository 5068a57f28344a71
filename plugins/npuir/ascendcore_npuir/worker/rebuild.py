"""Turns what `sources.py` wrote into the real Triton's objects. None of the user's modules is imported."""

from __future__ import annotations

import ast
import collections
import enum
import functools
import importlib
import linecache
import types
from collections.abc import Callable
from typing import Any

from . import names


class _Tensor:
    """All that the launcher reads of one."""

    def __init__(self, dtype: str, address: int) -> None:
        self.dtype, self._address = dtype, address

    def data_ptr(self) -> int:
        return self._address


class _Object:
    """Only an annotation can index one or join it to another, and the result is never read."""

    def __getitem__(self, _: object) -> _Object:
        return self

    __or__ = __ror__ = __getitem__


class Decoder:
    def __init__(self, table: list[dict[str, Any]]) -> None:
        self._table = table
        self._built: dict[int, Any] = {}
        self._unfilled: list[Callable[[], None]] = []
        language, inner = importlib.import_module("triton.language"), self._value
        self._makers: dict[str, Callable[..., Any]] = {
            "triton module": names.module,
            "triton name": names.look_up,
            "standard": lambda home, name: functools.reduce(getattr, name.split("."), importlib.import_module(home)),
            "constexpr": lambda value: language.constexpr(self._present(value)),
            "dtype": language.dtype,
            "pointer type": lambda element: language.pointer_type(inner(element)),
            "attribute": lambda owner, name: getattr(inner(owner), name),
            "named tuple": lambda name, fields, *each: collections.namedtuple(name, fields)(*map(inner, each)),
            "tuple": lambda *each: tuple(map(inner, each)),
            "list": lambda *each: list(map(inner, each)),
            "dict": lambda *pairs: dict(map(inner, pairs)),
            "tensor": _Tensor,
            "entry": self._entry,
        }
        _provide_sources([entry for entry in table if entry["kind"] == "function"])

    def decode(self, value: Any) -> Any:
        """Namespaces are filled last, since they may lead back to the function that is being built."""
        result = self._present(value)
        while self._unfilled:
            self._unfilled.pop()()
        return result

    def entry_with_source(self, source: object) -> dict[str, Any] | None:
        """By identity, since two files may hold the same text."""
        found = (index for index, built in self._built.items() if source and getattr(built, "src", None) is source)
        return next((self._table[index] for index in found), None)

    def _value(self, value: Any) -> Any:
        return self._makers[value[0]](*value[1:]) if isinstance(value, list) else value

    def _present(self, value: Any) -> Any:
        if names.is_absent(result := self._value(value)):
            result()
        return result

    def _fill(self, namespace: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
        self._unfilled.append(lambda: namespace.update({name: self._value(each) for name, each in values.items()}))
        return namespace

    def _entry(self, index: int) -> Any:
        if index not in self._built:
            entry = self._table[index]
            self._built[index] = getattr(self, f"_{entry['kind']}")(entry)
        return self._built[index]

    def _globals(self, entry: dict[str, Any]) -> dict[str, Any]:
        scope = {"__name__": "kernels", "__annotations__": self._fill({}, entry["annotations"])}
        return self._fill(scope, entry["names"])

    def _module(self, entry: dict[str, Any]) -> types.ModuleType:
        self._fill(vars(module := types.ModuleType(entry["name"])), entry["names"])
        return module

    def _object(self, entry: dict[str, Any]) -> object:
        self._fill(vars(thing := type(entry["name"], (_Object,), {})()), entry["names"])
        return thing

    def _enum(self, entry: dict[str, Any]) -> Any:
        members = {name: self._value(each) for name, each in entry["members"].items()}
        make: Callable[..., Any] = enum.Enum
        return make(entry["name"], members, type={"int": int, "str": str}.get(entry["base"]))

    def _function(self, entry: dict[str, Any]) -> Any:
        code = _code(entry)
        cells = {name: types.CellType() for name in code.co_freevars}
        function = types.FunctionType(code, self._value(entry["globals"]), closure=tuple(cells.values()))
        function.__defaults__, function.__kwdefaults__ = self._value(entry["defaults"])
        function.__annotations__ = {name: self._value(each) for name, each in entry["annotations"].items()}

        def fill_cells() -> None:
            for name, cell in cells.items():
                cell.cell_contents = self._value(entry["closure"][name])

        self._unfilled.append(fill_cells)
        if not entry["decorator"]:
            return function
        decorator = names.look_up([("triton", entry["decorator"])])
        return decorator if names.is_absent(decorator) else decorator(function, **self._value(entry["options"]))


def _code(entry: dict[str, Any]) -> types.CodeType:
    """Compiled inside a function that has its closure's names. Nothing is run."""
    tree = ast.parse(f"def outer({', '.join(entry['closure'])}): pass")
    definition = ast.increment_lineno(ast.parse(entry["text"]), entry["line"] - 1)
    vars(tree.body[0])["body"] = definition.body
    outer = _inner_code(compile(tree, entry["file"], "exec", dont_inherit=True), "outer")
    return _inner_code(outer, entry["name"])


def _inner_code(code: types.CodeType, name: str) -> types.CodeType:
    return next(each for each in code.co_consts if isinstance(each, types.CodeType) and each.co_name == name)


def _provide_sources(functions: list[dict[str, Any]]) -> None:
    """Triton reads a function's text through `inspect`. Each stands at its own line of its own file."""
    files: dict[str, list[str]] = collections.defaultdict(list)
    for entry in functions:
        lines, own = files[entry["file"]], [f"{line}\n" for line in entry["text"].rstrip("\n").split("\n")]
        start = entry["line"] - 1
        lines += ["\n"] * (start - len(lines))
        lines[start : start + len(own)] = own
    for file, lines in files.items():
        linecache.cache[file] = (0, None, lines, file)  # with no time, it is never read again from the disk
