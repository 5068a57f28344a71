"""Every path under which PyPTO's names can be imported."""

import functools

from ascendcore.dialects.modules import ModuleContents, from_package

_OPERATIONS = """
    argmax argmin argsort axpy_ ceil_div cumprod cumsum gathermask gcd index_add index_add_ lrelu mrgsort pad prelu
    quant_mx sign signbit sort32 topk var
"""
_FUNCTIONS = """
    atomic_add conv deinterleave dequantize expand_exp_dif floor_div index_add__ub index_add_ub index_put_ interleave
    normal one_hot pack quantize scaled_mm uniform unpack
    from_torch function Function get_current_function get_last_function platform SatStatus
    verify set_verify_golden_data pass_verify_print pass_verify_save
    get_conv_tile_shapes set_conv_tile_shapes get_current_scope get_global_config set_global_config get_options_tree
    ConfigScope ConvParams ConvTile CubeTile PassConfigKey PassConfigs get_pass_config get_pass_configs
    get_pass_default_config set_pass_config set_pass_default_config
    AtomicRMWMode AtomicType DequantScaleRoundingMode OpType OutType ReduceMode ROUND_DOWN ROUND_UP ScatterMode TopKAlgo
    InternalError LogLevel check get_log_level internal_check internal_error log_debug log_error log_event log_fatal
    log_info log_warn raise_error set_log_level value_error
"""
_DISTRIBUTED = """
    create_shmem_signal create_shmem_tensor my_symbolic_pe shmem_barrier_all shmem_clear_data shmem_clear_signal
    shmem_get shmem_put shmem_signal shmem_view shmem_wait_until
"""
_EXPERIMENTAL = """
    gather_in_l1 gather_in_ub get_operation_options nop online_softmax online_softmax_update set_operation_options
    shmem_load shmem_store transposed_batchmatmul
"""

METHODS_NOT_BUILT = frozenset(
    f"{_OPERATIONS} base copy id logical_tensor set_logical_tensor to_tensor tril_ triu_".split()
)


_ours = functools.partial(from_package, __package__)


MODULES: dict[str, ModuleContents] = {
    "pypto": _ours("types symbolic options functions control jit", _OPERATIONS + _FUNCTIONS),
    "pypto.distributed": _ours("", _DISTRIBUTED),
    "pypto.error": _ours("", "FeError ParserError PassError PyptoError PyptoRtError VerifyError"),
    "pypto.experimental": _ours("", _EXPERIMENTAL),
    "pypto.frontend": _ours("jit frontend"),
    "pypto.runtime": _ours("", "_device_fini _device_init _device_run_once_data_from_host verify"),
}
