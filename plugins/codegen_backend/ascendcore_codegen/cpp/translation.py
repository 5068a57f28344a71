"""One kernel as a C++ file."""

import os

import attrs

from ascendcore.backend import Walker
from ascendcore.ir import DType, Kind, dtypes
from ascendcore_codegen.cpp.code import comment, identifier
from ascendcore_codegen.cpp.function import Function, Request, Site
from ascendcore_codegen.cpp.includes import headers, includes
from ascendcore_codegen.cpp.syntax import Expr, call, type_name
from ascendcore_codegen.cpp.tiles import Tile


@attrs.frozen
class Translation:
    source: str
    symbol: str
    sites: tuple[Site, ...]
    requests: tuple[Request, ...]
    scratch_bytes: int
    work: int


def _argument(position: int, dtype: DType) -> Expr:
    slot = f"program.arguments[{position}]"
    if dtype.kind is Kind.BUFFER:
        return Expr(f"program.buffers[{slot}.integer]")
    if dtype.is_narrow_float:
        return call(f"ac::to_{type_name(dtype)}", _argument(position, dtypes.float32))
    return Expr(f"{slot}.real" if dtype.is_float else f"{slot}.integer")


def translate(walker: Walker, *, plain: bool = False) -> Translation:
    """With `plain`, all of it is written as a fallback is: short, and lane by lane."""
    kernel, function = walker.kernel, Function(walker)
    function.is_rare = plain
    code, symbol = function.code, f"run_{identifier(kernel.name)}"
    with function.block(f'extern "C" {"AC_GLUE " * function.is_glue}void {symbol}(ac::Program& program)'):
        arguments = [
            function.copy(Tile.scalar(param.dtype, _argument(position, param.dtype)), function.name_of(param))
            for position, param in enumerate(kernel.body.params)
        ]
        walker.run(function, arguments)
    title = comment(f"{kernel.name}, from {os.path.basename(kernel.location.file)}, line {kernel.location.line}.")
    called = (f"static AC_APART void {name}{text}\n" for text, name in function.outlined.items())
    body = "".join((*called, str(code)))
    source = f"{title}\n{includes(body)}\n{body}"
    return Translation(
        source, symbol, tuple(function.sites), tuple(function.requests), function.scratch_bytes, function.work
    )


def files(walker: Walker) -> dict[str, str]:
    return {f"{walker.kernel.name}.cpp": translate(walker).source, **headers()}
