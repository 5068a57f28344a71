"""One kernel as a C++ file."""

import functools
import os
import pathlib

import attrs

from ascendcore.backend import Walker
from ascendcore.ir import DType, Kind, dtypes
from ascendcore_codegen.cpp.code import comment, identifier
from ascendcore_codegen.cpp.function import Function, Request, Site
from ascendcore_codegen.cpp.syntax import Expr, call, type_name
from ascendcore_codegen.cpp.tiles import Tile

RUNTIME = pathlib.Path(__file__).parent / "runtime"


@attrs.frozen
class Translation:
    source: str
    symbol: str
    sites: tuple[Site, ...]
    requests: tuple[Request, ...]
    scratch_bytes: int
    work: int


@functools.cache
def headers() -> dict[str, str]:
    """The text of what every kernel includes, by path."""
    paths = sorted(RUNTIME.rglob("*.hpp"))
    return {path.relative_to(RUNTIME).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def _argument(position: int, dtype: DType) -> Expr:
    slot = f"program.arguments[{position}]"
    if dtype.kind is Kind.BUFFER:
        return Expr(f"program.buffers[{slot}.integer]")
    if dtype.is_narrow_float:
        return call(f"ac::to_{type_name(dtype)}", _argument(position, dtypes.float32))
    return Expr(f"{slot}.real" if dtype.is_float else f"{slot}.integer")


def translate(walker: Walker) -> Translation:
    kernel, function = walker.kernel, Function(walker)
    code, symbol = function.code, f"run_{identifier(kernel.name)}"
    with function.block(f'extern "C" {"AC_GLUE " * function.is_glue}void {symbol}(ac::Program& program)'):
        arguments = [
            function.copy(Tile.scalar(param.dtype, _argument(position, param.dtype)), function.name_of(param))
            for position, param in enumerate(kernel.body.params)
        ]
        walker.run(function, arguments)
    title = comment(f"{kernel.name}, from {os.path.basename(kernel.location.file)}, line {kernel.location.line}.")
    called = (f"static AC_APART void {name}{text}\n" for text, name in function.outlined.items())
    source = "".join((f'{title}\n#include "ascendcore.hpp"\n\n', *called, str(code)))
    return Translation(
        source, symbol, tuple(function.sites), tuple(function.requests), function.scratch_bytes, function.work
    )


def files(walker: Walker) -> dict[str, str]:
    return {f"{walker.kernel.name}.cpp": translate(walker).source, **headers()}
