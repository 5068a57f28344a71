import ctypes

from ascendcore.backend import Core
from ascendcore.ir import DType, dtypes
from ascendcore_codegen.cpp.function import Ctx, begin, hook
from ascendcore_codegen.cpp.syntax import Expr, literal
from ascendcore_codegen.cpp.tiles import Tile


@hook
def alloc(ctx: Ctx, key: int, dtype: DType, size: int, banks: int) -> tuple[Tile, Tile]:
    function, handle, count = begin(ctx), ctx.op.results[0], banks * size
    name = function.name_of(handle, "buffer")

    def share(core: Core, size_in_bytes: int, pointer: int) -> None:
        first = ctypes.c_char.from_buffer(core.memory(key, size_in_bytes))
        ctypes.c_void_p.from_address(pointer).value = ctypes.addressof(first)

    if ctx.walker.kernel.cores:
        memory = function.code.fresh(f"{name}_memory")
        function.code.line(f"void* {memory};")
        function.request(share, count * dtype.size, f"&{memory}")
    else:
        memory = function.allocate(f"{name}_memory", dtype, (count,)).memory.pointer
        function.code.line(f"__builtin_memset({memory}, 0, {count * dtype.size});")
    buffer = function.declare(name, handle.dtype, Expr(f"{{{memory}, 0, {count}, -1, {dtype.size}, true, false}}"))
    return Tile.scalar(handle.dtype, buffer), Tile.scalar(dtypes.int64, literal(0, dtypes.int64))
