"""On `cpp`, the compiler's own instruction takes the place of the default."""

from ascendcore.backend import implements
from ascendcore_codegen.cpp import Ctx, Tile, call, lanewise


@implements("cpp")
def popcount(ctx: Ctx, tile: Tile) -> Tile:
    return lanewise(ctx, lambda lane: call("__builtin_popcountll", call(f"u{tile.dtype.bits}", lane)), tile)
