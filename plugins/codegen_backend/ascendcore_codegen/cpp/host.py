import ctypes
from collections.abc import Callable

import numpy as np

from ascendcore.backend import Core
from ascendcore_codegen.cpp.function import Ctx, begin, hook
from ascendcore_codegen.cpp.sync import bytes_and_address
from ascendcore_codegen.cpp.tiles import Tile


@hook
def host_call(ctx: Ctx, function: Callable[..., object], tiles: tuple[Tile, ...]) -> None:
    writer = begin(ctx)
    with writer.block():
        places, name = [bytes_and_address(writer.packed(tile, "shown")) for tile in tiles], writer.code.fresh("tiles")
        writer.code.line(f"const void* {name}[] = {{{', '.join((*(address for _, address in places), 'nullptr'))}}};")

        def call(core: Core, count: int, table: int) -> None:
            parts = zip(tiles, places, (ctypes.c_void_p * count).from_address(table), strict=True)
            flat = (
                (np.frombuffer(ctypes.string_at(at, size), tile.dtype.numpy), tile) for tile, (size, _), at in parts
            )
            function(core.program_ids, *(array.reshape(tile.shape) for array, tile in flat))

        writer.request(call, len(tiles), name)
