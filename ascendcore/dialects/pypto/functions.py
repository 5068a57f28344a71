"""The functions of tensors, with those that write to one or share its memory."""

from typing import Any

from ascendcore.diagnostics import require
from ascendcore.dialects.pypto import paging, slicing
from ascendcore.dialects.pypto import shape as shapes
from ascendcore.dialects.pypto.arrays import Array, copied
from ascendcore.dialects.pypto.tensor import FUNCTIONS, Tensor

tensor = Tensor


def _array(thing: object, what: str) -> Array:
    require(isinstance(thing, Tensor), f"{what} must be a Tensor, not {thing!r}")
    return thing.array  # type: ignore[attr-defined,no-any-return]


def _target(thing: Tensor) -> Array:
    _array(thing, "the target")
    return thing.writable()


def assemble(*args: Any, parallel: bool = False) -> None:
    """`assemble(tensor, offsets, out)`, or `assemble([(tensor, offsets), ...], out)`."""
    is_list = bool(args) and isinstance(args[0], list | tuple)
    require(len(args) == (2 if is_list else 3), "assemble takes a tensor, its offsets and the target")
    for source, offsets in args[0] if is_list else [args[:2]]:
        slicing.assemble(_array(source, "the source"), offsets, _target(args[-1]))


def scatter_update(
    input: Tensor, dim: int, index: Tensor, src: Tensor, *, cache_mode: str = "PA_BSND", block_size: int | None = None
) -> Tensor:
    operands, cache = (_array(index, "the index"), _array(src, "the source")), _target(input)
    slots, rows = (each if each.reads.isdisjoint(cache.reads) else copied(each) for each in operands)
    paging.update_cache(cache, dim, slots, rows, cache_mode, block_size)
    return input


def scatter_(input: Tensor, dim: int, index: Tensor, src: object, *, reduce: str | None = None) -> Tensor:
    input.move(FUNCTIONS["scatter"](input, dim, index, src, reduce=reduce))
    return input


def reshape(input: Tensor, shape: Any, *, valid_shape: Any = None, inplace: bool = False) -> Tensor:
    source = _array(input, "the input")
    result = shapes.reshape(source, shape, valid_shape=valid_shape)
    return input.alias(result) if inplace and input.owns(result) else Tensor.holding(result)


def fill_(input: Tensor, other: object) -> Tensor:
    input.move(FUNCTIONS["full"](input.shape, other, input.dtype))
    return input


_OURS = {fn.__name__: fn for fn in (assemble, scatter_update, scatter_, reshape)}

METHODS = {
    **{name: fn for name, fn in FUNCTIONS.items() if name not in ("full", "zeros", "ones", "arange", "concat")},
    **_OURS,
    "assemble": lambda self, input, offsets: assemble(input, offsets, self),
    "fill_": fill_,
}

globals().update(FUNCTIONS)

__all__ = ["Tensor", "tensor"]
__all__ += list(FUNCTIONS | _OURS)
