"""Writes an op as a C++ function of its own. Ops with the same text share one, which is compiled once."""

import contextlib
import re
from collections.abc import Iterator

from ascendcore_codegen.cpp.function import Function
from ascendcore_codegen.cpp.syntax import Expr, call, type_name
from ascendcore_codegen.cpp.tiles import Tile

_COMMENT = re.compile(r"^ *//.*\n", re.MULTILINE)


class Outline:
    """Ask for all parameters first, then write the body into `function`, inside `called`."""

    def __init__(self, caller: Function) -> None:
        self._caller, self.function = caller, caller.apart()
        self._declarations, self._arguments = ["ac::Program& program"], ["program"]

    def passed(self, kind: str, hint: str, argument: object) -> Expr:
        name = self.function.code.fresh(hint)
        self._declarations.append(f"{kind} {name}")
        self._arguments.append(str(argument))
        return Expr(name)

    def parameter(self, tile: Tile, hint: str = "value", *, keeps_constant: bool = True) -> Tile:
        """One of the caller's scalars, as the body sees it."""
        if keeps_constant and tile.constant is not None:
            return tile
        kind = f"const {type_name(tile.dtype)}{'&' if tile.dtype.pointee else ''}"
        return Tile.scalar(tile.dtype, self.passed(kind, hint, tile.expr))

    @contextlib.contextmanager
    def called(self, hint: str) -> Iterator[None]:
        with self.function.block(f"({', '.join(self._declarations)})"):
            yield
        text, known = _COMMENT.sub("", str(self.function.code)), self._caller.outlined
        name = known.setdefault(text, f"AC_{hint}_{len(known)}")  # no variable starts with AC_
        self._caller.code.line(f"{call(name, *self._arguments)};")
        self._caller.code.line("if (program.stopped) return;")
