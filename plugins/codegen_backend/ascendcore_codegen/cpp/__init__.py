"""What a plugin needs to give its own op a hook on `cpp`."""

from ascendcore_codegen.cpp.function import Ctx, Function, define, lanewise
from ascendcore_codegen.cpp.syntax import Expr, call
from ascendcore_codegen.cpp.tiles import Tile

__all__ = ["Ctx", "Expr", "Function", "Tile", "call", "define", "lanewise"]
