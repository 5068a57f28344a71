"""Tile shapes and options. They guide the device's compiler and change no value, so most are only remembered."""

import contextlib
import contextvars
import functools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ascendcore.diagnostics import Refusal, require, unknown_name
from ascendcore.ir import Shape

_GROUPS = [f"{name}_options" for name in ("codegen", "host", "pass", "verify", "debug")]
OPTION_GROUPS = (*_GROUPS, "runtime_options", "operation_options")
_SHAPES = ("vec_tile_shapes", "cube_tile_shapes", "conv_tile_shapes", "matrix_size")

__all__ = [
    "get_cube_tile_shapes", "get_vec_tile_shapes", "options", "reset_options", "set_cube_tile_shapes",
    "set_matrix_size", "set_options", "set_print_options", "set_semantic_label", "set_vec_tile_shapes",
]  # fmt: skip
__all__ += [f"{verb}_{group}" for group in _GROUPS for verb in ("get", "set")]

_settings: contextvars.ContextVar[Mapping[str, Any]] = contextvars.ContextVar("pypto_settings")


def in_force() -> Mapping[str, Any]:
    return _settings.get({})


def _get(key: str, default: Any) -> Any:
    return _settings.get({}).get(key, default)


def _set(key: str, value: object) -> None:
    _settings.set({**_settings.get({}), key: value})


def get_group(group: str) -> dict[str, Any]:
    return dict(_get(group, {}))


def _set_group(group: str, /, **values: object) -> None:
    _set(group, get_group(group) | {name: value for name, value in values.items() if value is not None})


globals().update({f"get_{group}": functools.partial(get_group, group) for group in _GROUPS})
globals().update({f"set_{group}": functools.partial(_set_group, group) for group in _GROUPS})


def _tile(what: str, extents: Sequence[Any]) -> list[int]:
    tile = list(map(operator.index, extents))
    require(tile and min(tile) > 0, f"{what} takes extents of at least 1, not {tile}")
    return tile


def set_vec_tile_shapes(*shapes: int) -> None:
    _set("vec_tile_shapes", _tile("set_vec_tile_shapes", shapes))


def get_vec_tile_shapes() -> list[int]:
    return list(_get("vec_tile_shapes", ()))


def set_cube_tile_shapes(m: Sequence[int], k: Sequence[int], n: Sequence[int], enable_split_k: bool = False) -> None:
    tiles = [_tile("set_cube_tile_shapes", axis) for axis in (m, k, n)]
    require(min(map(len, tiles)) >= 2, "each axis of a cube tile has an extent in L0 and one in L1")
    _set("cube_tile_shapes", (*tiles, enable_split_k))


def get_cube_tile_shapes() -> tuple[Any, ...]:
    *tiles, split = _get("cube_tile_shapes", ([0, 0], [0, 0], [0, 0], False))
    return (*map(list, tiles), split)


def vector_tiling() -> Shape:
    return tuple(get_vec_tile_shapes())


def cube_tiling() -> Shape:
    return tuple(extent for axis in _get("cube_tile_shapes", ())[:3] for extent in axis[:2])


def set_matrix_size(size: Sequence[int]) -> None:
    _set("matrix_size", size)


def set_semantic_label(label: str) -> None:
    _set("semantic_label", label)


set_print_options = functools.partial(_set_group, "print_options")

_SETTERS: dict[str, Callable[[Any], None]] = {
    "vec_tile_shapes": lambda shapes: set_vec_tile_shapes(*shapes),
    "cube_tile_shapes": lambda shapes: set_cube_tile_shapes(*shapes),
}


def set_options(**settings: Any) -> None:
    for key, value in settings.items():
        if key not in (*OPTION_GROUPS, *_SHAPES):
            raise Refusal(unknown_name("option", key, (*OPTION_GROUPS, *_SHAPES)))
        if value is not None and key in OPTION_GROUPS:
            _set_group(key, **value)
        elif value is not None:
            _SETTERS.get(key, functools.partial(_set, key))(value)


def reset_options() -> None:
    _settings.set({})


@contextlib.contextmanager
def options(name: str = "", **settings: Any) -> Iterator[None]:
    """For a `with` block, or as a decorator. Whatever is set inside ends with it."""
    token = _settings.set(_settings.get({}))
    try:
        set_options(**settings)
        yield
    finally:
        _settings.reset(token)
