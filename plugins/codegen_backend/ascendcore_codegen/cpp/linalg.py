import attrs

from ascendcore_codegen.cpp.function import Ctx, begin, hook, owned
from ascendcore_codegen.cpp.syntax import ZERO, call, type_name
from ascendcore_codegen.cpp.tiles import Tile

_FEW_ROWS = 6  # with no more rows than one block has, each row of `rhs` is read once and packing it gains nothing
_OPERATIONS_PER_INSTRUCTION = 16


@hook
def dot(ctx: Ctx, lhs: Tile, rhs: Tile, acc: Tile | None) -> Tile:
    function, result = begin(ctx), ctx.op.result
    *batch, rows, columns = result.shape
    depth, element = lhs.shape[-1], type_name(result.dtype)

    def in_memory(tile: Tile, name: str, *, as_it_lies: bool) -> Tile:
        if tile.dtype is not result.dtype:
            return function.copy(Tile(result.dtype, tile.shape, lambda index: call(element, tile.at(index))), name)
        return tile if tile.layout and as_it_lies else function.packed(tile, name)

    lhs = in_memory(lhs, "lhs", as_it_lies=True)
    rhs = in_memory(rhs, "rhs", as_it_lies=rows <= _FEW_ROWS and bool(rhs.layout and rhs.layout.strides[-1] == 1))
    if acc and not acc.is_packed:
        acc = attrs.evolve(function.copy(acc, function.name_of(result, "product")), is_private=True)
    out = (
        acc
        if acc and acc.is_private
        else function.allocate(function.name_of(result, "product"), result.dtype, result.shape)
    )
    with function.each_lane(tuple(batch)) as index:

        def corner(tile: Tile) -> str:
            offset = tile.memory.offset((*index, ZERO, ZERO))
            return tile.memory.pointer + ("" if offset == ZERO else f" + {offset}")

        fields = (
            corner(lhs),
            *lhs.memory.strides[-2:],
            corner(rhs),
            rhs.memory.strides[-2],
            corner(acc) if acc else "nullptr",
            *(corner(out), rows, columns, depth),
        )
        function.code.line(f"ac::Product<{element}>{{{', '.join(map(str, fields))}}}.run<{rows}, {columns}>();")
    function.work += result.size * depth // _OPERATIONS_PER_INSTRUCTION
    return owned(ctx, result, out)
