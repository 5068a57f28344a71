"""The import paths of `torch_npu`, and of the toolkit's packages."""

import functools

import attrs

from ascendcore.dialects.modules import OPEN, ModuleContents, from_package

_ours = functools.partial(from_package, __package__)

_TOP = """
    HiFloat8Tensor ParallelStore erase_stream float4_e1m2fn_x2 float6_e2m3 float6_e3m2 hifloat8 int4 matmul_checksum
"""
_TYPES = "BFloat16 Bool Byte Char Double Float Half Int Long Short"
_DEVICE = (
    " ".join(f"{name}Storage {name}Tensor" for name in _TYPES.split())
    + """
    CubeMathType ExternalEvent ExternalStream MemPool NPUPluggableAllocator NpuGraphOpHandler SyncLaunchStream
    are_compatible_impl_enabled caching_allocator_alloc caching_allocator_delete can_device_access_peer
    change_current_allocator check_uce_in_memory clear_npu_overflow_flag current_blas_handle
    disable_deterministic_with_backward empty_virt_addr_cache enable_deterministic_with_backward finalize_dump
    get_allocator_backend get_cann_version get_device_limit get_npu_overflow_flag get_per_process_memory_fraction
    get_stream_limit get_sync_debug_mode graph_task_group_begin graph_task_group_end graph_task_update_begin
    graph_task_update_end host_empty_cache host_memory_stats host_memory_stats_as_nested_dict init_dump
    make_graphed_callables max_memory_cached memory_cached memory_snapshot memory_stats_as_nested_dict memory_summary
    mstx npu_check_overflow obfuscation_calculate obfuscation_finalize obfuscation_initialize register_npu_graph_handler
    reset_accumulated_host_memory_stats reset_max_memory_cached reset_peak_host_memory_stats reset_stream_limit
    restart_device set_aoe set_autocast_dtype set_autocast_enabled set_deterministic_level set_device_limit set_dump
    set_per_process_memory_fraction set_stream_limit set_sync_debug_mode stop_device stress_detect
    super_kernel_scope_begin super_kernel_scope_end use_compatible_impl use_mem_pool utilization
"""
)
_NPU = _ours("device graphs", _DEVICE)
_NPU_FILES = "autocast_utils graphs memory npu_config random streams utils"
_PROFILER = """
    HostSystem ProfilerAction supported_activities supported_ai_core_metrics supported_export_type
    supported_profiler_level
"""
_OPEN = """
    _C _afd _compat _compiler _inductor _init _logging asd contrib distributed dynamo jit multiprocessing npu._format
    npu._graph_tree npu._memory_viz npu._npugraph_handlers npu._recovery npu._sanitizer npu.aclnn npu.amp.autocast_mode
    npu.amp.common npu.amp.grad_scaler npu.amp.sharded_grad_scaler npu.backends npu.deterministic npu.npugraph_ex
    npu.npurt onnx op_plugin optim profiler.analysis profiler.dynamic_profile profiler.experimental_config
    profiler.profiler profiler.profiler_interface profiler.scheduler testing utils
"""
"""The submodules of which nothing is built."""

MODULES: dict[str, ModuleContents] = {
    "torch_npu": _ours("package formats operators attention", _TOP),
    "torch_npu.contrib.transfer_to_npu": attrs.evolve(OPEN, on_import=f"{__package__}.transfer:transfer_to_npu"),
    "torch_npu.npu": _NPU,
    **{f"torch_npu.npu.{name}": _NPU for name in _NPU_FILES.split()},
    "torch_npu.npu.amp": _ours("amp"),
    "torch_npu.profiler": _ours("profiler", _PROFILER),
    "torch_npu.version": _ours("package"),
    **{f"torch_npu.{name}": OPEN for name in _OPEN.split()},
    "tbe": _ours(),
    "tbe.common": _ours(),
    "tbe.common.platform": _ours("soc"),
    "asc_op_compile_base": _ours(),
    "asc_op_compile_base.common": _ours(),
    "asc_op_compile_base.common.platform": _ours("soc"),
}

IF_ABSENT = ("acl", "torchair")
"""Packages of which nothing is built. One that is installed under such a name is left alone."""
