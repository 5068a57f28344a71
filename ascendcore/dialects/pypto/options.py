"""Tile shapes and options. They guide the device's compiler and change no value, so most are only remembered."""

import contextlib
import contextvars
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ascendcore.diagnostics import Refusal, require, unknown_name
from ascendcore.dialects.pypto.scope import SCOPE, device_refuses, scope
from ascendcore.dialects.pypto.types import TileL0Info, TileL1Info
from ascendcore.ir import Shape

_GROUPS = [f"{name}_options" for name in ("codegen", "host", "pass", "verify", "debug")]
OPTION_GROUPS = (*_GROUPS, "runtime_options", "operation_options")
_KNOWN = {
    "codegen_options": """
        support_dynamic_aligned soc_version enable_pmu_trace vf_options vf_compiler codegen_support_tile_tensor
    """,
    "host_options": """
        compile_stage compile_monitor_enable compile_timeout compile_timeout_stage compile_monitor_print_interval
    """,
    "pass_options": """
        pg_parallel_lower_bound pg_lower_bound pg_partition_algorithm mg_copyin_upper_bound mg_vec_parallel_lb
        copyout_resolve_coalescing auto_mix_partition sg_set_tunevf_mode enable_slice sg_set_scope sg_set_ooo_scope
        ooo_sched_mode ooo_sort_mode_aic ooo_sort_mode_aiv cube_l1_reuse_setting cube_nbuffer_setting
        vec_nbuffer_setting cube_l1_reuse_setting_by_func cube_nbuffer_setting_by_func vec_nbuffer_setting_by_func
        cube_l1_reuse_setting_by_label cube_nbuffer_setting_by_label vec_nbuffer_setting_by_label
    """,
    "verify_options": """
        enable_pass_verify pass_verify_save_tensor pass_verify_save_tensor_dir pass_verify_pass_filter
        pass_verify_error_tol
    """,
    "debug_options": "compile_debug_mode runtime_debug_mode dump_pass_graph",
    "runtime_options": """
        device_sched_mode run_mode stitch_function_max_num max_workspace_kb valid_shape_optimize ready_on_host_tensors
        device_sched_parallelism launch_sched_aicpu_num launch_early_mode
    """,
    "operation_options": "combine_axis",
}
"""The keys of each group. Any other is remembered all the same, and `check` reports it."""
_SHAPES = ("vec_tile_shapes", "cube_tile_shapes", "conv_tile_shapes", "matrix_size")

__all__ = [
    "get_cube_tile_shapes", "get_vec_tile_shapes", "options", "reset_options", "set_cube_tile_shapes",
    "set_matrix_size", "set_options", "set_print_options", "set_semantic_label", "set_vec_tile_shapes",
]  # fmt: skip
__all__ += [f"{verb}_{group}" for group in (*_GROUPS, "conv_tile_shapes") for verb in ("get", "set")]

_settings: contextvars.ContextVar[Mapping[str, Any]] = contextvars.ContextVar("pypto_settings")


def in_force() -> Mapping[str, Any]:
    return _settings.get({})


def restore(settings: Mapping[str, Any]) -> None:
    _settings.set(settings)


def _get(key: str, default: Any) -> Any:
    return _settings.get({}).get(key, default)


def _set(key: str, value: object) -> None:
    _settings.set({**_settings.get({}), key: value})


def get_group(group: str) -> dict[str, Any]:
    return dict(_get(group, {}))


def misspelt(group: str, names: Iterable[str]) -> list[str]:
    """A message for each name that PyPTO does not know."""
    known = _KNOWN.get(group, "").split()
    return [unknown_name(f"key of {group}", name, known) for name in names if known and name not in known]


def set_group(group: str, /, **values: object) -> None:
    for text in misspelt(group, values) if SCOPE.get(None) else ():
        scope()
        device_refuses(text)
    _set(group, get_group(group) | {name: value for name, value in values.items() if value is not None})


globals().update({f"get_{group}": functools.partial(get_group, group) for group in _GROUPS})
globals().update({f"set_{group}": functools.partial(set_group, group) for group in _GROUPS})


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


def set_conv_tile_shapes(tile_l1_info: TileL1Info, tile_l0_info: TileL0Info | None = None) -> None:
    _set("conv_tile_shapes", (tile_l1_info, tile_l0_info or TileL0Info(), tile_l0_info is not None))


def get_conv_tile_shapes() -> tuple[TileL1Info, TileL0Info, bool]:
    return _get("conv_tile_shapes", (TileL1Info(), TileL0Info(), False))  # type: ignore[no-any-return]


def vector_tiling() -> Shape:
    return tuple(get_vec_tile_shapes())


@contextlib.contextmanager
def without_vector_tiles() -> Iterator[None]:
    """For the ops that are built here and take no vector memory on the device."""
    with options():
        _set("vec_tile_shapes", ())
        yield


def cube_tiling() -> Shape:
    return tuple(extent for axis in _get("cube_tile_shapes", ())[:3] for extent in axis[:2])


def set_matrix_size(size: Sequence[int]) -> None:
    _set("matrix_size", size)


def set_semantic_label(label: str) -> None:
    _set("semantic_label", label)


set_print_options = functools.partial(set_group, "print_options")

_SETTERS: dict[str, Callable[[Any], None]] = {
    "vec_tile_shapes": lambda shapes: set_vec_tile_shapes(*shapes),
    "cube_tile_shapes": lambda shapes: set_cube_tile_shapes(*shapes),
}


def set_options(**settings: Any) -> None:
    for key, value in settings.items():
        if key not in (*OPTION_GROUPS, *_SHAPES):
            raise Refusal(unknown_name("option", key, (*OPTION_GROUPS, *_SHAPES)))
        if value is not None and key in OPTION_GROUPS:
            set_group(key, **value)
        elif value is not None:
            _SETTERS.get(key, functools.partial(_set, key))(value)


def reset_options() -> None:
    _settings.set({})


@contextlib.contextmanager
def options(name: str = "", **settings: Any) -> Iterator[None]:
    """For a `with` block, or as a decorator. Whatever is set inside ends with it."""
    before = in_force()
    try:
        set_options(**settings)
        yield
    finally:
        restore(before)
