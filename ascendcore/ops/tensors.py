"""Operations on whole tensors, whose extents are run-time values. Their defaults are loops over constant tiles.

A tensor in memory is a buffer, a base and a stride for each axis. `expected` has the likely extent of each axis, or 0,
and only sizes those tiles. `tiling` is the tile shape that the kernel set for the device, and changes no value.
"""

from ascendcore.diagnostics import require
from ascendcore.ir import Region, Shape, TileType, Value, Values, dtypes, op
from ascendcore.ops._rules import INDEX, require_type
from ascendcore.ops._tiling import Patch, each_origin, even_part, steps, tile_for
from ascendcore.ops.conversion import cast, in_float32
from ascendcore.ops.elementwise import apply, binary, where
from ascendcore.ops.linalg import dot
from ascendcore.ops.memory import load, pointee, store
from ascendcore.ops.reduce import identity, reduce
from ascendcore.ops.shape import broadcast, full, reshape

_PRODUCT_TILE = (128, 256, 256)


def _check_space(extents: Values, expected: Shape, body: Region) -> None:
    require(len(extents) == len(expected) == len(body.params), "a region takes one coordinate for each extent")
    require_type("each extent and coordinate", INDEX, *extents, *body.params)
    require_scalar_code(body)


def require_scalar_code(body: Region) -> None:
    for step in body.ops:
        is_scalar = not step.regions and all(value.rank == 0 for value in (*step.operands, *step.results))
        require(is_scalar, f"the code for one element must be scalar and straight, which this {step.name} is not")


@op()
def each_element(extents: Values, expected: Shape, body: Region, tiling: Shape = ()) -> None:
    """Runs `body(*p)` for each position `p` below `extents`.

    `body` is scalar code with no control flow, and no position loads what another one stores. Of the stores to one
    address from positions that differ on one axis, the last wins.
    """
    _check_space(extents, expected, body)


@each_element.default
def _each_tile(extents: Values, expected: Shape, body: Region, tiling: Shape = ()) -> None:
    tile = tile_for(expected)
    each_origin(extents, tile, lambda origin: Patch(origin, tile, extents).run(body))


@op(writes=("buffer",), observable=True)
def reduce_elements(
    fn: str, axis: int, extents: Values, expected: Shape, element: Region, buffer: Value, base: Value,
    strides: Values, tiling: Shape = (),
) -> None:  # fmt: skip
    """Stores the `reduce` of `element(*p)` along `axis`, as a tensor whose extent there is 1.

    `element` is as the body of `each_element`, and gives a scalar.
    """
    _check_space(extents, expected, element)
    require([result.type for result in element.results] == [TileType(pointee(buffer))], "an element has the wrong type")
    require(len(strides) == len(extents), "the result needs a stride for each axis")
    require_type("each stride", INDEX, base, *strides)
    reduce.type_rule(fn, Value(TileType(pointee(buffer), expected)), axis)


@reduce_elements.default
def _reduce_tiles(
    fn: str, axis: int, extents: Values, expected: Shape, element: Region, buffer: Value, base: Value,
    strides: Values, tiling: Shape = (),
) -> None:  # fmt: skip
    tile = tile_for(expected)
    kept_tile = (*tile[:axis], 1, *tile[axis + 1 :])
    kept = (*extents[:axis], full(1, dtypes.int64), *extents[axis + 1 :])
    wide = dtypes.float32 if pointee(buffer).is_narrow_float else pointee(buffer)

    def visit(origin: Values) -> None:
        def trip(start: Value, total: Value) -> Values:
            patch = Patch((*origin[:axis], start, *origin[axis + 1 :]), tile, extents)
            live = patch.live(tuple(size if each == axis else 1 for each, size in enumerate(tile)))
            lanes = where(live, broadcast(in_float32(*patch.run(element)), tile), identity(fn, wide))
            return (binary(fn, total, reshape(reduce(fn, lanes, axis), kept_tile)),)

        (total,) = steps(extents[axis], tile[axis], trip, full(identity(fn, wide), wide, kept_tile))
        offsets, mask = Patch(origin, kept_tile, kept).access(base, strides)
        store(buffer, offsets, cast(total, pointee(buffer)), mask)

    each_origin(kept, kept_tile, visit)


@op(reads=("lhs", "rhs"), writes=("buffer",), observable=True)
def multiply_tensors(
    extents: Values, expected: Shape, lhs: Value, lhs_layout: Values, rhs: Value, rhs_layout: Values, buffer: Value,
    layout: Values, tiling: Shape = (),
) -> None:  # fmt: skip
    """Stores the `dot` of each pair of matrices. `extents` is `(*batch, m, k, n)`.

    float16 and bfloat16 are summed in float64, so that the order of the sum all but never shows in the result. A layout
    is a base, then a stride for each axis of the batch and of the matrix. `tiling` is that of `m`, `k` and `n`, each in
    L0 and then in L1.
    """
    layouts = lhs_layout, rhs_layout, layout
    fits = len(extents) >= 3 and all(len(each) == len(extents) for each in (expected, *layouts))
    require(fits, "a product needs the extents (*batch, m, k, n), and a base and strides for each operand")
    require_type("each extent and stride", INDEX, *extents, *(value for each in layouts for value in each))
    product = dot.type_rule(*(Value(TileType(pointee(each), (1, 1))) for each in (lhs, rhs)))
    require(product.dtype is pointee(buffer), f"this product is {product.dtype}, not {pointee(buffer)}")


@multiply_tensors.default
def _multiply_tiles(
    extents: Values, expected: Shape, lhs: Value, lhs_layout: Values, rhs: Value, rhs_layout: Values, buffer: Value,
    layout: Values, tiling: Shape = (),
) -> None:  # fmt: skip
    *batch, m, k, n = extents
    rows, depth, columns = map(even_part, expected[-3:], _PRODUCT_TILE)
    is_half = pointee(lhs) in (dtypes.float16, dtypes.bfloat16)
    factor, summed = (dtypes.float64,) * 2 if is_half else (pointee(lhs), pointee(buffer))

    def visit(origin: Values) -> None:
        *matrix, row, column = origin

        def access(patch: Patch, base: Value, *strides: Value) -> tuple[Value, Value]:
            for coordinate, stride in zip(matrix, strides, strict=False):
                base = apply("add", base, apply("mul", coordinate, stride))
            return patch.access(base, strides[-2:])

        def trip(start: Value, total: Value) -> Values:
            left, right = Patch((row, start), (rows, depth), (m, k)), Patch((start, column), (depth, columns), (k, n))
            a = load(lhs, *access(left, *lhs_layout), full(0, pointee(lhs), left.shape))
            b = load(rhs, *access(right, *rhs_layout), full(0, pointee(rhs), right.shape))
            return (dot(cast(a, factor), cast(b, factor), total),)

        (total,) = steps(k, depth, trip, full(0, summed, (rows, columns)))
        offsets, mask = access(Patch((row, column), (rows, columns), (m, n)), *layout)
        store(buffer, offsets, cast(total, pointee(buffer)), mask)

    each_origin((*batch, m, n), (*(1,) * len(batch), rows, columns), visit)


@op(observable=True)
def tensor_view(name: str, shape: Values, offsets: Values, valid: Values) -> None:
    """Tells analyses of a view of the tensor `name`. Only its positions below `valid` hold data."""
    require(len(shape) == len(offsets) == len(valid), "a view has an extent, an offset and a valid extent on each axis")
    require_type("each extent and offset", INDEX, *shape, *offsets, *valid)


tensor_view.default_rule = lambda **_: None
