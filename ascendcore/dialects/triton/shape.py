"""Reshaping, transposing, joining and splitting tiles."""

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton.tensor import require_shape, static_axis, static_ints, tensor, to_tensor
from ascendcore.ir import Shape, dtypes

__all__ = [
    "broadcast", "broadcast_to", "cat", "expand_dims", "interleave", "item", "join", "permute", "ravel", "reshape",
    "split", "trans", "view",
]  # fmt: skip


def _spread(entries: tuple[object, ...], what: str) -> Shape:
    """Both `f(x, 2, 3)` and `f(x, (2, 3))`."""
    return static_ints(entries[0] if len(entries) == 1 else entries, what)


def fitted(thing: object, shape: Shape) -> tensor:
    """Broadcast to a given shape. Unlike an operator's, this broadcast adds axes only to a scalar."""
    tile = to_tensor(thing)
    hint = "add the missing axes with None, as in x[None, :]" if shape else "use a scalar here, or a tile of pointers"
    require(len(tile.shape) in (0, len(shape)), f"{tile} cannot be broadcast to the shape {list(shape)}", hint)
    return tile.broadcast(shape)


def broadcast(input: object, other: object) -> tuple[tensor, tensor]:
    first, second = to_tensor(input), to_tensor(other)
    shape = ops.broadcast_together(first.value, second.value)[0].shape
    return first.broadcast(shape), second.broadcast(shape)


def broadcast_to(input: object, *shape: object) -> tensor:
    return fitted(input, _spread(shape, "a shape"))


def reshape(input: object, *shape: object, can_reorder: bool = False) -> tensor:
    extents = _spread(shape, "a shape")
    require_shape(extents)
    return to_tensor(input).rearranged(lambda tile: ops.reshape(tile, extents))


def view(input: object, *shape: object) -> tensor:
    return reshape(input, *shape)


def ravel(x: tensor, can_reorder: bool = False) -> tensor:
    return reshape(x, x.numel)


def item(input: object) -> tensor:
    return reshape(input, ())


def expand_dims(input: object, axis: object) -> tensor:
    tile, given = to_tensor(input), static_ints(axis, "axis")
    axes = {static_axis(each, len(tile.shape) + len(given)) for each in given}
    require(len(axes) == len(given), f"expand_dims was given an axis twice: {list(given)}")
    shape = list(tile.shape)
    for each in sorted(axes):
        shape.insert(each, 1)
    return reshape(tile, shape)


def permute(input: tensor, *dims: object) -> tensor:
    order = _spread(dims, "dims")
    return to_tensor(input).rearranged(lambda tile: ops.permute(tile, order))


def trans(input: tensor, *dims: object) -> tensor:
    return permute(input, *(dims or (1, 0)))


def cat(input: tensor, other: tensor, can_reorder: bool = False) -> tensor:
    require(can_reorder, "cat may reorder its elements on the device, so it needs can_reorder=True")
    require(len(input.shape) == 1, f"cat joins 1-D tiles, not {input}")
    return tensor.of(ops.concatenate(input.numbers, other.numbers, 0))


def join(a: object, b: object) -> tensor:
    first, second = (expand_dims(side, -1).numbers for side in broadcast(a, b))
    return tensor.of(ops.concatenate(first, second, first.rank - 1))


def interleave(a: object, b: object) -> tensor:
    pairs = join(a, b)
    return reshape(pairs, *pairs.shape[:-2], 2 * pairs.shape[-2]) if len(pairs.shape) > 1 else pairs


def split(a: tensor) -> tuple[tensor, tensor]:
    require(a.shape[-1:] == (2,), f"split needs a last axis of extent 2, not {a}")
    outer = a.shape[:-1]

    def half(side: int) -> tensor:
        offsets = tuple(ops.constant(offset, dtypes.int64) for offset in (*(0 for _ in outer), side))
        return reshape(tensor.of(ops.extract_slice(a.numbers, offsets, (*outer, 1), (1,) * len(a.shape))), outer)

    return half(0), half(1)
