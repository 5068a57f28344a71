"""Atomic updates. Every `sem` and `scope` is taken as the strongest."""

from collections.abc import Callable

from ascendcore import ops
from ascendcore.diagnostics import require
from ascendcore.dialects.triton import refusals
from ascendcore.dialects.triton.memory import address, as_element, as_mask, loaded
from ascendcore.dialects.triton.tensor import tensor

__all__ = [
    "atomic_add", "atomic_and", "atomic_cas", "atomic_max", "atomic_min", "atomic_or", "atomic_xchg", "atomic_xor",
]  # fmt: skip


def _check_ordering(sem: str | None, scope: str | None) -> None:
    require(sem in (None, "acquire", "release", "acq_rel", "relaxed"), f"there is no memory semantic {sem!r}")
    require(scope in (None, "gpu", "cta", "sys"), f"there is no atomic scope {scope!r}")


def _atomic(fn: str) -> Callable[..., tensor]:
    def update(
        pointer: tensor, val: object, mask: object = None, sem: str | None = None, scope: str | None = None
    ) -> tensor:
        _check_ordering(sem, scope)
        buffer, offsets = address(pointer)
        tile = as_element(val, buffer, pointer.shape)
        name = f"f{fn}" if tile.dtype.is_float and fn in ("min", "max") else fn
        return loaded(pointer, ops.atomic(name, buffer, offsets, tile, as_mask(mask, pointer.shape)))

    update.__name__ = update.__qualname__ = f"atomic_{fn}"
    return update


atomic_add, atomic_min, atomic_max, atomic_xchg = map(_atomic, ("add", "min", "max", "xchg"))
atomic_and, atomic_or, atomic_xor = map(_atomic, ("and", "or", "xor"))


def atomic_cas(pointer: tensor, cmp: object, val: object, sem: str | None = None, scope: str | None = None) -> tensor:
    _check_ordering(sem, scope)
    buffer, offsets = address(pointer)
    expected, tile = (as_element(value, buffer, pointer.shape) for value in (cmp, val))
    refusals.note("atomic_cas", tile.dtype)
    return loaded(pointer, ops.atomic_cas(buffer, offsets, expected, tile))
