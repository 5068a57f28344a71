"""The types, configs and tiling that a Matmul is made from."""

import inspect
import operator
from collections.abc import Callable
from typing import Any

import attrs

from ascendcore.dialects.asc.enums import (
    BatchMode,
    CubeFormat,
    IterateMode,
    IterateOrder,
    LayoutMode,
    TPosition,
    name_in,
)
from ascendcore.dialects.asc.objects import expect
from ascendcore.dialects.asc.overloads import overloaded
from ascendcore.dialects.asc.structs import Field, Struct
from ascendcore.dialects.asc.types import DataType, element_type, int32
from ascendcore.ops.instructions.tilings import TILING_FIELDS, MatrixType

__all__ = [
    "MatmulBatchParams", "MatmulConfig", "MatmulFuncParams", "MatmulQuantParams", "MatmulShapeParams", "MatmulType",
    "TCubeTiling", "get_basic_config", "get_ib_share_norm_config", "get_matmul_api_tiling", "get_mdl_config",
    "get_mm_config", "get_normal_config", "get_special_basic_config", "get_special_mdl_config",
]  # fmt: skip

TCubeTiling: Any = type("TCubeTiling", (Struct,), dict.fromkeys(TILING_FIELDS, Field(int32, 0)))


@attrs.frozen
class MatmulType:
    position: object
    format: object
    dtype: DataType
    is_trans: object = False
    layout: object = LayoutMode.NONE

    def in_ops(self) -> MatrixType:
        names = name_in(TPosition, self.position), name_in(CubeFormat, self.format)
        return MatrixType(*names, element_type(self.dtype), bool(self.is_trans), name_in(LayoutMode, self.layout))


def _record(name: str, fields: str, **defaults: int) -> Any:
    """A class of compile-time integers, which are 0 unless they have another default."""
    made = {each: attrs.field(default=defaults.get(each, 0), converter=operator.index) for each in fields.split()}
    return attrs.make_class(name, made, frozen=True)


_ON = """
    do_norm en_unit_flag enable_init enable_end enable_get_tensor_c enable_set_org_shape enable_set_bias enable_set_tail
    enable_quant_vector enable_set_define_data enable_reuse is_bias_batch
"""

MatmulConfig = _record(
    "MatmulConfig",
    """
    do_norm do_basic_block do_multi_data_load basic_m basic_n basic_k intrinsics_check is_n_batch en_vec_nd2nz
    do_special_basic_block do_mte2_preload single_core_m single_core_n single_core_k step_m step_n base_mn
    single_core_mn en_unit_flag is_per_tensor has_anti_quant_offset do_ib_share_norm do_special_mdl enable_init
    batch_mode enable_end enable_get_tensor_c enable_set_org_shape enable_set_bias enable_set_tail enable_quant_vector
    enable_set_define_data iterate_mode enable_reuse enable_ub_reuse enable_l1_cache_ub intra_block_part_sum
    iterate_order schedule_type enable_double_cache is_bias_batch enable_static_pad_zeros is_partial_output
    enable_mix_dual_master is_a2b2_shared is_enable_channel_split enable_kdim_reorder_load is_co1_shared
    shared_co1_buffer_size batch_out_mode
    """,
    **dict.fromkeys(_ON.split(), 1),
    batch_mode=BatchMode.BATCH_LESS_THAN_L1,
    iterate_mode=IterateMode.ITERATE_MODE_DEFAULT,
    iterate_order=IterateOrder.UNDEF,
    shared_co1_buffer_size=64 * 1024,
)
MatmulShapeParams = _record("MatmulShapeParams", "single_core_m single_core_n single_core_k basic_m basic_n basic_k")
MatmulQuantParams = _record("MatmulQuantParams", "is_per_tensor has_anti_quant_offset")
MatmulBatchParams = _record("MatmulBatchParams", "is_b_batch batch_mode is_bias_batch", batch_mode=1)
MatmulFuncParams = _record(
    "MatmulFuncParams",
    """
    intrinsics_limit en_vec_nd2_nz enable_double_cache enable_l1_cache do_mte2_pre_load iterate_order schedule_type
    enable_reuse enable_ub_reuse is_partial_output is_a2_b2_shared is_enable_channel_split enable_kdim_reorder_load
    """,
    enable_reuse=1,
)

_FIELD_OF = {
    "intrinsics_limit": "intrinsics_check",
    "batch_loop": "is_n_batch",
    "bmm_mode": "batch_mode",
    "is_vec_nd2_nz": "en_vec_nd2nz",
    "is_double_cache": "enable_double_cache",
    "is_msg_reuse": "enable_reuse",
    "do_mte2_pre_load": "do_mte2_preload",
}


def _config_from(name: str, required: str, optional: str, **defaults: int) -> Callable[..., Any]:
    """Each parameter sets one field. As in PyAsc, none of these functions chooses a template."""
    defaults |= {"bmm_mode": BatchMode.BATCH_LESS_THAN_L1, "is_msg_reuse": 1}
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(each, kind) for each in required.split()]
    signature = inspect.Signature(
        parameters + [inspect.Parameter(each, kind, default=None) for each in optional.split()]
    )

    def make(*args: object, **kwargs: object) -> object:
        given = {each: value for each, value in signature.bind(*args, **kwargs).arguments.items() if value is not None}
        chosen = {each: defaults.get(each, 0) for each in signature.parameters} | given
        return MatmulConfig(**{_FIELD_OF.get(each, each): value for each, value in chosen.items()})

    make.__signature__ = signature  # type: ignore[attr-defined]
    return overloaded(name, make)


_LIMITS, _BASIC = "intrinsics_limit batch_loop", "basic_m basic_n basic_k"
_QUANT = "is_vec_nd2_nz is_per_tensor has_anti_quant_offset"

get_basic_config = _config_from("get_basic_config", _BASIC, f"{_LIMITS} bmm_mode")
get_special_basic_config = _config_from(
    "get_special_basic_config",
    f"{_BASIC} single_core_m single_core_n single_core_k step_m step_n",
    f"{_LIMITS} bmm_mode",
)
get_normal_config = _config_from(
    "get_normal_config",
    "",
    f"{_LIMITS} is_vec_nd2_nz bmm_mode is_msg_reuse iterate_order schedule_type en_unit_flag",
    en_unit_flag=1,
)
get_ib_share_norm_config = _config_from(
    "get_ib_share_norm_config", "", f"{_LIMITS} is_vec_nd2_nz bmm_mode is_double_cache en_unit_flag", en_unit_flag=1
)
get_mdl_config = _config_from(
    "get_mdl_config",
    "",
    f"{_LIMITS} do_mte2_preload {_QUANT} en_unit_flag is_msg_reuse enable_ub_reuse enable_l1_cache_ub "
    "enable_mix_dual_master enable_kdim_reorder_load",
)
get_special_mdl_config = _config_from("get_special_mdl_config", "", f"{_LIMITS} do_mte2_pre_load {_QUANT}")


def get_mm_config(*args: object, **kwargs: object) -> object:
    """PyAsc never reads the arguments."""
    return MatmulConfig(is_bias_batch=False, enable_reuse=False, iterate_order=IterateOrder.ORDER_M)


def get_matmul_api_tiling(
    mm_cfg: object, a_type: object, b_type: object, c_type: object, bias_type: object, l1_size: object = None
) -> None:
    """PyAsc drops the tiling that it works out, so nothing comes of the call."""
    expect("mm_cfg", mm_cfg, MatmulConfig)
    for each in (a_type, b_type, c_type, bias_type):
        expect("a type", each, MatmulType)
