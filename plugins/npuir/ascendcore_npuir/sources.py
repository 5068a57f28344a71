"""A kernel's source, and all that it reaches, as JSON. `worker/rebuild.py` turns it back into objects.

A value is itself if JSON has its type, and otherwise a list that starts with a tag. Functions, their globals, modules
and other objects are entries in a table, since they are shared and may form cycles. Of a module or an object, only the
attributes that the source names are taken.
"""

import ast
import collections
import enum
import functools
import importlib
import inspect
import linecache
import re
import sys
import textwrap
import types
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

Json: TypeAlias = Any

_HOMES = """
    triton.language triton.language.math triton.language.extra.cann.extension triton.language.extra.cann.libdevice
    triton.language.random triton.extension.buffer.language triton
""".split()
"""Where to look for one of Triton's own objects that was imported by name."""

_IMPORT = re.compile(r"^[ \t]*from (triton[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_IMPORTED_NAME = re.compile(r"#.*|(\w+)(?: as (\w+))?")

_JIT_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline", "bishengir_option")


class NotPortable(Exception):
    """The kernel depends on something that cannot be handed to the toolchain."""


@attrs.frozen
class _Outline:
    text: str
    """From `def` on."""
    skipped_lines: int
    decorators: frozenset[str]
    chains: tuple[tuple[str, ...], ...]
    """The names that it reads from outside, each with the attributes that follow it."""
    labels: frozenset[tuple[str, ...]]
    """Those of the chains that stand only in annotations, such as `torch.Tensor`."""
    assigned: tuple[str, ...]
    """Until its assignment, such a name means the global, unlike in Python."""


def _chain(node: ast.AST) -> tuple[str, ...]:
    match node:
        case ast.Name(name):
            return (name,)
        case ast.Attribute(value, attribute) if start := _chain(value):
            return (*start, attribute)
    return ()


def _chains(node: ast.AST) -> Iterator[tuple[str, ...]]:
    if chain := _chain(node):
        yield chain
    else:
        for child in ast.iter_child_nodes(node):
            yield from _chains(child)


@functools.cache
def _outline(source: str) -> _Outline:
    tree = ast.parse(source).body[0]
    if not isinstance(tree, ast.FunctionDef):
        raise SyntaxError("it is not defined with `def`")
    decorators = frozenset(name for each in tree.decorator_list for name in _chain(each))
    tree.decorator_list = []
    stored = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    parameters = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    local = stored | parameters
    chains = tuple(dict.fromkeys(chain for chain in _chains(tree) if chain[0] not in local))
    for node in ast.walk(tree):
        vars(node).update(annotation=None, returns=None)
    labels = frozenset(chains).difference(_chains(tree))
    text = "\n".join(source.split("\n")[tree.lineno - 1 :])
    return _Outline(text, tree.lineno - 1, decorators, chains, labels, tuple(sorted(stored - parameters)))


@functools.cache
def _triton_names() -> dict[int, list[tuple[str, str]]]:
    """By identity, since libraries rename and re-export what they import."""
    names: dict[int, list[tuple[str, str]]] = {}
    for home in _HOMES:
        for name, value in vars(importlib.import_module(home)).items():
            if not name.startswith("_"):
                names.setdefault(id(value), []).append((home, name))
    return names


@functools.lru_cache(maxsize=64)
def _imports(text: str) -> dict[str, set[tuple[str, str]]]:
    """The module and name of what a file imports from Triton, by alias. Parsing a large file would take too long."""
    found = collections.defaultdict(set)
    for home, names in _IMPORT.findall(text):
        for name, alias in _IMPORTED_NAME.findall(names):
            found[alias or name].add((home, name))
    return dict(found)


def _as_imported(plain: types.FunctionType, alias: str) -> Json | None:
    """Two of Triton's modules may differ in a name that is one object here, so the file's own import decides."""
    value = plain.__globals__[alias]
    if not callable(value) or _package(getattr(value, "__module__", "")) != "ascendcore":
        return None
    spellings = _imports("".join(linecache.getlines(plain.__code__.co_filename))).get(alias, ())
    matching = [(home, name) for home, name in spellings if getattr(sys.modules.get(home), name, None) is value]
    return ["triton name", matching] if len(matching) == 1 else None


def _package(name: object) -> str:
    return str(name).partition(".")[0]


def head_of(sequence: Sequence[object]) -> list[Json]:
    """What comes before the members."""
    if fields := getattr(sequence, "_fields", None):
        return ["named tuple", type(sequence).__name__, fields]
    return ["list" if isinstance(sequence, list) else "tuple"]


class Encoder:
    def __init__(self) -> None:
        self.table: list[dict[str, Json]] = []
        self._triton: Any = importlib.import_module("triton")
        self._entries: dict[int, tuple[int, object]] = {}  # it holds the object, so that its id stays its own

    def encode(self, value: Any, where: str, path: Sequence[str] = (), *, is_label: bool = False) -> Json:
        """`where` is the source's name for the value, and `path` the attributes that it reads from there.

        The front end evaluates an annotation and drops it, so a blank object may stand for one.
        """
        language = self._triton.language
        match value:
            case None:
                return None
            case _ if type(value) in (bool, int, float, str):
                return value
            case np.generic():
                return self.encode(value.item(), where)
            case types.ModuleType() if _package(value.__name__) == "triton":
                return ["triton module", value.__name__]
            case _ if homes := _triton_names().get(id(value)):
                return ["triton name", homes]
            case language.constexpr():
                return ["constexpr", self.encode(value.value, where, path[1:] if path[:1] == ("value",) else path)]
            case language.dtype() if value.is_ptr():
                return ["pointer type", self.encode(value.element_ty, where)]
            case language.dtype() if not value.is_block():
                return ["dtype", value.name]
            case self._triton.JITFunction() | types.FunctionType():
                return self._function(value, where)
            case enum.Enum():
                return ["attribute", self.encode(type(value), where), value.name]
            case enum.EnumType():
                return self._enum(value, where)
            case tuple() | list():
                return head_of(value) + [self.encode(each, where) for each in value]
            case dict():
                return ["dict", *(self.encode(pair, where) for pair in value.items())]
            case types.BuiltinFunctionType() | type() if _package(value.__module__) in sys.stdlib_module_names:
                return ["standard", value.__module__, value.__qualname__]
        if not (path or is_label):
            raise NotPortable(f"{where} is a {type(value).__name__}, which cannot be handed to the toolchain")
        return self._namespace(value, where, path, is_label=is_label)

    def _entry(self, thing: object, **fields: Json) -> list[Json]:
        if id(thing) not in self._entries:
            self._entries[id(thing)] = len(self.table), thing
            self.table.append(fields)
        return ["entry", self._entries[id(thing)][0]]

    def _enum(self, kind: Any, where: str) -> Json:
        members = {name: self.encode(each.value, where) for name, each in kind.__members__.items()}
        base = next((each.__name__ for each in (int, str) if issubclass(kind, each)), None)
        return self._entry(kind, kind="enum", name=kind.__name__, members=members, base=base)

    def _namespace(self, thing: Any, where: str, path: Sequence[str], *, is_label: bool) -> Json:
        is_module = isinstance(thing, types.ModuleType)
        name = thing.__name__ if is_module else type(thing).__name__
        reference = self._entry(thing, kind="module" if is_module else "object", name=name, names={})
        if path and hasattr(thing, path[0]):  # or else the branch is dead
            found = self.encode(getattr(thing, path[0]), f"{where}.{path[0]}", path[1:], is_label=is_label)
            self.table[reference[1]]["names"][path[0]] = found
        return reference

    def _function(self, function: Any, where: str) -> Json:
        if id(function) in self._entries:
            return self._entry(function)
        reference = self._entry(function, kind="function")
        is_jit = not isinstance(function, types.FunctionType)
        plain = inspect.unwrap(function.fn if is_jit else function)
        try:
            if is_jit:
                outline, first_line = _outline(function.src), function.location.line
            else:
                lines, first_line = inspect.getsourcelines(plain)
                outline = _outline(textwrap.dedent("".join(lines)))
        except (OSError, SyntaxError):
            raise NotPortable(f"the source of {where} cannot be read on its own") from None
        options = {name: function.options[name] for name in _JIT_OPTIONS if name in function.options} if is_jit else {}
        self.table[reference[1]].update(
            name=plain.__code__.co_name,
            file=plain.__code__.co_filename,
            line=first_line + outline.skipped_lines,
            text=outline.text,
            decorator="jit" if is_jit else "constexpr_function" * ("constexpr_function" in outline.decorators),
            options=self.encode(options, f"an option of {where}"),
            defaults=self.encode((plain.__defaults__, plain.__kwdefaults__), f"a default of {where}"),
            annotations={name: self._annotation(each) for name, each in plain.__annotations__.items()},
            **self._outer_names(plain, outline),
        )
        return reference

    def _outer_names(self, plain: types.FunctionType, outline: _Outline) -> dict[str, Json]:
        scope = self._entry(plain.__globals__, kind="globals", names={}, annotations={})
        entry, closure = self.table[scope[1]], {}
        cells = dict(zip(plain.__code__.co_freevars, plain.__closure__ or (), strict=True))
        annotations: Mapping[str, object] = plain.__globals__.get("__annotations__", {})
        readable = self._triton.JITFunction, self._triton.language.constexpr
        shadowed = (
            (name,)
            for name in outline.assigned
            if isinstance(value := plain.__globals__.get(name), readable)
            or (name in annotations and isinstance(value, int | float))
        )
        for chain in (*outline.chains, *shadowed):
            name = chain[0]
            encode = functools.partial(self.encode, where=name, path=chain[1:], is_label=chain in outline.labels)
            if name in cells:
                if cells[name] != types.CellType():  # an empty one is read only in a dead branch
                    closure[name] = encode(cells[name].cell_contents)
            elif name in plain.__globals__:
                entry["names"][name] = _as_imported(plain, name) or encode(plain.__globals__[name])
                if name in annotations:
                    entry["annotations"][name] = self._annotation(annotations[name])
        return {"globals": scope, "closure": closure}

    def _annotation(self, annotation: object) -> Json:
        """Triton reads any but its own as text."""
        if isinstance(annotation, str | None) or id(annotation) in _triton_names():
            return self.encode(annotation, "an annotation")
        return annotation.__name__ if isinstance(annotation, type) else repr(annotation)
