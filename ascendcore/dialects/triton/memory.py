"""Loads and stores through pointers."""

from ascendcore import config, ops
from ascendcore.diagnostics import Refusal, require
from ascendcore.dialects.triton import refusals, types
from ascendcore.dialects.triton.blocks import BlockPointer
from ascendcore.dialects.triton.shape import broadcast, fitted
from ascendcore.dialects.triton.tensor import tensor, to_tensor, truth
from ascendcore.ir import Shape, Value
from ascendcore.ops.memory import pointee

__all__ = ["load", "store"]

_CACHE_MODIFIERS = {"load": (".ca", ".cg", ".cv"), "store": (".wb", ".cg", ".cs", ".wt")}


def address(pointer: object) -> tuple[Value, Value]:
    """The buffer and the offsets."""
    if not isinstance(pointer, tensor) or pointer.buffer is None:
        raise Refusal(f"expected a pointer, not {pointer!r}", hint="pass an array or a tensor for this argument")
    return pointer.buffer, pointer.value


def loaded(pointer: tensor, tile: Value) -> tensor:
    return tensor(tile, types.FROM_IR[tile.dtype], was_bool=pointer.dtype == types.pointer_type(types.int1))


def as_mask(mask: object, shape: Shape) -> Value | None:
    if mask is None:
        return None
    tile = to_tensor(mask)
    require(tile.dtype.is_bool() or tile.was_bool, f"a mask must be int1, not {tile.dtype}", "compare it with 0")
    return fitted(tensor.of(truth(tile)), shape).value


def as_element(value: object, buffer: Value, shape: Shape) -> Value:
    return fitted(tensor.of(ops.cast(to_tensor(value).numbers, pointee(buffer))), shape).value


def _note_modifiers(access: str, cache_modifier: str, eviction_policy: str) -> None:
    if cache_modifier and cache_modifier not in _CACHE_MODIFIERS[access]:
        refusals.note(f"the cache_modifier {{!r}} on a {access}", naming=cache_modifier)
    if eviction_policy and eviction_policy not in ("evict_first", "evict_last"):
        refusals.note("the eviction_policy {!r}", naming=eviction_policy)


def load(
    pointer: tensor | BlockPointer,
    mask: object = None,
    other: object = None,
    boundary_check: tuple[int, ...] = (),
    padding_option: str = "",
    cache_modifier: str = "",
    eviction_policy: str = "",
    volatile: bool = False,
    care_padding: bool = True,
) -> tensor:
    _note_modifiers("load", cache_modifier, eviction_policy)
    if isinstance(pointer, BlockPointer):
        require(mask is None and other is None, "a block pointer takes boundary_check, not mask and other")
        (pointers, inside), padding = pointer.lanes(boundary_check), pointer.padding(padding_option or "")
        return load(pointers, inside, padding if inside is not None and padding_option else None)
    address(pointer)
    require(not boundary_check and not padding_option, "boundary_check and padding_option are for block pointers")
    require(mask is not None or other is None, "`other` needs a mask")
    if pointer.shape:  # here a mask and `other` may also widen the pointer
        pointer = broadcast(pointer, 0 if other is None else other)[0]
        if mask is not None:
            pointer, mask = broadcast(pointer, mask)
        if isinstance(other, tensor) and other.shape:
            other = other.broadcast(pointer.shape)
    buffer, offsets = address(pointer)
    if mask is not None and other is None and care_padding and config.settings().toolchain == "3.2":
        other = 0  # later versions leave those lanes undefined
    filler = None if other is None else as_element(other, buffer, pointer.shape)
    return loaded(pointer, ops.load(buffer, offsets, as_mask(mask, pointer.shape), filler, bool(volatile)))


def store(
    pointer: tensor | BlockPointer,
    value: object,
    mask: object = None,
    boundary_check: tuple[int, ...] = (),
    cache_modifier: str = "",
    eviction_policy: str = "",
) -> None:
    _note_modifiers("store", cache_modifier, eviction_policy)
    if isinstance(mask, tensor) and mask.was_bool:
        refusals.note("a loaded bool, which is int8, as the mask of a store")
    if isinstance(pointer, BlockPointer):
        require(mask is None, "a block pointer takes boundary_check, not a mask")
        tile, (pointers, inside) = to_tensor(value), pointer.lanes(boundary_check)
        fits = tile.shape in ((), pointers.shape) and tile.dtype == pointer.element
        require(fits, f"{tile} cannot be stored through {pointer}", "convert it with .to(pointer.dtype.element_ty)")
        return store(pointers, tile, inside)
    buffer, offsets = address(pointer)
    require(not boundary_check, "boundary_check is for block pointers")
    return ops.store(buffer, offsets, as_element(value, buffer, pointer.shape), as_mask(mask, pointer.shape))
