"""Ascend's indexed accesses to buffers. Each is a `load` or a `store` at addresses that an index tile gives."""

from ascendcore.diagnostics import require
from ascendcore.ir import Kind, Shape, TileType, Value, Values, dtypes, op
from ascendcore.ops._rules import INDEX, require_kind, require_type
from ascendcore.ops.control import check
from ascendcore.ops.conversion import cast
from ascendcore.ops.creation import constant
from ascendcore.ops.elementwise import all_of, apply, within
from ascendcore.ops.indexing import positions
from ascendcore.ops.memory import load, pointee
from ascendcore.ops.shape import along, broadcast


@op(reads=("buffer",), observable=True)
def index_select_simd(
    buffer: Value, base: Value, axis: int, index: Value, extents: Values, offsets: Values, shape: Shape
) -> TileType:
    """A tile of `shape` from the row-major array of `extents` that starts at `buffer[base]`.

    Lane `p` comes from position `index[p[axis]]` on `axis`, and `offsets + p` on the other axes. An index outside
    its extent is `out-of-bounds`, and gives 0. So do lanes past the other extents, silently.
    """
    require_kind("an index", index, Kind.INT)
    require(len(extents) == len(offsets) == len(shape), "the shapes and offsets must have one entry for each axis")
    require(0 <= axis < len(shape) - 1, f"dim must be an axis before the last of {len(shape)}, not {axis}")
    require(index.shape == (shape[axis],), f"the index must be 1-D, not {index.type}")
    require_type("each extent and offset", INDEX, base, *extents, *offsets)
    return TileType(pointee(buffer), shape)


@index_select_simd.default
def _load_selected(
    buffer: Value, base: Value, axis: int, index: Value, extents: Values, offsets: Values, shape: Shape
) -> Value:
    index = cast(index, dtypes.int64)
    valid = within(index, extents[axis])
    check(
        valid,
        "out-of-bounds",
        f"index {{}} is outside axis {axis} of the source, whose extent is {{}}",
        (index, broadcast(extents[axis], index.shape)),
        "clamp the index, or give masked lanes a valid one with other=",
    )
    address, stride, live = base, constant(1, dtypes.int64), [along(valid, axis, len(shape))]
    for each in reversed(range(len(shape))):
        if each == axis:
            position = along(index, axis, len(shape))
        else:
            position = apply("add", offsets[each], positions(shape, each))
            live.append(apply("lt", position, extents[each]))
        address = apply("add", address, apply("mul", position, stride))
        stride = apply("mul", stride, extents[each])
    return load(buffer, broadcast(address, shape), broadcast(all_of(*live), shape))
