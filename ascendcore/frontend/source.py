"""A function's syntax tree, with the line numbers of its file, and the names that it can see."""

import ast
import builtins
import functools
import linecache
import textwrap
import types
from collections.abc import Callable, Iterator

from ascendcore.diagnostics import Location, Refusal
from ascendcore.frontend.guards import MISSING, guards


class Source:
    def __init__(self, function: types.FunctionType) -> None:
        self._function = function
        self._cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        self.name = function.__code__.co_name
        self.globals = function.__globals__
        self.file = function.__code__.co_filename
        # Read now, since the file may be edited before the first launch.
        linecache.checkcache(self.file)
        self._lines = linecache.getlines(self.file, function.__globals__)

    @functools.cached_property
    def tree(self) -> ast.FunctionDef:
        first_line = self._function.__code__.co_firstlineno
        if tree := _functions("".join(self._lines)).get((self.name, first_line)):
            return tree
        refusal = Refusal(f"the source of {self.name} cannot be found", hint="define it with `def`, in a file")
        raise refusal.at(Location(self.file, first_line, self.name))

    @property
    def location(self) -> Location:
        return Location(self.file, self.tree.lineno, self.name)

    @property
    def text(self) -> str:
        """From `def` on, with no indent."""
        return textwrap.dedent("".join(self._lines[self.tree.lineno - 1 : self.tree.end_lineno]))

    def look_up(self, name: str) -> object:
        """A global or closure variable. The cached IR is valid only while the name keeps that value."""
        read = self._reader(name)
        if (found := read()) is MISSING:
            raise Refusal(f"{name!r} is not defined")
        guards().bind(self._cells.get(name, self.globals), name, read)
        guards().watch(found)
        return found

    def peek(self, name: str) -> object:
        """Like `look_up`, with no guard."""
        return MISSING if self.is_local(name) else self._reader(name)()

    def _reader(self, name: str) -> Callable[[], object]:
        if name in self._cells:
            return functools.partial(getattr, self._cells[name], "cell_contents")
        return functools.partial(self.globals.get, name, vars(builtins).get(name, MISSING))

    def is_local(self, name: str) -> bool:
        return name in self._function.__code__.co_varnames


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but it skips expressions, which is much faster in a large file."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield child
            yield from _statements(child)


@functools.lru_cache(maxsize=16)
def _functions(text: str) -> dict[tuple[str, int], ast.FunctionDef]:
    """The file's functions, by name and first line. That is the line of the first decorator."""
    return {
        (node.name, node.decorator_list[0].lineno if node.decorator_list else node.lineno): node
        for node in _statements(ast.parse(text))
        if isinstance(node, ast.FunctionDef)
    }
