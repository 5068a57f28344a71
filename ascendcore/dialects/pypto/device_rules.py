"""What PyPTO's compiler refuses, though it changes no value here. `check` reports it, as does a run that names a chip.

The rules are those of PyPTO's source: `CheckCubeTiling`, `CheckNZFormatAligned`, `CheckFwkOpTileShape`, the check of
each op's tile shape in the pass `ExpandFunction`, and the keys of `tile_fwk_config.json`.
"""

from collections.abc import Iterator, Sequence

from ascendcore.diagnostics import Diagnostic, Location
from ascendcore.dialects.pypto import options
from ascendcore.dialects.pypto.arrays import Array
from ascendcore.dialects.pypto.scope import device_refuses
from ascendcore.ir import Kernel, Trait, Value
from ascendcore.ops import graph
from ascendcore.passes.device import Limitation
from ascendcore.passes.tensors.aliases import Aliases

_BLOCK_BYTES, _FRACTAL = 32, 16

_UNTILED = frozenset({"view", "reshape", "unsqueeze", "matmul", "conv", "gather_in_l1", "transposed_batchmatmul"})
"""The operations that need no vector tile."""
_TILED_BY_INDEX = frozenset({"index_put_"})
"""The operations whose tile has the rank of an index."""


def check_vector_tile(name: str, operands: Sequence[Array], results: Sequence[Array]) -> None:
    """For one call of the operation `name`."""
    is_no_op = any(result is operand for result in results for operand in operands)
    if name in _UNTILED or is_no_op or not (tensors := [*operands[:1], *results]):
        return
    tile, rank = options.get_vec_tile_shapes(), 1 if name in _TILED_BY_INDEX else min(each.rank for each in tensors)
    if name in ("sum", "prod", "amax", "amin", "argmax", "argmin"):
        rank = operands[0].rank
    if not tile:
        device_refuses(f"{name} has no tile shape", "call pypto.set_vec_tile_shapes before it, in this loop or outside")
    elif len(tile) < rank:
        text = f"{name} works on {rank} axes, and the tile shape {tile} has only {len(tile)}"
        device_refuses(text, "give set_vec_tile_shapes an extent for each axis")


def check_aligned_rows(name: str, array: Array) -> None:
    """For the operations that copy whole blocks."""
    if (tile := options.get_vec_tile_shapes()) and tile[-1] * array.dtype.size % _BLOCK_BYTES:
        text = f"{name} needs tile rows of whole 32-byte blocks, and {tile[-1]} elements of {array.dtype} are not"
        device_refuses(text, f"make the last extent a multiple of {_BLOCK_BYTES // array.dtype.size}")


def check_cube_tiles(lhs: Array, rhs: Array, *, a_trans: bool, b_trans: bool) -> None:
    tiles = dict(zip("mkn", options.get_cube_tile_shapes(), strict=False))
    if not tiles["m"][0]:
        device_refuses(
            "matmul has no tile shapes", "call pypto.set_cube_tile_shapes before it, in this loop or outside"
        )
        return
    block = _BLOCK_BYTES // lhs.dtype.size
    units = {"m": block if a_trans else _FRACTAL if lhs.is_nz else 1, **dict.fromkeys("kn", max(_FRACTAL, block))}
    for axis, (in_l0, *in_l1) in tiles.items():
        if in_l0 % units[axis]:
            text = f"the L0 tile of {axis} is {in_l0}, and for {lhs.dtype} it must be a multiple of {units[axis]}"
            device_refuses(text, "change it in set_cube_tile_shapes")
        for extent in in_l1:
            if extent % in_l0:
                text = f"the L1 tile of {axis} is {extent}, which is no multiple of its L0 tile, {in_l0}"
                device_refuses(text, "give each axis of set_cube_tile_shapes as [L0, L1]")


def check_conv_tiles() -> None:
    if not options.get_conv_tile_shapes()[0].tileN:
        device_refuses("conv has no tile shapes", "call pypto.set_conv_tile_shapes before it, in this loop or outside")


def unknown_options(kernel: Location) -> Iterator[Diagnostic]:
    """Of those that the host or the decorator has set."""
    for group in options.OPTION_GROUPS:
        for text in options.misspelt(group, options.get_group(group)):
            yield Limitation("device-differs", text, kernel)


def dataflow_faults(kernel: Kernel) -> Iterator[Diagnostic]:
    """For a graph with no dead tensors."""
    aliases = Aliases(kernel)
    if aliases.arguments and aliases.arguments.isdisjoint(aliases.written):
        hint = "`out = ...` only binds the name; write the result with `out[:] = ...` or pypto.assemble"
        yield Limitation("no-output", f"{kernel.name} writes none of its arguments", kernel.location, hint)
    unwritten: dict[Value, Location] = {}
    for op in kernel.body.walk():
        declared = next((unwritten[operand] for operand in op.operands if operand in unwritten), None)
        if op.spec is graph.tensor_empty and op.result not in aliases.written:
            unwritten[op.result] = op.location
        elif declared and op.spec in (graph.tensor_slice, graph.tensor_reshape):
            if aliases.root(op.result) not in aliases.written:
                unwritten[op.result] = declared
        elif op.spec is graph.tensor_write and aliases.root(op.args["target"]) not in aliases.arguments:
            continue  # models start a local tensor with `t[:] = pypto.tensor(...)`
        elif declared and not op.has(Trait.CONTROL):  # a loop may well replace it before it reads it
            details = (f"line {declared.line} declares it: {declared.source}",)
            hint = "pypto.tensor gives no values; use pypto.zeros or pypto.full, or write to it first"
            text = "this reads a tensor that nothing writes"
            yield Limitation("undefined-value", text, op.location, hint, None, details, (declared,))
